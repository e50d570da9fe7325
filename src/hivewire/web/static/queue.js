// The calls that wait for the operator, each with its whole input.
import { act } from "./api.js";
import { agentLink, form, h, keyed, redrawn } from "./dom.js";
import { ticking } from "./format.js";

const LINE_KINDS = { "+": ".added", "-": ".removed" };

const block = (label, ...parts) => h("pre", { tabindex: 0, role: "group", "aria-label": label }, ...parts);

function field({ name, text, is_diff }) {
  const lines = is_diff && text.split("\n").map((line) => h(`span${LINE_KINDS[line[0]] ?? ""}`, `${line}\n`));
  return [h("span.label", name), block(name, lines || text)];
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
    h("button.primary", { type: "button", onclick: () => act("approve", { id }) }, "Approve"),
    h("button", "Reject"),
    h("input", { name: "reason", autocomplete: "off", placeholder: "Why not (optional)", "aria-label": "Reason for rejecting" }),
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
