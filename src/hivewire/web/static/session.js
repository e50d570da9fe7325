// The page's token. No cookie: other servers on this host would be sent it too.

const KEY = "hivewire-token";
const ANSWER_MS = 400;
const tabs = new BroadcastChannel(KEY); // only this origin's pages hear it, port included

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
export const isDevice = () => Boolean(localStorage.getItem(KEY)) || location.protocol === "https:";

export function keep({ token: granted, lasting }) {
  sessionStorage.removeItem(KEY);
  (lasting ? localStorage : sessionStorage).setItem(KEY, granted);
}

let isSignedIn = false;
export const noteSignedIn = (isSo) => (isSignedIn = isSo);
tabs.addEventListener("message", ({ data }) => data === "wanted" && isSignedIn && tabs.postMessage({ token: token() }));

// Resolves to whether another tab has lent a token that this one had not tried.
export function borrow(patience = ANSWER_MS) {
  return new Promise((done) => {
    const listening = { signal: AbortSignal.timeout(patience) };
    listening.signal.onabort = () => done(false);
    tabs.addEventListener("message", ({ data }) => data.token && data.token !== token() && done(true, keep(data)), listening);
    tabs.postMessage("wanted");
  });
}
