// The pi extension. It decides nothing: see engines/pi.py.
import { ask, onInterrupt, tell, tellCost } from "./ask.mjs";

export default function hivewire(pi) {
  const about = (ctx, fields) => ({
    sessionId: ctx.sessionManager.getSessionId(),
    transcript: ctx.sessionManager.getSessionFile(),
    model: ctx.model?.id,
    window: ctx.model?.contextWindow,
    ...fields,
  });
  const say = (content, deliverAs) =>
    pi.sendMessage({ customType: "hivewire", content, display: true }, { deliverAs });
  const halt = (reason, ctx) => {
    ctx.ui.notify(reason, "warning");
    ctx.abort();
  };

  const { HIVE_TOOLS_URL: url, HIVE_TOOLS_TOKEN: token } = process.env;
  const headers = { Authorization: `Bearer ${token}` };
  if (url) pi.registerMcpServer?.("hivewire", { url, headers, exposure: "direct" });

  let turn;
  pi.on("agent_start", (_, ctx) => void (turn = ctx));
  onInterrupt(() => turn?.abort());

  pi.on("session_start", (_, ctx) => void tell("session_start", about(ctx)));

  pi.on("input", async ({ text }, ctx) => {
    const { stop, context } = await ask("input", about(ctx, { prompt: text }));
    if (context) say(context, ctx.isIdle() ? "nextTurn" : "steer");
    if (!stop) return undefined;
    if (ctx.hasUI) ctx.ui.notify(stop, "warning");
    else console.error(stop);
    return { action: "handled" };
  });

  pi.on("tool_call", async (event, ctx) => {
    const { deny, stop } = await ask("tool_call", about(ctx, event), ctx.signal);
    if (stop) halt(stop, ctx);
    return deny ? { block: true, reason: deny } : undefined;
  });

  pi.on("tool_result", async ({ toolName, toolCallId, input, content, isError }, ctx) => {
    const result = about(ctx, { toolName, toolCallId, input, content, isError });
    const { stop, context } = await ask("tool_result", result);
    if (stop) halt(stop, ctx);
    return context ? { content: [...content, { type: "text", text: context }] } : undefined;
  });

  pi.on("message_end", ({ message: { usage, model, provider, responseId, timestamp } }, ctx) => {
    if (!usage?.totalTokens) return;
    tellCost(about(ctx, { usage, model: model ?? ctx.model?.id, provider, responseId, timestamp }));
  });

  // Compactions, summaries and cache warming are entries of the session, and not messages.
  let entriesSeen;
  const reportEntries = (_, ctx) => {
    const entries = ctx.sessionManager.getEntries();
    for (const { id: entry, usage, model, provider, timestamp } of entries.slice(entriesSeen)) {
      if (!usage?.totalTokens) continue;
      tellCost(about(ctx, { entry, usage, model: model ?? ctx.model?.id, provider, timestamp }));
    }
    entriesSeen = entries.length;
  };
  pi.on("session_start", (_, ctx) => void (entriesSeen = ctx.sessionManager.getEntries().length));
  for (const event of ["session_compact", "session_tree", "turn_end", "session_shutdown"]) {
    pi.on(event, reportEntries);
  }

  pi.on("turn_end", ({ message }, ctx) => {
    if (message.stopReason !== "stop") return;
    const { context } = tell("turn_end", about(ctx));
    if (context) say(context, "followUp");
  });

  // After a run pi may still retry or compact. Versions without agent_settled are only idle then.
  let ended;
  const settle = () => {
    if (!ended) return;
    clearInterval(ended.timer);
    tell("agent_end", ended.facts);
    ended = turn = undefined;
  };
  pi.on("agent_end", ({ messages }, ctx) => {
    clearInterval(ended?.timer);
    const timer = setInterval(() => ctx.isIdle() && settle(), 100).unref();
    const { role, content, stopReason, errorMessage } = messages.at(-1) ?? {};
    const answer = role === "assistant" ? content : undefined;
    ended = { timer, facts: about(ctx, { answer, stopReason, errorMessage }) };
  });
  pi.on("agent_settled", ({ aborted }) => {
    if (ended && aborted) ended.facts.stopReason = "aborted";
    settle();
  });
  pi.on("session_shutdown", settle);
}
