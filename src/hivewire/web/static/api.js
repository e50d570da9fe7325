// The only way to the daemon. No cookie: other servers on this host would be sent it too.

const KEY = "hivewire-token";
const SILENCE_MS = 8000; // the stream sends a line every 3 s at least

export class SignedOut extends Error {}

const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
export const hasToken = () => Boolean(token());

async function request(path, body, signal) {
  const headers = { Authorization: `Bearer ${token()}`, "Content-Type": "application/json" };
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { headers, signal, ...post });
  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Error(`the daemon answered ${response.status}`);
  return response;
}

export async function signIn(code) {
  const granted = await (await request("sign-in", { code })).json();
  sessionStorage.removeItem(KEY);
  (granted.lasting ? localStorage : sessionStorage).setItem(KEY, granted.token);
}

export async function call(op, args = {}) {
  const { result, error } = await (await request(`op/${op}`, args)).json();
  if (error) throw new Error(error);
  return result;
}

let toastTimer;
function toast(text, failed) {
  const node = document.getElementById("toast");
  node.textContent = text;
  node.className = failed ? "shown failed" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.className = ""), failed ? 9000 : 4000);
}

// Runs a control and shows its real effect. Resolves to whether it worked.
export async function act(op, args) {
  try {
    const lines = await call(op, args);
    if (lines?.length) toast(lines.join("\n"));
    return true;
  } catch (error) {
    toast(`Not done: ${error.message || "signed out"}`, true);
    return false;
  }
}

// Hands each line of the stream to `take`, until the connection ends.
export async function listen(after, take) {
  const watchdog = new AbortController();
  let timer = setTimeout(() => watchdog.abort(), SILENCE_MS);
  try {
    const response = await request(`stream?after=${after ?? ""}`, undefined, watchdog.signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", read; !(read = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = setTimeout(() => watchdog.abort(), SILENCE_MS);
      const lines = (rest + read.value).split("\n");
      rest = lines.pop();
      for (const line of lines) take(JSON.parse(line));
    }
  } finally {
    clearTimeout(timer);
    watchdog.abort();
  }
}
