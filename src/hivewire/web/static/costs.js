import { choice, choose, chosen, projectFilter } from "./address.js";
import { call } from "./api.js";
import { bars } from "./charts.js";
import { figure, h, meter, note, redrawn, section, table } from "./dom.js";
import { percent, ticking } from "./format.js";
import { pager, query } from "./query.js";
import { toast } from "./toast.js";

const WINDOWS = { five_hour: "5 hours", seven_day: "Week" };
export const PERIODS = { Today: "today", "7 days": "7d", "30 days": "30d", "This week": "week", "Last week": "last-week", "This month": "month", "Last month": "last-month", All: "all" };
const UNITS = { Auto: "", Days: "day", Weeks: "week", Months: "month" };
const CSV_KEYS = ["day", "week", "month", "project", "agent", "model", "engine", "branch", "session"];

export function breakdown({ by, rows, total }) {
  const top = Math.max(...rows.map((row) => row.usd ?? 0));
  const share = (row) => h("div.share", row.key ?? "unknown", h("i", { style: { width: `${top ? (100 * row.usd) / top : 0}%` } }));
  const cells = rows.map((row) => [share(row), row.requests_text, row.cost_text]);
  const title = by[0].toUpperCase() + by.slice(1);
  return section(`By ${by}`, total ? table([title, "Requests", "Cost"], cells) : note("Nothing spent."), total > rows.length && note(`… and ${(total - rows.length).toLocaleString()} more`));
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

function report({ total, series, unit, burn_text, output_text, working_text, waiting_text, cache_share: cached, breakdowns, quotas, imports_history }) {
  const items = series.map((row) => ({ value: row.usd ?? 0, text: row.cost_text, label: row.key }));
  const whose = chosen("project") ? "in all projects" : "all agents together";
  return [
    !total.requests && !imports_history && note("To add what your CLIs have spent so far, run: hivewire import"),
    h(
      "div.stats",
      figure("Spent", total.cost_text, `${total.requests_text} requests`),
      figure("Burn rate", burn_text, "over the last 15 minutes"),
      figure("Cache share", cached == null ? "–" : percent(cached), "of input read from the cache"),
      figure("Output", output_text, "tokens written"),
      figure("Working", working_text, whose),
      figure("Waiting for you", waiting_text, whose),
    ),
    section(`By ${unit}`, bars(items, `${total.cost_text} in all`)),
    quotas.map(plan),
    h("div.thirds", breakdowns.map(breakdown)),
  ];
}

function footnotes({ first, last, total }) {
  return [
    ["These are whole days by the hive's clock, as in: ", h("code", `hivewire cost --since ${first} --until ${last}`)],
    total.unpriced > 0 && `+? marks requests with no price (${total.unpriced}); see hivewire prices.`,
    total.estimated > 0 && `~ marks estimated tokens (${total.estimated} requests).`,
    total.subscription > 0 && `Requests under a subscription (${total.subscription}) are in API-equivalent dollars.`,
    total.outside > 0 && `Requests that were not on the wire (${total.outside}) count against no cap.`,
  ].map((text) => text && note(text));
}

export function costsView() {
  const [body, notes, refresh] = [h("div.stack"), h("div"), () => costs.now()];
  const selection = () => ({ period: chosen("period", "7d"), project: chosen("project") || null });
  const [periods, units] = [choice("period", "Period", PERIODS, "7d", refresh), choice("unit", "Bars", UNITS, "", refresh)];
  const [projects, more] = [projectFilter(refresh), pager(20, "rows", refresh)];
  const pickDates = () => from.value && to.value && refresh(choose("period", `${from.value}..${to.value}`), periods.update());
  const [from, to] = [0, 1].map(() => h("input", { type: "date", onchange: pickDates }));
  const by = h("select", { "aria-label": "Rows of the CSV" }, CSV_KEYS.map((key) => h("option", { value: key }, `by ${key}`)));
  async function download() {
    const href = URL.createObjectURL(new Blob([await call("costs_as_csv", { ...selection(), by: by.value })], { type: "text/csv" }));
    h("a", { href, download: `hivewire-${from.value}-${to.value}-by-${by.value}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
  const csv = h("button", { onclick: () => download().catch((error) => toast([error.message], true)) }, "Download CSV");
  const [drawReport, drawNotes] = [redrawn(body, report), redrawn(notes, footnotes)];
  const costs = query("costs", () => ({ ...selection(), unit: chosen("unit") || null, most: more.most }), (found) => {
    if (![from, to].includes(document.activeElement)) [from.value, to.value] = [found.first, found.last];
    const longest = Math.max(...found.breakdowns.map((each) => each.total));
    more.update(Math.min(more.most, longest), longest);
    drawReport(found);
    drawNotes(found);
  });
  const filters = h("div.filters", h("label.toggle", "From", from), h("label.toggle", "To", to), projects.node, units.node, h("div.controls", by, csv));
  return {
    node: h("div.costs", h("div.spread.heading", h("h1", "Costs"), periods.node), filters, costs.problem, h("div.stack.figures", body, more.node, notes)),
    update: (floor) => costs.soon(projects.update(floor)),
    close: costs.close,
  };
}
