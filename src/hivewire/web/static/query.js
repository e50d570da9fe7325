// Views whose data is asked for, and asked for again when the hive has changed.
import { SignedOut, Unanswered, call } from "./api.js";
import { h, replace } from "./dom.js";

const AT_MOST_EVERY_MS = 1000;
const REST_FACTOR = 4; // so that a slow report does not keep the daemon busy

// `problem` is a node that tells why there is no answer, if the daemon has said.
export function query(op, args, draw) {
  let [timer, isOpen, nextAt, latest, isAsking, isOwed] = [null, true, 0, 0, false, false];
  const problem = h("p.problem", { role: "status", hidden: true });
  async function now() {
    clearTimeout(timer);
    const [number, began] = [++latest, Date.now()];
    [timer, isAsking, isOwed] = [null, true, false];
    const [result, error] = await call(op, args()).then((answer) => [answer], (failure) => [null, failure]);
    if (!isOpen || number !== latest) return;
    [isAsking, nextAt] = [false, began + Math.max(AT_MOST_EVERY_MS, REST_FACTOR * (Date.now() - began))];
    if (error instanceof Unanswered || error instanceof SignedOut) return; // the stream tells of that
    problem.hidden = !error;
    if (error) problem.textContent === error.message || replace(problem, error.message);
    else draw(result);
    if (isOwed) soon();
  }
  function soon() {
    if (isAsking) isOwed = true;
    else if (isOpen) timer ??= setTimeout(now, Math.max(nextAt - Date.now(), 0));
  }
  return { now, soon, problem, close: () => ([isOpen] = [false, clearTimeout(timer)]) };
}

// The sign that a list is cut, and the way to the rest.
export function pager(first, what, onchange) {
  const words = h("span.note");
  const more = h("button", { type: "button", "aria-label": `Show more ${what}`, onclick: () => onchange((own.most *= 5)) }, "Show more");
  const own = {
    most: first,
    node: h("p.more", { hidden: true }, words, more),
    update(shown, total) {
      own.node.hidden = shown >= total;
      words.textContent = `${shown.toLocaleString()} of ${total.toLocaleString()} ${what}`;
    },
  };
  return own;
}
