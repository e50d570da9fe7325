// All agents over time, a lane each.
import { choice, chosen } from "./address.js";
import { axis } from "./charts.js";
import { agentLink, figure, h, keyed, note, redrawn, replace } from "./dom.js";
import { clock, duration, moment } from "./format.js";
import { query } from "./query.js";

const STATES = ["working", "waiting", "idle"];
const SPANS = { "15 min": "900", "1 h": "3600", "6 h": "21600", "24 h": "86400", "7 days": "604800" };

function lane({ agent_id: who }) {
  const [track, sums] = [h("div.track", { role: "img", "aria-label": `When ${who} worked and waited` }), h("span.note")];
  return {
    node: h("div.lane", agentLink(who), track, sums),
    update({ spans, start, end, words }) {
      const at = (time) => (100 * (time - start)) / (end - start);
      const bar = (span) => {
        const style = { left: `${at(span.start)}%`, width: `${at(span.end) - at(span.start)}%` };
        return h(`i.${span.state}`, { style, title: `${span.state} for ${duration(span.end - span.start)}, from ${clock(span.start)}` });
      };
      replace(track, spans.map(bar));
      replace(sums, words);
    },
  };
}

export function lanesView() {
  const [rows, scale, sums, empty] = [h("div"), h("div.lane"), h("div.stats"), note("No agent ran in this period.")];
  const drawRows = keyed(rows, (row) => row.agent_id, lane);
  const drawSums = redrawn(sums, ([working, waiting]) => [figure("Working", working, "all agents together"), figure("Waiting", waiting, "for your answer")]);
  const span = choice("seconds", "Period", SPANS, "900", () => lanes.now());
  const lanes = query("lanes", () => ({ seconds: Number(chosen("seconds")) || 900 }), ({ start, end, lanes: all, working_text, waiting_text }) => {
    drawRows(all.map((each) => ({ agent_id: each.agent_id, spans: each.spans, start, end, words: `worked ${each.working_text}, waited ${each.waiting_text}` })));
    drawSums([working_text, waiting_text]);
    replace(scale, h("span"), axis(moment(start), clock((start + end) / 2), "now"));
    empty.hidden = all.length > 0;
  });
  const legend = h("p.legend", STATES.map((state) => h("span", h("span.track", h(`i.${state}`)), state)));
  const heading = h("div.spread.heading", h("h1", "Timeline"), span.node);
  return { node: h("div", heading, h("div.stack", lanes.problem, sums, h("div.panel", legend, empty, rows, scale))), update: lanes.soon, close: lanes.close };
}
