// The pi extension. It decides nothing: see engines/pi.py.
import { ask } from "./ask.mjs";

export default function hivewire(pi) {
  const send = (name, fields, ctx, signal) => {
    const known = { sessionId: ctx.sessionManager.getSessionId(), window: ctx.model?.contextWindow };
    return ask(name, { model: ctx.model?.id, ...known, ...fields }, signal);
  };
  const say = (content, deliverAs) =>
    pi.sendMessage({ customType: "hivewire", content, display: true }, { deliverAs });
  const halt = (reason, ctx) => {
    ctx.ui.notify(reason, "warning");
    ctx.abort();
  };

  pi.on("session_start", async (_, ctx) => void (await send("session_start", {}, ctx)));

  pi.on("input", async (_, ctx) => {
    const { stop, context } = await send("input", {}, ctx);
    if (context) say(context, ctx.isIdle() ? "nextTurn" : "steer");
    if (!stop) return undefined;
    if (ctx.hasUI) ctx.ui.notify(stop, "warning");
    else console.error(stop);
    return { action: "handled" };
  });

  pi.on("tool_call", async (event, ctx) => {
    const { deny, stop } = await send("tool_call", event, ctx, ctx.signal);
    if (stop) halt(stop, ctx);
    return deny ? { block: true, reason: deny } : undefined;
  });

  pi.on("tool_result", async ({ toolName, input, content, isError }, ctx) => {
    const { stop } = await send("tool_result", { toolName, input, content, isError }, ctx);
    if (stop) halt(stop, ctx);
  });

  pi.on("message_end", async ({ message: { usage, model, responseId, timestamp } }, ctx) => {
    if (usage?.totalTokens) await send("CostSample", { usage, model, responseId, timestamp }, ctx);
  });

  pi.on("turn_end", async ({ message }, ctx) => {
    if (["aborted", "error"].includes(message.stopReason)) return;
    const { stop, context } = await send("turn_end", {}, ctx);
    if (stop) ctx.abort();
    if (context) say(context, "steer");
  });

  pi.on("agent_end", async ({ messages }, ctx) => {
    await send("agent_end", { stopReason: messages.at(-1)?.stopReason }, ctx);
  });
}
