// Mail: the threads, and the letters that wait for the operator.
import { act } from "./api.js";
import { agentLink, form, h, keyed, note, redrawn } from "./dom.js";
import { clock } from "./format.js";
import { query } from "./query.js";

const party = (name) => (name === "human" ? "you" : name === "hivewire" ? name : agentLink(name));
const textBox = (label) => h("input", { name: "body", required: true, autocomplete: "off", placeholder: label, "aria-label": label });

function message({ from, to, subject, body, time, unread }) {
  const head = h("p", h("b", party(from)), " to ", party(to), subject && `: ${subject}`, " ", unread && h("span.chip", "unread"));
  return h("div.letter", h("div.spread", head, h("time.note", clock(time))), h("p.body", body));
}

function request(letter) {
  const answer = form(
    "form.inline",
    ({ body }) => act("mail_send", { letter: { to: letter.from, body, in_reply_to: letter.id } }),
    textBox(`Answer ${letter.from}`),
    h("button.primary", "Reply"),
    h("button", { type: "button", onclick: () => act("mail_seen", { id: letter.id }) }, "Dismiss"),
  );
  return { node: h("article.request", message(letter), answer) };
}

export function unreadMail() {
  const node = h("div.queue");
  const draw = keyed(node, (letter) => letter.id, request);
  return { node, update: (floor) => draw(floor.mail) };
}

function thread() {
  const node = h("section.panel");
  return { node, update: redrawn(node, (letters) => letters.map(message)) };
}

export function mailView() {
  const [list, empty, to] = [h("div.stack"), note("No mail yet."), h("select", { name: "to", "aria-label": "To" })];
  const drawThreads = keyed(list, ([first]) => first.thread, thread);
  const drawNames = keyed(to, String, (name) => ({ node: h("option", name) }));
  const threads = query("mail_threads", () => ({}), (all) => {
    drawThreads(all);
    empty.hidden = all.length > 0;
  });
  const compose = form("form.inline", (letter) => act("mail_send", { letter }), to, textBox("A message"), h("button.primary", "Send"));
  return {
    node: h("div.mail", h("h1.heading", "Mail"), h("div.stack", h("section.panel", compose), empty, list)),
    close: threads.close,
    update(floor) {
      const present = floor.agents.filter((agent) => agent.state !== "exited");
      drawNames([...present.map((agent) => agent.agent_id).sort(), "broadcast"]);
      threads.soon();
    },
  };
}
