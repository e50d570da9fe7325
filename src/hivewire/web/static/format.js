import { h } from "./dom.js";

let skew = 0; // the hive may be on another machine
export const setClock = (seconds) => (skew = seconds - Date.now() / 1000);
export const now = () => Date.now() / 1000 + skew;

export const percent = (share) => `${Math.round(100 * share)}%`;

// The twin of `duration` in text.py. All other amounts come from the daemon as text.
export function duration(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
  return `${Math.floor(whole / 86400)}d`;
}

export const clock = (seconds, parts = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }) =>
  new Date(seconds * 1000).toLocaleString([], parts);

// The time since or until a moment, kept current.
export const ticking = (moment) => h("time", { "data-moment": moment }, duration(Math.abs(now() - moment)));

setInterval(() => {
  for (const node of document.querySelectorAll("[data-moment]")) {
    node.textContent = duration(Math.abs(now() - node.dataset.moment));
  }
}, 1000);
