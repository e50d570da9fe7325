// Rules and budgets, and the forms that change them.
import { act, call } from "./api.js";
import { action, chooser, form, submit, textBox } from "./controls.js";
import { h, keyed, meter, note, redrawn, replace, section, table, tableRow } from "./dom.js";
import { query } from "./query.js";

export const PERIODS = { total: "in all", day: "a day", allowance: "once", offline: "while offline", plan: "of the plan" };
const UNITS = { usd: "dollars", add: "more dollars", tokens: "tokens", quota: "% of the plan" };
const FILES = { config: "config.toml", repository: ".hivewire.toml", team: "its admin" };

const select = (name, label, options) => h("select", { name, "aria-label": label }, Object.entries(options).map(([value, text]) => h("option", { value }, text)));
const scope = (value) => (value.includes("/") || value.includes("\\") ? { project: value } : { who: value || null });
const removal = (source, label, run) => (source === "command" ? action("button.quiet", "Remove", run, { "aria-label": label }) : h("span.note", FILES[source] ?? FILES.repository));

function listing(op, titles, key, row, emptiness) {
  const [list, empty] = [table(titles, []), note(emptiness)];
  const draw = keyed(list.tBodies[0], key, row);
  const found = query(op, () => ({}), (all) => {
    list.hidden = !(empty.hidden = all.length > 0);
    draw([...new Map(all.map((each) => [key(each), each])).values()]);
  });
  return { ...found, nodes: [found.problem, list, empty] };
}

function trial(ruleForm) {
  const [line, verdict] = [textBox("line", "A command to try it on"), h("p.verdict", { role: "status" })];
  async function onsubmit(event) {
    event.preventDefault();
    const { rule, target } = Object.fromEntries(new FormData(ruleForm));
    const said = await call("try_rule", { rule, line: line.value, ...scope(target) }).catch((error) => [error.message]);
    replace(verdict, said.join(" "));
  }
  for (const each of [ruleForm, line]) each.addEventListener("input", () => replace(verdict));
  return [h("form.inline", { onsubmit }, line, h("button", "Try the rule")), verdict];
}

export function rulesView() {
  async function change(op, args) {
    const done = await act(op, args);
    await Promise.all([rules.now(), caps.now()]);
    return done;
  }
  function ruleRow({ agent_id: who, project_root: project, who: title, action: verb, rule, source, problem }) {
    const remove = removal(source, `Remove ${rule}`, () => change("unrule", { who, project, rule, action: verb }));
    return { node: tableRow([title, h("span.chip", { "data-outcome": verb === "deny" ? "denied" : "held" }, verb), [h("code", rule), problem && note(problem)], remove]) };
  }
  function capRow({ agent_id: who, project_root: project, who: title, unit, period, cap_text, source }) {
    const use = h("div");
    const remove = removal(source, `Remove the cap of ${cap_text} on ${title}`, () => change("budget", { who, project, change: { lift: unit } }));
    const update = redrawn(use, ({ cap, used, used_text }) => (used == null ? "–" : [used_text, meter(cap ? used / cap : 1, `${used_text} used`)]));
    return { node: tableRow([title, `${cap_text} ${PERIODS[period] ?? period}`, use, remove]), update };
  }
  const rules = listing("rules", ["Who", "Action", "Rule", "Change"], (each) => `${each.who} ${each.source} ${each.action} ${each.problem} ${each.rule}`, ruleRow, "No rules.");
  const caps = listing("caps", ["Who", "Cap", "Used", "Change"], (each) => `${each.who} ${each.source} ${each.unit} ${each.period} ${each.cap}`, capRow, "No caps.");

  const choosers = ["Rule for", "Cap for"].map((label) => chooser({ name: "target", "aria-label": label }));
  const ruleForm = form(
    "form.inline",
    ({ target, verb, rule }) => change(verb, { ...scope(target), rule }),
    choosers[0].node,
    select("verb", "Action", { deny: "deny", ask: "ask" }),
    textBox("rule", "Rule", { placeholder: "Bash(git push*)" }),
    submit("button.primary", "Add rule"),
  );
  const capForm = form(
    "form.inline",
    ({ target, unit, amount }) => change("budget", { ...scope(target), change: { [unit]: unit === "tokens" ? Math.round(amount) : Number(amount) } }),
    choosers[1].node,
    textBox("amount", "Amount", { type: "number", min: 0, step: "any", placeholder: "5" }),
    select("unit", "Unit", UNITS),
    submit("button.primary", "Set cap"),
  );
  // The forms come first, so that they stay in place as the lists grow.
  const panels = [section("Rules", ruleForm, trial(ruleForm), rules.nodes), section("Budgets", capForm, caps.nodes)];
  return {
    node: h("div", h("h1.heading", "Rules and budgets"), h("div.stack", panels)),
    update(floor) {
      const agents = floor.agents.map((agent) => agent.agent_id).sort();
      const options = [["", "All agents"], ...floor.projects.map(({ root, name }) => [root, `project ${name}`]), ...agents.map((name) => [name, name])];
      for (const each of choosers) each.update(options);
      rules.soon();
      caps.soon();
    },
    close: () => [rules, caps].forEach((each) => each.close()),
  };
}
