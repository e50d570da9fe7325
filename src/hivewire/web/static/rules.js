// Rules and budgets, and the forms that change them.
import { act } from "./api.js";
import { form, h, meter, note, redrawn, section, table } from "./dom.js";
import { query } from "./query.js";

const PERIODS = { total: "in all", day: "a day", allowance: "once", plan: "of the plan" };
const UNITS = { usd: "dollars", more: "more dollars", tokens: "tokens", quota: "% of the plan" };

const select = (name, label, options) => h("select", { name, "aria-label": label }, Object.entries(options).map(([value, text]) => h("option", { value }, text)));
const removal = (label, onclick) => h("button.quiet", { onclick, "aria-label": label }, "Remove");

export function rulesView() {
  const [ruleList, capList] = [h("div"), h("div")];
  const change = async (op, args) => {
    const done = await act(op, args);
    await Promise.all([rules.now(), caps.now()]);
    return done;
  };
  const ruleRow = ({ agent_id: who, project_root: project, who: title, action, rule, source }) => [
    title,
    h("span.chip", { "data-outcome": action === "deny" ? "denied" : "held" }, action),
    h("code", rule),
    source !== "command" ? h("span.note", source === "config" ? "config.toml" : ".hivewire.toml") : removal(`Remove ${rule}`, () => change("unrule", { who, project, rule, action })),
  ];
  const capRow = ({ agent_id: who, project_root: project, who: title, cap, used, period, cap_text, used_text }) => [
    title,
    `${cap_text} ${PERIODS[period] ?? period}`,
    used == null ? "–" : [used_text, meter(cap ? used / cap : 1, `${used_text} used`)],
    removal(`Remove the caps on ${title}`, () => change("budget", { who, project, change: { off: true } })),
  ];
  const listing = (parent, titles, row, empty) => redrawn(parent, (all) => (all.length ? table(titles, all.map(row)) : note(empty)));
  const rules = query("rules", () => ({}), listing(ruleList, ["Who", "Action", "Rule", "Change"], ruleRow, "No rules."));
  const caps = query("caps", () => ({}), listing(capList, ["Who", "Cap", "Used", "Change"], capRow, "No caps."));

  const choosers = [select("who", "Rule for", {}), select("who", "Cap for", {})];
  const drawChoosers = choosers.map((chooser) => {
    const draw = redrawn(chooser, (names) => [h("option", { value: "" }, "All agents"), names.map((name) => h("option", { value: name }, name))]);
    return (names) => {
      const chosen = chooser.value;
      draw([...new Set([...names, chosen])].filter(Boolean).sort()); // never change whom a half-filled form is for
      chooser.value = chosen;
    };
  });
  const ruleForm = form(
    "form.inline",
    ({ who, action, rule }) => change(action, { who: who || null, rule }),
    choosers[0],
    select("action", "Action", { deny: "deny", ask: "ask" }),
    h("input", { name: "rule", required: true, autocomplete: "off", placeholder: "Bash(git push*)", "aria-label": "Rule" }),
    h("button.primary", "Add rule"),
  );
  const capForm = form(
    "form.inline",
    ({ who, unit, amount }) => change("budget", { who: who || null, change: { [unit]: Number(amount) } }),
    choosers[1],
    h("input", { name: "amount", type: "number", min: 0, step: "any", required: true, placeholder: "5", "aria-label": "Amount" }),
    select("unit", "Unit", UNITS),
    h("button.primary", "Set cap"),
  );
  return {
    node: h("div", h("h1.heading", "Rules and budgets"), h("div.stack", section("Rules", ruleList, ruleForm), section("Budgets", capList, capForm))),
    update(floor) {
      for (const draw of drawChoosers) draw(floor.agents.map((agent) => agent.agent_id));
      rules.soon();
      caps.soon();
    },
    close: () => [rules, caps].forEach((each) => each.close()),
  };
}
