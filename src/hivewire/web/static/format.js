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

const formatters = new Map(); // making one is slow
function formatter(parts) {
  const key = JSON.stringify(parts);
  return formatters.get(key) ?? formatters.set(key, new Intl.DateTimeFormat([], parts)).get(key);
}

export const clock = (seconds, parts = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }) =>
  formatter(parts).format(seconds * 1000);

// The time of day, with its date unless that is today.
export function moment(seconds) {
  const day = (at) => clock(at, { dateStyle: "medium" });
  return day(seconds) === day(now()) ? clock(seconds) : `${day(seconds)}, ${clock(seconds)}`;
}

// The time since or until a moment, kept current.
export const ticking = (at) => h("time", { "data-moment": at }, duration(Math.abs(now() - at)));

setInterval(() => {
  for (const node of document.querySelectorAll("[data-moment]")) {
    node.firstChild.data = duration(Math.abs(now() - node.dataset.moment));
  }
}, 1000);
