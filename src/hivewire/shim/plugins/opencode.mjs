// The OpenCode plugin. It decides nothing: see engines/opencode.py.
import { ask, onInterrupt, tell, tellCost } from "./ask.mjs";

export const Hivewire = async ({ client }) => {
  const sessions = new Map(); // what later events of a session do not repeat
  const refused = new Set(); // our own denials also come back as failed calls
  const of = (id) => sessions.get(id) ?? sessions.set(id, { sessionID: id }).get(id);
  const halting = new Set(); // aborted before their next request: at once would lose the usage

  let servers = []; // their tools are named SERVER_TOOL, and either part may hold `_`
  const serverOf = (tool) => servers.find((name) => tool.startsWith(`${name}_`));

  const unanswered = new Set(); // an abort before the first request ends a turn with no error

  const onPart = (part) => {
    if (["step-start", "step-finish", "tool"].includes(part.type)) unanswered.delete(part.sessionID);
    if (part.type === "step-finish") tellCost({ ...of(part.sessionID), ...part });
    if (part.type === "tool" && part.state.status === "error" && !refused.delete(part.callID)) {
      const { input: args, error: output } = part.state;
      tell("tool.error", { sessionID: part.sessionID, tool: part.tool, args, output });
    }
  };

  const abort = (id) => client.session.abort({ path: { id } }).catch(() => {});
  onInterrupt(() => [...sessions.keys()].forEach(abort));

  tell("init", {});
  return {
    config: async ({ mcp }) => {
      servers = Object.keys(mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
      servers.sort((one, other) => other.length - one.length);
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      delete of(sessionID).error;
      halting.delete(sessionID);
      unanswered.add(sessionID);
      const prompt = parts.find((part) => part.type === "text" && !part.synthetic)?.text;
      const { stop, context } = await ask("chat.message", { sessionID, prompt });
      if (stop) throw new Error(stop);
      if (!context) return;
      const id = `${parts.at(-1).id}h`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
    },

    "chat.params": async ({ sessionID, agent, model }) => {
      if (agent === "title") return;
      Object.assign(of(sessionID), { model: model.id, provider: model.providerID, window: model.limit?.context });
      if (!halting.delete(sessionID)) return;
      abort(sessionID);
      throw new Error("Stopped by hivewire.");
    },

    "tool.execute.before": async (call, { args }) => {
      const { deny, stop } = await ask("tool.execute.before", { ...call, args, server: serverOf(call.tool) });
      if (deny) refused.add(call.callID);
      if (stop) halting.add(call.sessionID);
      if (deny) throw new Error(deny);
    },

    "tool.execute.after": async (call, result) => {
      const output = result?.output ?? result?.content; // an MCP tool has content
      const { stop, context } = await ask("tool.execute.after", { ...call, output });
      if (context && Array.isArray(output)) output.push({ type: "text", text: context });
      else if (context && result) result.output = `${output}\n\n${context}`;
      if (stop) halting.add(call.sessionID);
    },

    event: async ({ event: { type, properties } }) => {
      const { sessionID } = properties;
      if (type === "message.part.updated") onPart(properties.part);
      if (type === "session.error") of(sessionID).error = properties.error;
      if (properties.reply === "reject") of(sessionID).error = { name: "rejected" };
      if (type === "session.idle" && unanswered.delete(sessionID)) {
        of(sessionID).error ??= { name: "MessageAbortedError" };
      }
      if (type === "session.idle") tell(type, of(sessionID));
      if (type === "permission.asked" || type === "question.asked") tell(type, properties);
      if (type === "permission.replied") tell(type, { sessionID });
    },
  };
};
