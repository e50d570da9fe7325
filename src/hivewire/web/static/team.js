// The whole team: who is there, what is running, and what it costs.
import { choice, chosen } from "./address.js";
import { PERIODS, breakdown } from "./costs.js";
import { figure, h, meter, note, redrawn, section, table } from "./dom.js";
import { moment } from "./format.js";
import { pager, query } from "./query.js";
import { PERIODS as CAP_PERIODS } from "./rules.js";

const EVERY_MS = 10000; // each look is a visit to the team's database

const chip = (state) => h("span.chip", { "data-state": state }, state);
const below = (...words) => h("span.note", words.filter(Boolean).join(" · "));
const rest = (shown, total) => total > shown.length && note(`… and ${(total - shown.length).toLocaleString()} more`);

function memberRow({ name, state, heard, cost_text, hives }) {
  const machine = ({ host, version, state: its, agents, left_out: more }) =>
    below(host, version, its !== state && its, agents === null && "its agents cannot be read", more > 0 && `${more} agents are not shown`);
  return [[name, hives.map(machine)], [chip(state), state !== "online" && heard && below(`since ${moment(heard)}`)], cost_text];
}

function agentRow({ user, agent_id: name, project, engine, model, state, marks, silent, cost_text }) {
  return [user, [name, below(project, engine, model)], [chip(silent ? "silent" : state), below(silent && `was ${state}`, ...marks)], cost_text];
}

function capRow({ who, cap, cap_text, used, used_text, period }) {
  return [who, `${cap_text} ${CAP_PERIODS[period]}`, used == null ? "–" : [used_text, meter(cap ? used / cap : 1, `${used_text} used`)]];
}

function report(team) {
  if (!team) return section("This hive is in no team", note("A team shares one view, one budget and one set of rules. To begin, see:"), h("pre", "hivewire team --help"));
  const { member, zone, members, agents, member_count, agent_count, online, silent, working, today_text, caps, breakdowns } = team;
  return [
    h(
      "div.stats",
      figure("Today", today_text, `the day of ${zone}`),
      figure("Online", online, `of ${member_count}; you are ${member}`),
      figure("Silent hives", silent, silent ? "their latest costs may be missing" : "all are heard"),
      figure("Working", working, `of ${agent_count} running`),
    ),
    caps.length > 0 && section("Caps", table(["Who", "Cap", "Used today"], caps.map(capRow))),
    h("div.thirds", breakdowns.map(breakdown)),
    section("Agents", agents.length ? table(["Member", "Agent", "State", "Cost"], agents.map(agentRow)) : note("No agent is running."), rest(agents, agent_count)),
    section("Members", table(["Member", "State", "Today"], members.map(memberRow)), rest(members, member_count)),
  ];
}

export function teamView() {
  const [body, refresh] = [h("div.stack"), () => found.now()];
  const [periods, more, draw] = [choice("period", "Period", PERIODS, "7d", refresh), pager(20, "rows", refresh), redrawn(body, report)];
  const found = query("team_page", () => ({ period: chosen("period", "7d"), most: more.most }), (team) => {
    const longest = team ? Math.max(team.member_count, team.agent_count, ...team.breakdowns.map((each) => each.total)) : 0;
    more.update(Math.min(more.most, longest), longest);
    periods.node.hidden = !team;
    draw(team);
  });
  const timer = setInterval(() => document.hidden || found.soon(), EVERY_MS);
  refresh();
  return {
    node: h("div.team", h("div.spread.heading", h("h1", "Team"), periods.node), found.problem, h("div.stack", body, more.node)),
    update() {},
    close: () => found.close(clearInterval(timer)),
  };
}
