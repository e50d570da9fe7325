// Who needs me, what is each one doing, and what does it cost?
import { choose, chosen, projectFilter, toggle } from "./address.js";
import { act } from "./api.js";
import { card } from "./card.js";
import { action, agreed, form, submit, textBox } from "./controls.js";
import { agentLink, h, keyed, note, redrawn } from "./dom.js";
import { moment } from "./format.js";
import { unreadMail } from "./mail.js";
import { pager, query } from "./query.js";
import { queue } from "./queue.js";

const SHOWN_ENTRIES = 8;
const CROWD = 12;
const AIMING_MS = 1500;

const welcome = () =>
  h(
    "section.welcome",
    h("img", { src: "static/icon.svg", alt: "", width: 72, height: 72 }),
    h("h1", "Nobody is here yet"),
    h("p", "Start your usual CLI like this, and it appears here:"),
    h("pre", "hivewire run CLI"),
    h("p.note", h("code", "hivewire engines"), " lists the CLIs, and ", h("code", "hivewire demo"), " shows a scripted office."),
  );

function entry({ time, agent_id: who, event, tool_name: tool, summary, decision }) {
  const call = [tool, summary].filter(Boolean).join(": ");
  const what = { deny: "denied", ask: "held", stop: "stopped", allow: "allowed" }[decision] ?? event.replaceAll("-", " ");
  return { node: h("li", h("time", moment(Date.parse(time) / 1000)), who ? agentLink(who) : h("span", "all"), h("span", what), h("span.note", { title: call }, call)) };
}

function projectControls(project, name) {
  const label = (verb) => ({ "aria-label": `${verb} project ${name}` });
  const halt = async () => (await agreed(`Halt every agent of ${name}, and those that join it later?`, "Halt them")) && act("halt", { project });
  return form(
    "form.inline",
    ({ text }) => act("steer", { project, text }),
    action("button", "Pause", () => act("pause", { project }), label("Pause")),
    action("button", "Halt", halt, label("Halt")),
    textBox("text", `Tell all of ${name}`),
    submit("button", "Steer", label("Steer")),
  );
}

function group({ root, name }) {
  const cards = h("div.cards");
  const draw = keyed(cards, (agent) => agent.agent_id, card);
  const heading = name ? h("div.spread.group", h("h2", name), root && projectControls(root, name)) : h("h2.unseen", "Agents");
  return {
    node: h("div", heading, cards),
    update({ agents, isCrowded }) {
      cards.classList.toggle("crowded", isCrowded);
      draw(agents);
    },
  };
}

function groups(agents) {
  const isCrowded = agents.length > CROWD;
  if (!(chosen("group") || chosen("project"))) return [{ root: null, name: null, agents, isCrowded }];
  const byRoot = [...Map.groupBy(agents, (agent) => agent.project_root)];
  return byRoot.map(([root, own]) => ({ root, name: own[0].project ?? "No project", agents: own, isCrowded })).sort((a, b) => a.name.localeCompare(b.name));
}

// Cards keep their places while the pointer is on its way to one. Newcomers go last meanwhile.
function steadied(area, redraw) {
  let [places, aimedAt, timer] = [new Map(), -AIMING_MS];
  for (const type of ["pointermove", "touchmove"]) area.addEventListener(type, () => (aimedAt = performance.now()), { passive: true });
  return (agents) => {
    const left = aimedAt + AIMING_MS - performance.now();
    const place = (agent) => places.get(agent.agent_id) ?? places.size;
    const ordered = left > 0 ? agents.toSorted((a, b) => place(a) - place(b)) : agents;
    places = new Map(ordered.map((agent, index) => [agent.agent_id, index]));
    clearTimeout(timer);
    if (left > 0) timer = setTimeout(redraw, left);
    return ordered;
  };
}

function exitedAgents() {
  const [cards, more, none] = [h("div.cards.crowded"), pager(48, "agents", () => found.now()), note("None.")];
  const draw = keyed(cards, (agent) => agent.agent_id, card);
  const args = () => ({ search: chosen("search"), project: chosen("project") || null, most: more.most });
  const found = query("exited", args, ({ agents, total }) => {
    draw(agents);
    more.update(agents.length, total);
    none.hidden = total > 0;
  });
  return { node: h("div.exited", h("h2.group", "Exited earlier"), found.problem, none, cards, more.node), found };
}

export function floorView() {
  let floor;
  const [requests, letters, empty, exited] = [queue(), unreadMail(), welcome(), exitedAgents()];
  const [title, counts, board, feed, none] = [h("h1"), h("p.note"), h("div"), h("ol.feed"), note("No agent on the floor matches.")];
  const refilter = () => draw() || exited.node.hidden || exited.found.now();
  const search = h("input", { type: "search", value: chosen("search"), placeholder: "Search agents", "aria-label": "Search agents", oninput: () => refilter(choose("search", search.value)) });
  const projects = projectFilter(refilter);
  const pauseAll = action("button", "Pause all", () => act("pause", {}));
  const resumeAll = action("button", "Resume all", () => act("lift", { switch: "paused" }), { title: "Lifts Pause all, and nothing else" });
  const office = h(
    "div",
    h("div.spread.heading", h("div", title, counts), h("div.controls", pauseAll, resumeAll)),
    requests.node,
    letters.node,
    h("div.filters", { role: "search" }, search, projects.node, toggle("group", "Group by project", refilter), toggle("exited", "Exited", refilter)),
    none,
    board,
    exited.node,
  );
  const lately = h("section.panel", h("div.spread", h("h2", "Lately"), note("For all of it: ", h("code", "hivewire events"))), feed);
  const drawTitle = redrawn(title, (n) => (n ? `${n} need${n > 1 ? "" : "s"} you` : "Nobody needs you"));
  const drawCounts = redrawn(counts, (text) => text);
  const drawGroups = keyed(board, (each) => `${each.name} ${each.root}`, group);
  const drawFeed = keyed(feed, (each) => each.seq, entry);
  const steady = steadied(board, () => draw());

  function draw() {
    const [words, project] = [chosen("search").toLowerCase().split(/\s+/).filter(Boolean), chosen("project")];
    const shown = floor.agents.filter((agent) => words.every((word) => agent.words.includes(word)) && (!project || agent.project_root === project));
    const count = (state) => floor.agents.filter((agent) => agent.state === state).length + (state === "exited" ? floor.exited : 0);
    office.hidden = !(empty.hidden = floor.agents.length + floor.needing + floor.exited > 0);
    lately.hidden = office.hidden || !floor.recent.length;
    none.hidden = shown.length > 0 || !floor.agents.length;
    exited.node.hidden = !(chosen("exited") || (floor.exited && (words.length || !floor.agents.length)));
    drawTitle(floor.needing);
    drawCounts(["working", "waiting", "idle", "starting", "exited"].filter(count).map((state) => `${count(state)} ${state}`).join(" · "));
    for (const part of [requests, letters, projects]) part.update(floor);
    drawGroups(groups(steady(shown)));
    drawFeed(floor.recent.slice(-SHOWN_ENTRIES).reverse());
  }
  return {
    node: h("div", empty, office, lately),
    close: exited.found.close,
    update(latest) {
      floor = latest;
      draw();
      if (!exited.node.hidden) exited.found.soon();
    },
  };
}
