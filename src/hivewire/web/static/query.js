// Views whose data is asked for, and asked for again when the hive has changed.
import { call } from "./api.js";
import { h } from "./dom.js";

const AT_MOST_EVERY_MS = 1000;

export function query(op, args, draw) {
  let [timer, open, askedAt, latest] = [null, true, 0, 0];
  async function ask() {
    clearTimeout(timer);
    [timer, askedAt] = [null, Date.now()];
    const number = ++latest;
    const result = await call(op, args()).catch(() => null); // the stream tells of a lost daemon
    if (result && open && number === latest) draw(result);
  }
  return {
    now: ask,
    soon: () => (timer ??= setTimeout(ask, Math.max(askedAt + AT_MOST_EVERY_MS - Date.now(), 0))),
    close() {
      open = false;
      clearTimeout(timer);
    },
  };
}

// A row of buttons of which one is pressed.
export function choice(options, first, onchange) {
  const chosen = { value: first };
  const buttons = Object.entries(options).map(([title, value]) => {
    const onclick = ({ target }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", String(button === target));
      chosen.value = value;
      onchange();
    };
    return h("button", { onclick, "aria-pressed": String(value === first) }, title);
  });
  chosen.node = h("div.choice", { role: "group", "aria-label": "Period" }, buttons);
  return chosen;
}
