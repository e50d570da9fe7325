import { h, svg } from "./dom.js";

export const axis = (...labels) => h("div.axis", labels.map((label) => h("span", label)));

// Bars: [{value, text, label}].
export function bars(items, description) {
  const top = Math.max(...items.map((item) => item.value));
  const bar = ({ value, text, label }) => h("div", { title: `${label}: ${text}` }, h("i", { style: { height: `${top ? (100 * value) / top : 0}%` } }));
  const labels = (items.length <= 7 ? items : [items[0], items[items.length >> 1], items.at(-1)]).map((item) => item.label);
  return h(items.length <= 7 ? "div.few" : "div", h("span.label", `peak ${items.find((item) => item.value === top).text}`), h("div.bars", { role: "img", "aria-label": description, style: { "--bars": items.length } }, items.map(bar)), axis(...labels));
}

// A value that holds until the next point: [[time, value]].
export function steps(points, end, top, description) {
  const start = points[0][0];
  const x = (time) => (1000 * (time - start)) / (end - start || 1);
  const y = (value) => 99 - 98 * Math.min(value / top, 1);
  const line = `M0 ${y(points[0][1])}${points.map(([time, value]) => `H${x(time)}V${y(value)}`).join("")}H1000`;
  const frame = { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": description };
  return svg("svg.steps", frame, svg("path.area", { d: `${line}V100H0z` }), svg("path.line", { d: line }));
}
