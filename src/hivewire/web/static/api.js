// The only way to the daemon.
import { keep, token } from "./session.js";
import { toast } from "./toast.js";

const SILENCE_MS = 8000; // the stream sends a line every 3 s at least
const PATIENCE_MS = 40000;
const STREAMS = 2; // for all tabs together: a browser has six connections to a server

export class SignedOut extends Error {}
export class Unanswered extends Error {}

async function request(path, body, signal, more = {}) {
  const headers = { Authorization: `Bearer ${token()}`, "Content-Type": "application/json", ...more };
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { headers, signal, ...post }).catch(() => null);
  if (!response || response.status > 501) throw new Unanswered("hivewire does not answer.");
  if (response.status === 401) throw new SignedOut("you are signed out.");
  if (!response.ok) throw new Error(response.status === 413 ? "that is too long." : `hivewire has refused that (${response.status}).`);
  return response;
}

export const signIn = async (code) => keep(await (await request("sign-in", { code })).json());

export async function call(op, args = {}, headers = {}) {
  const response = await request(`op/${op}`, args, AbortSignal.timeout(PATIENCE_MS), headers);
  const { result, error } = await response.json().catch(() => Promise.reject(new Unanswered("hivewire does not answer.")));
  if (error) throw new Error(error);
  return result;
}

const unanswered = new Map(); // the keys of actions that may have happened

// Runs a control and shows its real effect. Resolves to whether it worked.
export async function act(op, args, show = toast) {
  const what = JSON.stringify([op, args]);
  const key = unanswered.get(what) ?? crypto.randomUUID();
  unanswered.delete(what);
  try {
    const lines = await call(op, args, { "Idempotency-Key": key });
    if (lines?.length) show(lines);
    return true;
  } catch (error) {
    const isUnsure = error instanceof Unanswered;
    if (isUnsure) setTimeout(() => unanswered.delete(what), PATIENCE_MS, unanswered.set(what, key));
    toast([isUnsure ? "hivewire does not answer, so that may not have been done. If it is down: hivewire up" : `Not done: ${error.message}`], true);
    return false;
  }
}

async function read(query, take, watchdog = new AbortController()) {
  let timer = setTimeout(() => watchdog.abort(), SILENCE_MS);
  try {
    const response = await request(`stream?${query}`, undefined, watchdog.signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", part; !(part = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = setTimeout(() => watchdog.abort(), SILENCE_MS);
      const lines = (rest + part.value).split("\n");
      rest = lines.pop();
      for (const line of lines) take(JSON.parse(line));
      if (document.hidden && lines.length) return; // a tab that is looked at needs it more
    }
    if (!query.includes("once")) throw new Unanswered();
  } finally {
    clearTimeout(timer);
    watchdog.abort();
  }
}

// Hands each change to `take`. A tab that is hidden, or gets no stream, takes one look instead.
export async function listen(after, take) {
  const query = `after=${after ?? ""}`;
  for (let slot = 0; slot < STREAMS && !document.hidden; slot++) {
    const stream = (lock) => lock && read(query, take).then(() => true);
    if (await navigator.locks.request(`stream ${slot}`, { ifAvailable: true }, stream)) return;
  }
  await read(`${query}&once`, take);
}
