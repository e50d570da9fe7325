// One agent: why it is as it is, its context over time, and its turns.
import { act } from "./api.js";
import { card } from "./card.js";
import { axis, steps } from "./charts.js";
import { form, h, keyed, note, redrawn, section } from "./dom.js";
import { clock, duration, now, percent } from "./format.js";
import { query } from "./query.js";
import { queue } from "./queue.js";

const SECONDS = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

const lasting = (seconds) => (seconds == null ? "" : seconds < 10 ? `${seconds.toFixed(1)}s` : duration(seconds));

function step({ time, kind, title, detail, outcome, seconds }) {
  return h(
    `li.${kind}`,
    h("time", clock(time, SECONDS)),
    h("span.what", h("b", title), " ", detail && h(kind === "call" ? "code" : "span", detail)),
    h("span", outcome && h("span.chip", { "data-outcome": outcome }, outcome)),
    h("span.note", lasting(seconds)),
  );
}

function turn({ time, seconds, outcome, steps: taken }) {
  const title = outcome ? `Turn at ${clock(time)}` : "Between turns";
  const chip = outcome && h("span.chip", { "data-outcome": outcome }, outcome);
  return h("div.turn", h("div.spread", h("h3", title, " ", chip), h("span.note", lasting(seconds))), h("ol", taken.toReversed().map(step)));
}

function contextChart({ context, top, top_text }) {
  if (!context.length) return note("No reading yet.");
  const chart = steps(context, now(), top, `now ${percent(context.at(-1)[1] / top)} of ${top_text} tokens`);
  return [h("span.label", `${top_text} tokens`), chart, axis(clock(context[0][0]), "now")];
}

export function agentView(name) {
  const [cards, why, chart, turns, requests] = [h("div.cards.single"), h("div"), h("div"), h("div"), queue(name)];
  const drawCard = keyed(cards, (agent) => agent.agent_id, card);
  const drawWhy = redrawn(why, ([reason, ...facts]) => [
    h("p", reason),
    h("dl", facts.filter(([, value]) => value).map(([title, value]) => [h("dt", title), h("dd", value)])),
  ]);
  const drawTurns = redrawn(turns, (all) => (all.length ? all.toReversed().map(turn) : note("Nothing yet.")));
  const drawChart = redrawn(chart, contextChart);
  const history = query("timeline", () => ({ name }), (timeline) => {
    drawTurns(timeline.turns);
    drawChart({ context: timeline.context, top: timeline.top, top_text: timeline.top_text });
  });
  const goal = form(
    "form.inline",
    ({ text }) => act("goal", { name, text }),
    h("input", { name: "text", autocomplete: "off", placeholder: "A standing goal", "aria-label": "Standing goal" }),
    h("button", "Set goal"),
  );
  const side = h("div.stack", h("h2.unseen", "Now"), cards, section("Why", why, goal), section("Context", chart));
  const screen = h("pre.screen", { tabindex: 0, role: "group", "aria-label": "Its screen" });
  const terminal = section("Screen", screen, note("Read-only. To type: ", h("code", `hivewire attach ${name}`)));
  const drawScreen = redrawn(screen, (lines) => lines.join("\n"));
  const peek = query("peek", () => ({ name }), (lines) => {
    drawScreen(lines);
    peek.soon(); // a screen changes without any event
  });
  const body = h("div.columns", side, h("div.stack", requests.node, terminal, section("Turns", turns)));
  const missing = note("There is no such agent in the hive.");
  let opened = false;
  return {
    node: h("div", h("h1.heading", name), missing, body),
    close: () => [history, peek].forEach((each) => each.close()),
    update(floor) {
      const agent = floor.agents.find((each) => each.agent_id === name);
      body.hidden = !(missing.hidden = Boolean(agent));
      if (!agent) return;
      if (!opened && agent.unseen) act("seen", { name });
      opened = true;
      drawCard([agent]);
      drawWhy([agent.why, ["Goal", agent.goal], ["Folder", agent.cwd], ["Session", agent.session_id], ["Link", agent.link]]);
      requests.update(floor);
      history.soon();
      if (!(terminal.hidden = !agent.spawned)) peek.soon();
    },
  };
}
