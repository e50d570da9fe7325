// One agent: why it is as it is, its work, and its turns.
import { act } from "./api.js";
import { card } from "./card.js";
import { axis, steps } from "./charts.js";
import { action, form, submit, textBox } from "./controls.js";
import { block, h, keyed, note, redrawn, section } from "./dom.js";
import { moment, now, percent } from "./format.js";
import { query } from "./query.js";
import { queue } from "./queue.js";
import { turns } from "./turns.js";
import { work } from "./work.js";

function contextChart({ context, top, top_text }) {
  if (!context.length) return note("No reading yet.");
  const chart = steps(context, now(), top, `now ${percent(context.at(-1)[1] / top)} of ${top_text} tokens`);
  return [h("span.label", `${top_text} tokens`), chart, axis(moment(context[0][0]), "now")];
}

function terminal(name) {
  const screen = block("Its screen", "", ".screen");
  const draw = redrawn(screen, (lines) => lines.join("\n"));
  const peek = query("peek", () => ({ name }), (lines) => peek.soon(draw(lines))); // it changes without any event
  return { node: section("Screen", { class: "panel terminal" }, peek.problem, screen, note("Read-only. To type: ", h("code", `hivewire attach ${name}`))), peek };
}

export function agentView(name) {
  const [cards, why, chart] = [h("div.cards.single"), h("div"), h("div")];
  const [requests, screen, history, itsWork] = [queue(name), terminal(name), turns(name), work(name, () => details.now())];
  const drawCard = keyed(cards, (agent) => agent.agent_id, card);
  const drawChart = redrawn(chart, contextChart);
  const drawWhy = redrawn(why, ([reason, ...facts]) => [
    h("p", reason),
    h("dl", facts.filter(([, value]) => value).map(([title, value]) => [h("dt", title), h("dd", value)])),
  ]);
  const clearGoal = action("button", "Clear goal", () => act("goal", { name, text: "" }));
  const interrupt = action("button", "Interrupt", () => act("interrupt", { name }));
  const goal = form("form.inline", ({ text }) => act("goal", { name, text }), textBox("text", "Standing goal"), submit("button", "Set goal"), clearGoal);
  const side = h("div.stack.side", h("h2.unseen", "Now"), cards, section("Why", why, goal), section("Context", chart));
  const body = h("div.columns", { hidden: true }, side, h("div.stack", itsWork.nodes, screen.node, history.node));
  let [onTheFloor, isOpened] = [null, false];

  function draw(agent) {
    if (!isOpened && agent.unseen) act("seen", { name });
    isOpened = true;
    drawCard([agent]);
    drawWhy([agent.why, ["Goal", agent.goal], ["Folder", agent.cwd], ["Session", agent.session_id], ["Link", agent.link]]);
    clearGoal.hidden = !agent.goal;
    interrupt.hidden = !["working", "waiting"].includes(agent.state);
    if (!(screen.node.hidden = !agent.spawned)) screen.peek.soon();
  }
  const details = query("agent_page", () => ({ name }), (page) => {
    body.hidden = false;
    draw(onTheFloor ?? page.agent);
    drawChart({ context: page.context, top: page.top, top_text: page.top_text });
    itsWork.update(page);
    if (page.errand?.status === null) details.soon();
  });
  interrupt.hidden = true;
  return {
    node: h("div.agent", h("div.spread.heading", h("h1", name || "No agent"), interrupt), requests.node, details.problem, body),
    close: () => [details, history, screen.peek, itsWork].forEach((each) => each.close()),
    update(floor) {
      onTheFloor = floor.agents.find((each) => each.agent_id === name);
      if (onTheFloor) draw(onTheFloor);
      requests.update(floor);
      details.soon();
      history.soon();
    },
  };
}
