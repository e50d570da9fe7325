// An agent's history, by turn, the latest first. It holds still while it is read.
import { chosen, toggle } from "./address.js";
import { h, keyed, note, redrawn } from "./dom.js";
import { clock, duration, moment } from "./format.js";
import { pager, query } from "./query.js";

const SECONDS = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const FIRST_STEPS = 200;
const READING_MS = 5000; // since the pointer last moved over it

const lasting = (seconds) => (seconds == null ? "" : seconds < 10 ? `${seconds.toFixed(1)}s` : duration(seconds));
const chip = (outcome, text = outcome) => outcome && h("span.chip", { "data-outcome": outcome }, text);

function step({ kind: first }) {
  const node = h(`li.${first}`);
  const update = redrawn(node, ({ time, kind, title, detail, outcome, cause, seconds }) => [
    h("time", clock(time, SECONDS)),
    h("span.what", h("b", title), " ", detail && h(kind === "call" ? "code" : "span", detail), cause && h("span.cause", cause)),
    h("span", chip(outcome)),
    h("span.note", lasting(seconds)),
  ]);
  return { node, update };
}

function title({ number, time, seconds, outcome, calls, denials }) {
  const facts = [moment(time), `${calls.toLocaleString()} call${calls === 1 ? "" : "s"}`, lasting(seconds)];
  const heading = h("b", number ? `Turn ${number}` : "Before turn 1");
  return [heading, " ", chip(outcome), " ", denials > 0 && chip("denied", `${denials} denied`), h("span.note", facts.filter(Boolean).join(" · "))];
}

export function turns(name) {
  let [wanted, until, pointedAt, isLive] = [{}, null, -READING_MS, true]; // steps, by turn
  const ask = (number, steps) => history.now((wanted[number] = steps));

  function turn({ number }) {
    const [summary, list] = [h("summary"), h("ol")];
    const earlier = h("p.more", h("button", { onclick: () => ask(number, 5 * wanted[number]) }, "Show earlier steps"));
    const node = h("details.turn", { ontoggle: () => node.open === wanted[number] > 0 || ask(number, node.open ? FIRST_STEPS : 0) }, summary, list, earlier);
    const [drawTitle, drawSteps] = [redrawn(summary, title), keyed(list, (each) => each.seq, step)];
    return {
      node,
      update(own) {
        if (!(number in wanted)) node.open = Boolean((wanted[number] = own.is_open ? FIRST_STEPS : 0));
        drawTitle({ ...own, steps: null });
        drawSteps(own.steps.toReversed());
        earlier.hidden = own.is_whole || !own.is_open;
      },
    };
  }

  const [list, none, more] = [h("div", { onpointermove: () => (pointedAt = performance.now()) }), note("Nothing yet."), pager(50, "turns", () => history.now())];
  const drawTurns = keyed(list, (each) => each.number, turn);
  const news = h("button.news", { hidden: true, onclick: () => history.now(list.scrollIntoView(), (until = null)) }, "Show newer steps");
  function isBeingRead() {
    const { top, bottom } = list.getBoundingClientRect();
    const hasSelection = !getSelection().isCollapsed && list.contains(getSelection().anchorNode);
    return (top < -1 && bottom > 0) || hasSelection || performance.now() - pointedAt < READING_MS;
  }
  const args = () => ({ name, until: (isLive = !(until && isBeingRead())) ? null : until, most: more.most, steps: wanted, only_denials: Boolean(chosen("denials")) });
  const history = query("timeline", args, ({ turns: found, total, latest }) => {
    if (isLive && until && until !== latest && isBeingRead()) return history.now(); // since it was asked for
    if (isLive) until = latest;
    news.hidden = latest === until;
    none.hidden = total > 0;
    none.textContent = chosen("denials") ? "No call was denied." : "Nothing yet.";
    drawTurns(found);
    more.update(found.length, total);
  });
  const filter = toggle("denials", "Only denials", () => history.now((wanted = {})));
  return { node: h("section.panel", h("div.spread", h("h2", "Turns"), filter), none, list, more.node, news), soon: history.soon, close: history.close };
}
