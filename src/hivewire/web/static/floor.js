// Who needs me, what is each one doing, and what does it cost?
import { act } from "./api.js";
import { card } from "./card.js";
import { agentLink, h, keyed, redrawn } from "./dom.js";
import { clock } from "./format.js";
import { unreadMail } from "./mail.js";
import { queue } from "./queue.js";

const SHOWN_ENTRIES = 8;
const CROWD = 12;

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
  return { node: h("li", h("time", clock(Date.parse(time) / 1000)), who ? agentLink(who) : h("span", "all"), h("span", what), h("span.note", call)) };
}

export function floorView() {
  const [requests, letters, empty] = [queue(), unreadMail(), welcome()];
  const [title, counts, cards, feed] = [h("h1"), h("p.note"), h("div.cards"), h("ol.feed")];
  const everyone = (op, text) => h("button", { onclick: () => act(op, { who: null }) }, text);
  const office = h(
    "div",
    h("div.spread.heading", h("div", title, counts), h("div.controls", everyone("pause", "Pause all"), everyone("resume", "Resume all"))),
    h("h2.unseen", "Agents"),
    requests.node,
    letters.node,
    cards,
  );
  const lately = h("section.panel", h("h2", "Lately"), feed);
  const drawTitle = redrawn(title, (n) => (n ? `${n} need${n > 1 ? "" : "s"} you` : "Nobody needs you"));
  const drawCounts = redrawn(counts, (text) => text);
  const drawCards = keyed(cards, (agent) => agent.agent_id, card);
  const drawFeed = keyed(feed, (each) => each.seq, entry);
  return {
    node: h("div", empty, office, lately),
    update(floor) {
      office.hidden = !(empty.hidden = floor.agents.length + floor.needing > 0);
      lately.hidden = office.hidden || !floor.recent.length;
      const count = (state) => floor.agents.filter((agent) => agent.state === state).length;
      drawTitle(floor.needing);
      drawCounts(["working", "waiting", "idle", "starting", "exited"].filter(count).map((state) => `${count(state)} ${state}`).join(" · "));
      requests.update(floor);
      letters.update(floor);
      cards.classList.toggle("crowded", floor.agents.length > CROWD);
      drawCards(floor.agents);
      drawFeed(floor.recent.slice(-SHOWN_ENTRIES).reverse());
    },
  };
}
