// Mail: the threads, and the letters that wait for the operator.
import { act, call } from "./api.js";
import { action, chooser, draftBox, form, submit, textBox } from "./controls.js";
import { agentLink, h, keyed, note, redrawn, replace } from "./dom.js";
import { moment } from "./format.js";
import { pager, query } from "./query.js";
import { toast } from "./toast.js";

const party = (name) => (name === "human" ? "you" : name === "hivewire" ? name : agentLink(name));
let present = []; // the agents that can be written to
const notePresent = ({ agents }) => (present = agents.filter((agent) => agent.state !== "exited").map((agent) => agent.agent_id));
const isForMe = (letter) => letter.to === "human" && letter.unread;

function message({ id, from, to, subject, body, time, left_out: rest }) {
  const showAll = () => call("mail_get", { id }).then((whole) => replace(text, whole.body), (error) => toast([error.message], true));
  const text = h("p.body", body, rest > 0 && ["… ", h("button", { onclick: showAll }, `Show the other ${rest.toLocaleString()} characters`)]);
  const mark = h("span.chip", "unread");
  const head = h("p", h("b", party(from)), " to ", party(to), subject && `: ${subject}`, " ", mark);
  return { node: h("div.letter", h("div.spread", head, h("time.note", moment(time))), text), update: ({ unread }) => (mark.hidden = !unread) };
}

// `letters` gives those that are shown, of which the last from that agent is answered.
function replyForm(to, letters, done = () => {}) {
  const markRead = () => Promise.all(letters().filter(isForMe).map(({ id }) => act("mail_seen", { id }))).then(done);
  async function reply({ body }) {
    const last = letters().findLast((letter) => letter.from === to) ?? letters().at(-1);
    return (await act("mail_send", { letter: { to, body, in_reply_to: last.id } })) && markRead().then(() => true);
  }
  const dismiss = action("button", "Dismiss", markRead);
  const [box, send, gone] = [textBox("body", `Answer ${to}`), submit("button.primary", "Reply"), h("span.note", `${to} has exited.`)];
  function update() {
    box.hidden = send.hidden = !(gone.hidden = present.includes(to) || Boolean(box.value));
    dismiss.hidden = !letters().some(isForMe);
  }
  return { node: form("form.inline", reply, box, send, dismiss, gone), update };
}

function request(letter) {
  const { node, update } = message(letter);
  update({ unread: false });
  const reply = replyForm(letter.from, () => [letter]);
  return { node: h("article.request", node, reply.node), update: reply.update };
}

export function unreadMail() {
  const [list, rest] = [h("div.queue"), h("p.more")];
  const draw = keyed(list, (letter) => letter.id, request);
  const drawRest = redrawn(rest, (count) => h("a", { href: "#/mail" }, `${count} more unread in Mail`));
  return {
    node: h("div", list, rest),
    update({ mail, unread, agents }) {
      notePresent({ agents });
      draw(mail.map((letter) => ({ ...letter }))); // anew, since a sender may have exited
      drawRest(unread - mail.length);
      rest.hidden = unread <= mail.length;
    },
  };
}

function thread(letters, refresh) {
  const list = h("div");
  const draw = keyed(list, (letter) => letter.id, message);
  const mine = letters.find((letter) => [letter.from, letter.to].includes("human"));
  const reply = mine && replyForm(mine.from === "human" ? mine.to : mine.from, () => letters, refresh);
  return {
    node: h("section.panel", list, reply?.node),
    update(latest) {
      draw((letters = latest));
      reply?.update();
    },
  };
}

export function mailView() {
  const refresh = () => void threads.now();
  const [list, empty, more] = [h("div.stack"), note("No mail yet."), pager(30, "threads", refresh)];
  const to = chooser({ name: "to", required: true, "aria-label": "To" });
  const drawThreads = keyed(list, ([first]) => first.thread, (letters) => thread(letters, refresh));
  const threads = query("mail_threads", () => ({ most: more.most }), ({ threads: found, total }) => {
    drawThreads(found);
    more.update(found.length, total);
    empty.hidden = total > 0;
  });
  const compose = form("form.inline", (letter) => act("mail_send", { letter }), to.node, draftBox("body", "A message"), submit("button.primary", "Send"));
  return {
    node: h("div.mail", h("h1.heading", "Mail"), h("div.stack", h("div.panel", compose), threads.problem, empty, list, more.node)),
    close: threads.close,
    update(floor) {
      notePresent(floor);
      to.update([["", "To…"], ...[...present.sort(), "broadcast"].map((name) => [name, name])]);
      threads.soon();
    },
  };
}
