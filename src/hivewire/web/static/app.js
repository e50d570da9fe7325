// Signs in, keeps the floor current, and shows the view that the address names.
import { place } from "./address.js";
import { agentView } from "./agent.js";
import { SignedOut, Unanswered, act, listen, signIn } from "./api.js";
import { action } from "./controls.js";
import { costsView } from "./costs.js";
import { h, keyed, redrawn, replace } from "./dom.js";
import { floorView } from "./floor.js";
import { clock, now, setClock } from "./format.js";
import { lanesView } from "./lanes.js";
import { mailView } from "./mail.js";
import { rulesView } from "./rules.js";
import { borrow, isDevice, noteSignedIn, token } from "./session.js";
import { tasksView } from "./tasks.js";
import { teamView } from "./team.js";

const VIEWS = {
  "": ["Floor", floorView],
  tasks: ["Tasks", tasksView],
  mail: ["Mail", mailView],
  lanes: ["Timeline", lanesView],
  costs: ["Costs", costsView],
  rules: ["Rules", rulesView],
  team: ["Team", teamView],
  agent: [null, agentView],
};
const RECENT_ENTRIES = 40;
const [RETRY_MS, HIDDEN_MS, LATE_MS] = [700, 3000, 60000];

const main = document.querySelector("main");
const offline = document.getElementById("offline");
const byName = new Map();
const floor = { agents: [], recent: [] };
let view;

function banner({ project_root: project, team, who, switch: name }) {
  if (team) return { node: h("p.banner", h("span", "The team is paused. Its admin lifts that with: ", h("code", "hivewire resume --team"))) };
  const words = `${project ? `The ${who}` : "The whole hive"} is ${name}, for agents that join later too.`;
  const lift = action("button.primary", "Resume", () => act("lift", { switch: name, project }), { "aria-label": `Resume ${project ? who : "the hive"}` });
  return { node: h("p.banner", h("span", words), lift) };
}

const drawToday = redrawn(document.getElementById("today"), (spent) => [h("b", spent), " today"]);
const drawBanners = keyed(document.getElementById("switched"), (each) => `${each.switch} ${each.who}`, banner);

function show() {
  const [wanted, argument] = place();
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "";
  view?.close?.();
  view = VIEWS[name][1](argument);
  main.replaceChildren(view.node);
  const links = Object.entries(VIEWS).filter(([, [title]]) => title);
  replace(
    document.querySelector("nav"),
    links.map(([path, [title]]) => h("a", { href: `#/${path}`, "aria-current": path === name && "page" }, title)),
  );
  view.update(floor);
}

function take({ agents, order, entries = [], ...rest }) {
  for (const agent of agents) byName.set(agent.agent_id, agent);
  Object.assign(floor, rest, { agents: order.map((name) => byName.get(name)) });
  if (byName.size > order.length) for (const name of byName.keys()) order.includes(name) || byName.delete(name);
  floor.recent = [...floor.recent, ...entries.filter((entry) => entry.notable)].slice(-RECENT_ENTRIES);
  setClock(floor.now);
  noteSignedIn((offline.hidden = true));
  if (document.body.className) document.body.className = "";
  document.title = floor.needing ? `(${floor.needing}) hivewire` : "hivewire";
  drawToday(floor.today_text);
  drawBanners(floor.switched);
  if (view) view.update(floor);
  else show();
}

function signedOut() {
  view?.close?.();
  view = undefined;
  offline.hidden = true;
  drawBanners([]);
  const how = isDevice()
    ? [h("p", "To pair this device, run this on the hive's machine and scan the code:"), h("pre", "hivewire open --qr")]
    : [h("p", "For a fresh link, run this in a terminal:"), h("pre", "hivewire open"), h("p.note", "For the demo, first run the export line that its terminal shows.")];
  main.replaceChildren(h("section.welcome", h("h1", "Not signed in"), how));
}

function noteOffline() {
  if (!offline.hidden) return;
  offline.textContent = `Disconnected since ${clock(now())}, so this is out of date. Trying again…`;
  offline.hidden = false;
  document.body.className = "stale";
}

function rest() {
  const wait = { signal: AbortSignal.timeout(document.hidden ? HIDDEN_MS : RETRY_MS) };
  return new Promise((goOn) => document.addEventListener("visibilitychange", (wait.signal.onabort = goOn), wait));
}

async function stayConnected() {
  while (token() || (await borrow())) {
    try {
      await listen(floor.after, take);
    } catch (error) {
      noteSignedIn(false);
      if (error instanceof SignedOut && !(await borrow())) break;
      if (!(error instanceof Unanswered || error instanceof SignedOut || ["TypeError", "AbortError"].includes(error.name))) console.error(error);
      noteOffline();
    }
    await rest();
  }
  signedOut();
  if (await borrow(LATE_MS)) stayConnected(); // a busy tab may answer late
}

function setTheme(theme) {
  if (theme) localStorage.setItem("hivewire-theme", (document.documentElement.style.colorScheme = theme));
}

document.getElementById("theme").addEventListener("click", () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.style.colorScheme || preferred) === "dark" ? "light" : "dark");
});
setTheme(localStorage.getItem("hivewire-theme"));

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#code=")) return location.reload();
  if (!view) return;
  document.getElementById("toast").className = "";
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});

if (location.hash.startsWith("#code=")) {
  const code = location.hash.slice("#code=".length);
  history.replaceState(null, "", location.pathname);
  await signIn(code).catch(() => {}); // a spent code leaves an earlier token in use
}
stayConnected();
