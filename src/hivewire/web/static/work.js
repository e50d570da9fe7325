// An agent's work: what it was asked, what it answered and changed, and what to do with that.
import { act } from "./api.js";
import { action, agreed, draftBox, form, submit, unsettle } from "./controls.js";
import { files } from "./diff.js";
import { block, h, note, redrawn, replace, section } from "./dom.js";
import { moment } from "./format.js";
import { query } from "./query.js";
import { showWhole } from "./toast.js";

const ERRANDS = { check: "Check", merge: "Merge", send: "Check" };

function words({ asked, asked_last, answer, error, task, isAtWork }) {
  return [
    task && note(`Task ${task.id} is ${task.state.replace("review", "in review")}. `, task.reason),
    h("h3", "Asked"),
    asked ? block("What it was asked", asked, ".prose") : note("Its prompt is not known."),
    asked_last && [h("h3", "Asked last"), block("What it was last asked", asked_last, ".prose")],
    h("h3", "Answer"),
    error && h("p.problem", error),
    answer ? block("Its answer", answer, ".prose") : note(isAtWork ? "It is still at work." : "It has given none."),
  ];
}

// The page's own last check or merge, unless a check has been run elsewhere since.
function output({ check, errand }) {
  const head = (title, outcome, time) => h("div.spread", h("h3", title, " ", h("span.chip", { "data-outcome": outcome }, outcome)), h("time.note", moment(time)));
  if (errand && !(errand.ended && check?.time > errand.ended)) {
    const isSent = errand.kind === "send" && /\nqueued: .*\n$/.test(errand.output);
    const outcome = errand.status == null ? "running" : errand.status && !isSent ? "failed" : "done";
    return [head(isSent ? "Sent back" : ERRANDS[errand.kind], outcome, errand.time), errand.output && block("Its output", errand.output.trimEnd(), ".output")];
  }
  return check && [head("Last check", check.passed ? "done" : "failed", check.time), note(check.verdict), check.output && block("Its output", check.output, ".output")];
}

export function work(name, refresh) {
  let [page, patch, newer, wasAtRest, lastSeen] = [];
  const [talk, result, diff, size] = [h("div.stack.tight"), h("div.stack.tight", { role: "status" }), h("div.diff"), h("span.note")];
  const errand = (kind) => async () => ((await act("begin_errand", { name, digest: patch.digest, kind })) ? refresh() : patches.now());
  async function discard() {
    const { digest } = patch;
    const question = `End ${name}, and remove its worktree and its branch${page.task ? ` with task ${page.task.id}` : ""}? A git ref keeps what is not merged.`;
    if ((await agreed(question, "Discard it")) && (await act("discard", { name, digest }, (lines) => showWhole(`${name} is discarded`, lines)))) location.hash = "#/";
    else patches.now();
  }
  const buttons = {
    merge: action("button.primary", "Merge", errand("merge")),
    check: action("button", "Check", errand("check")),
    send: action("button", "Send the failure back", errand("send")),
    discard: action("button.danger", "Discard", discard),
  };
  const isIdleTask = () => page.task && !["working", "checking"].includes(page.task.state);
  const sendBack = form(
    "form.inline",
    ({ text }) => (isIdleTask() ? act("retry_task", { id: page.task.id, text }) : act("steer", { who: name, text })),
    draftBox("text", "What it should change"),
    submit("button", "Send back"),
  );
  const showNewer = h("p.banner", { hidden: true }, h("span", "Its work has changed since this diff was shown."), h("button", { onclick: () => show(newer) }, "Show the new diff"));
  const [drawTalk, drawResult, drawSize] = [redrawn(talk, words), redrawn(result, output), redrawn(size, String)];
  const isAtWork = () => ["working", "waiting"].includes(page.agent.state);

  function show(latest) {
    if (latest.digest !== patch?.digest) {
      const cut = latest.is_cut && h("p.problem", "This diff is cut at 5 MB. For all of it: ", h("code", `hivewire diff ${name}`));
      replace(diff, cut, files(latest.text));
      Object.values(buttons).forEach(unsettle);
    }
    [patch, wasAtRest, showNewer.hidden] = [latest, !isAtWork(), true];
    drawControls();
  }
  // One that may have been read, and could be merged, is not swapped unasked.
  const patches = query("patch", () => ({ name }), (latest) => {
    newer = latest;
    if (wasAtRest && patch.can_merge && latest.digest !== patch.digest) showNewer.hidden = false;
    else show(latest);
  });

  function drawControls() {
    const isInHand = isAtWork() || page.errand?.status === null || (page.task && !isIdleTask());
    const isReady = Boolean(patch && page.target) && !isInHand;
    buttons.merge.hidden = buttons.check.hidden = !(isReady && patch.can_merge);
    const hasFailed = page.errand ? page.errand.status && page.errand.kind !== "send" : page.check?.passed === false;
    buttons.send.hidden = buttons.merge.hidden || !hasFailed || Boolean(page.task);
    buttons.discard.hidden = !isReady;
    sendBack.hidden = isInHand;
    drawSize([patch?.size_text, page.target && `for ${page.target}`].filter(Boolean).join(" · "));
  }

  const change = h("section.panel", { hidden: true }, h("div.spread", h("h2", "Change"), size), h("div.controls", Object.values(buttons)), result, showNewer, patches.problem, diff);
  return {
    nodes: [section("Work", talk, sendBack), change],
    close: patches.close,
    update(latest) {
      const { agent, asked, asked_last, answer, error, task, check, errand: last } = (page = latest);
      drawTalk({ asked, asked_last, answer, error, task: task && { id: task.id, state: task.state, reason: task.reason }, isAtWork: isAtWork() });
      drawResult({ check, errand: last });
      drawControls();
      change.hidden = !page.has_diff;
      if (page.has_diff && lastSeen !== (lastSeen = `${agent.change_text} ${agent.state} ${agent.since} ${last?.time} ${last?.status}`)) patches.soon();
    },
  };
}
