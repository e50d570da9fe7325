// Signs in, keeps the floor current, and shows the view that the address names.
import { agentView } from "./agent.js";
import { SignedOut, hasToken, listen, signIn } from "./api.js";
import { costsView } from "./costs.js";
import { h, redrawn, replace } from "./dom.js";
import { floorView } from "./floor.js";
import { clock, now, setClock } from "./format.js";
import { lanesView } from "./lanes.js";
import { mailView } from "./mail.js";
import { rulesView } from "./rules.js";

const VIEWS = {
  "": ["Floor", floorView],
  mail: ["Mail", mailView],
  lanes: ["Timeline", lanesView],
  costs: ["Costs", costsView],
  rules: ["Rules", rulesView],
  agent: [null, agentView],
};
const RECENT_ENTRIES = 40;
const RETRY_MS = 700;

const main = document.querySelector("main");
const offline = document.getElementById("offline");
const byName = new Map();
const floor = { agents: [], recent: [] };
let view;

const drawToday = redrawn(document.getElementById("today"), (spent) => [h("b", spent), " today"]);

function show() {
  const [, name = "", argument = ""] = location.hash.split("/");
  const [, create] = VIEWS[name] ?? VIEWS[""];
  view?.close?.();
  view = create(decodeURIComponent(argument));
  main.replaceChildren(view.node);
  const links = Object.entries(VIEWS).filter(([, [title]]) => title);
  replace(
    document.querySelector("nav"),
    links.map(([path, [title]]) => h("a", { href: `#/${path}`, "aria-current": path === name && "page" }, title)),
  );
  view.update?.(floor);
}

function take({ agents, order, entries = [], ...rest }) {
  for (const agent of agents) byName.set(agent.agent_id, agent);
  Object.assign(floor, rest, { agents: order.map((name) => byName.get(name)) });
  if (byName.size > order.length) for (const name of byName.keys()) order.includes(name) || byName.delete(name);
  floor.recent = [...floor.recent, ...entries.filter((entry) => entry.notable)].slice(-RECENT_ENTRIES);
  setClock(floor.now);
  offline.hidden = true;
  document.body.classList.remove("stale");
  document.title = floor.needing ? `(${floor.needing}) hivewire` : "hivewire";
  drawToday(floor.today_text);
  if (view) view.update?.(floor);
  else show();
}

function signedOut() {
  view?.close?.();
  view = undefined;
  offline.hidden = true;
  const how = h("p", "For a fresh link, run this in a terminal:");
  main.replaceChildren(h("section.welcome", h("h1", "Not signed in"), how, h("pre", "hivewire open")));
}

async function stayConnected() {
  while (hasToken()) {
    try {
      await listen(floor.after, take);
    } catch (error) {
      if (error instanceof SignedOut) break;
      if (!["TypeError", "AbortError"].includes(error.name)) console.error(error);
    }
    if (offline.hidden) {
      offline.textContent = `Disconnected since ${clock(now())}, so this is out of date. Trying again…`;
      offline.hidden = false;
      document.body.classList.add("stale");
    }
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
  signedOut();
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
