// All agents over time, a lane each.
import { axis } from "./charts.js";
import { agentLink, h, keyed, note, replace } from "./dom.js";
import { clock, duration } from "./format.js";
import { choice, query } from "./query.js";

const STATES = ["working", "waiting", "idle"];

function lane({ agent_id: who }) {
  const track = h("div.track", { role: "img" });
  return {
    node: h("div.lane", agentLink(who), track),
    update({ spans, start, end }) {
      const at = (time) => (100 * (time - start)) / (end - start);
      const spent = (state) => spans.reduce((sum, span) => sum + (span.state === state ? span.end - span.start : 0), 0);
      const bar = (span) => {
        const style = { left: `${at(span.start)}%`, width: `${at(span.end) - at(span.start)}%` };
        return h(`i.${span.state}`, { style, title: `${span.state} for ${duration(span.end - span.start)}, from ${clock(span.start)}` });
      };
      track.setAttribute("aria-label", STATES.map((state) => `${state} ${duration(spent(state))}`).join(", "));
      replace(track, spans.map(bar));
    },
  };
}

export function lanesView() {
  const [rows, scale, empty] = [h("div"), h("div.lane"), note("No agent ran in this period.")];
  const drawRows = keyed(rows, (row) => row.agent_id, lane);
  const span = choice({ "15 min": 900, "1 h": 3600, "6 h": 21600, "24 h": 86400 }, 900, () => lanes.now());
  const lanes = query("lanes", () => ({ seconds: span.value }), ({ start, end, lanes: all }) => {
    drawRows(all.map(({ agent_id, spans }) => ({ agent_id, spans, start, end })));
    replace(scale, h("span"), axis(clock(start), clock((start + end) / 2), "now"));
    empty.hidden = all.length > 0;
  });
  const legend = h("p.legend", STATES.map((state) => h("span", h("span.track", h(`i.${state}`)), state)));
  const heading = h("div.spread.heading", h("h1", "Timeline"), span.node);
  return { node: h("div", heading, h("section.panel", legend, empty, rows, scale)), update: lanes.soon, close: lanes.close };
}
