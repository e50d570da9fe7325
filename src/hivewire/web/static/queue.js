// The calls that wait for the operator, each with its whole input.
import { act } from "./api.js";
import { action, form, submit, textBox } from "./controls.js";
import { diffLines } from "./diff.js";
import { agentLink, h, keyed, redrawn, replace } from "./dom.js";
import { ticking } from "./format.js";

const [MOST_LINES, MOST_CHARACTERS] = [60, 4000]; // past which the middle is folded

const counted = (count, what) => `${count.toLocaleString()} ${what}${count === 1 ? "" : "s"}`;

// Nothing scrolls inside it, so its end is always what stands just above Approve.
function field({ name, text, is_diff }) {
  const [lines, laidOut] = [text.split("\n"), (part) => (is_diff ? diffLines(part.split("\n")) : part)];
  const head = lines.slice(0, MOST_LINES / 2).join("\n").slice(0, MOST_CHARACTERS / 2);
  const tail = lines.slice(-MOST_LINES / 2).join("\n").slice(-MOST_CHARACTERS / 2);
  const hidden = text.length - head.length - tail.length;
  const unfold = h("button.fold", { type: "button", onclick: () => replace(block, laidOut(text)) }, `Show the ${counted(hidden, "character")} between`);
  const block = h("pre", hidden > 200 ? [laidOut(head), unfold, laidOut(tail)] : laidOut(text));
  const size = (lines.length > 1 || text.length > 80) && ` · ${counted(lines.length, "line")}, ${counted(text.length, "character")}`;
  return [h("span.label", name, size), block];
}

function standing({ status, answerable, expires_at, whole }) {
  if (status === "lapsed" && !whole) return "Timed out. Only its summary is left, so it can only be rejected.";
  if (status === "lapsed") return "Timed out. Approving allows one retry.";
  return answerable ? [ticking(expires_at), " left"] : "Answer it in its own terminal.";
}

function approval(hold) {
  const { id, agent_id: who } = hold;
  const timing = h("span.note");
  const answers = form(
    "form.inline",
    ({ reason }) => act("reject", { id, reason: reason || null }),
    action("button.primary", "Approve", () => act("approve", { id })),
    submit("button", "Reject"),
    textBox("reason", "Reason for rejecting", { required: false, placeholder: "Why not" }),
  );
  const cause = hold.rule ? ["by the rule ", h("code", hold.rule)] : "its own prompt";
  const title = h("p", h("b", agentLink(who), hold.tool_name ? ` wants ${hold.tool_name}` : " is asking"), " ", h("span.note", cause));
  const node = h("article.request", h("div.spread", title, timing), hold.fields.map(field), answers);
  const drawTiming = redrawn(timing, standing);
  return {
    node,
    update({ status, answerable, expires_at, whole }) {
      drawTiming({ status, answerable, expires_at, whole });
      answers.hidden = !answerable;
    },
  };
}

export function queue(who) {
  const node = h("div.queue");
  const draw = keyed(node, (hold) => hold.id, approval);
  return { node, update: (floor) => draw(floor.approvals.filter((hold) => !who || hold.agent_id === who)) };
}
