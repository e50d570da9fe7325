// A creature drawn from an agent's name. Its mood shows in eyes, badge and motion, not colour alone.
import { svg } from "./dom.js";

const BODIES = [
  "M32 15l18 10v21L32 56 14 46V25z",
  "M14 28q0-11 11-11h14q11 0 11 11v16q0 11-11 11H25q-11 0-11-11z",
  "M32 16a19 19.500 0 1 0 .01 0z",
  "M13 55V36a19 20 0 0 1 38 0v19l-9.500-4-9.500 4-9.500-4z",
  "M24 17h16l11 27q2 11-9 11H22q-11 0-9-11z",
];
const TOPS = [
  "M32 16V9m0-4a2 2 0 1 0 .01 0",
  "M26 18q-1-7-6-9m18 9q1-7 6-9",
  "M27 17l-3-7m8 6V8m5 9l3-7",
  "M32 16q0-8 7-8q0 6-7 6",
  "M24 19l-3-8 8 5m11 3l3-8-8 5",
];
const MOUTHS = ["M28 45q4 4 8 0", "M29 46h6", "M27 45q2.500 3 5 0q2.500 3 5 0", "M30 45q2 3 4 0"];
const EYES = {
  open: "M25 33v4m14-4v4",
  shut: "M22 35q3 3 6 0m8 0q3 3 6 0",
  flat: "M22 35h6m8 0h6",
  crossed: "M22.500 32.500l5 5m0-5l-5 5m14-5l5 5m0-5l-5 5",
};
const BADGES = {
  thinking: "M-5 0h.01M0 0h.01M5 0h.01",
  tool: "M0-3a3 3 0 1 0 .01 0M0-6v2M0 6V4M-5.200-3l1.700 1M5.200 3L3.500 2M-5.200 3l1.700-1M5.200-3L3.500-2",
  waiting: "M0-5v5.500M0 5v.01",
  idle: "M-3-3.500h6l-6 7h6",
  finished: "M-4.500 0l3 3.500 6-7",
  paused: "M-2.500-4v8M2.500-4v8",
  tripped: "M1.500-6l-5 6.500h7l-5 6",
};
const LOOKS = { idle: "shut", paused: "flat", tripped: "crossed", gone: "flat" };

export function avatar(name) {
  let hash = 2166136261;
  for (const character of name) hash = Math.imul(hash ^ character.codePointAt(0), 16777619) >>> 0;
  const pick = (options, shift) => options[(hash >>> shift) % options.length];
  const eyes = svg("path.eyes");
  const sign = svg("path.sign");
  const node = svg(
    "svg.avatar",
    { viewBox: "4 0 62 62", role: "img", style: { "--hue": hash % 360, "--phase": `${-(hash % 23) / 7}s` } },
    svg("g.figure", svg("path.top", { d: pick(TOPS, 13) }), svg("path.body", { d: pick(BODIES, 9) }), eyes, svg("path.mouth", { d: pick(MOUTHS, 18) })),
    svg("g.badge", { transform: "translate(54 13)" }, svg("circle", { r: 10 }), sign),
  );
  return {
    node,
    setMood(mood) {
      if (node.dataset.mood === mood) return;
      node.dataset.mood = mood;
      node.setAttribute("aria-label", mood === "tool" ? "using a tool" : mood);
      eyes.setAttribute("d", EYES[LOOKS[mood] ?? "open"]);
      sign.setAttribute("d", BADGES[mood] ?? "");
    },
  };
}
