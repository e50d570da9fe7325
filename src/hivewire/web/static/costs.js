import { bars } from "./charts.js";
import { h, meter, note, redrawn, section, table } from "./dom.js";
import { clock, percent, ticking } from "./format.js";
import { choice, query } from "./query.js";

const WINDOWS = { five_hour: "5 hours", seven_day: "Week" };

const figure = (title, value, hint) => h("div.panel.stat", h("span.label", title), h("b", value), h("span.note", hint));

function breakdown(title, rows) {
  const top = Math.max(...rows.map((row) => row.usd ?? 0));
  const share = (row) => h("div.share", row.key ?? "unknown", h("i", { style: { width: `${top ? (100 * row.usd) / top : 0}%` } }));
  const cells = rows.map((row) => [share(row), row.requests_text, row.cost_text]);
  return section(`By ${title.toLowerCase()}`, rows.length ? table([title, "Requests", "Cost"], cells) : note("Nothing spent."));
}

function plan(quota) {
  const windows = Object.entries(WINDOWS).filter(([key]) => quota[key]);
  const gauge = ([key, title]) => {
    const { used_percentage: used, resets_at: resets } = quota[key];
    const text = [percent(used / 100), resets && [", resets in ", ticking(resets)]];
    return h("div", h("span.label", title), h("span.figure", text), meter(used / 100, `${title}: ${used}% used`));
  };
  return section(`Plan quota: ${quota.account}`, windows.length ? h("div.gauges", windows.map(gauge)) : note("Its windows have reset."));
}

function report({ total, series, hourly, burn_text, output_text, cache_share: cached, by_project, by_agent, by_model, quotas, imports_history }) {
  const label = (time) => clock(time, hourly ? undefined : { month: "short", day: "numeric" });
  const items = series.map((row) => ({ value: row.usd ?? 0, text: row.cost_text, label: label(row.time) }));
  const notes = [
    total.unpriced > 0 && `+? marks requests with no price (${total.unpriced}); see hivewire prices.`,
    total.estimated > 0 && `~ marks estimated tokens (${total.estimated} requests).`,
    total.subscription > 0 && `Requests under a subscription (${total.subscription}) are in API-equivalent dollars.`,
    total.outside > 0 && `Requests that were not on the wire (${total.outside}) count against no cap.`,
  ];
  return [
    !total.requests && !imports_history && note("To add what your CLIs have spent so far, run: hivewire import"),
    h(
      "div.stats",
      figure("Spent", total.cost_text, `${total.requests_text} requests`),
      figure("Burn rate", `${burn_text}/h`, "over the last 15 minutes"),
      figure("Cache share", cached == null ? "–" : percent(cached), "of input read from the cache"),
      figure("Output", output_text, "tokens written"),
    ),
    section(hourly ? "By hour" : "By day", bars(items, `${total.cost_text} in all`)),
    quotas.map(plan),
    h("div.thirds", breakdown("Project", by_project), breakdown("Agent", by_agent), breakdown("Model", by_model)),
    notes.filter(Boolean).map((text) => note(text)),
  ];
}

export function costsView() {
  const body = h("div.stack");
  const days = choice({ Today: 1, "7 days": 7, "30 days": 30 }, 7, () => costs.now());
  const costs = query("costs", () => ({ days: days.value }), redrawn(body, report));
  return { node: h("div", h("div.spread.heading", h("h1", "Costs"), days.node), body), update: costs.soon, close: costs.close };
}
