// What an action has done, in a few lines, with a way to all of them.
import { h, replace } from "./dom.js";

const [SHOWN_LINES, SHOWN_CHARACTERS] = [3, 240];
let timer;

export function showWhole(title, lines) {
  const close = h("button", { onclick: () => dialog.close() }, "Close");
  const text = h("pre", { tabindex: 0, role: "group", "aria-label": title }, lines.join("\n"));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, h("div.stack", h("div.spread", h("h2", title), close), text));
  document.body.append(dialog);
  dialog.showModal();
}

export function toast(lines, failed) {
  const node = document.getElementById("toast");
  const isReservation = (line) => line.startsWith("but ");
  const ordered = [lines[0], ...lines.slice(1).toSorted((a, b) => isReservation(b) - isReservation(a))];
  const shown = ordered.slice(0, SHOWN_LINES).join("\n").slice(0, SHOWN_CHARACTERS);
  const isCut = shown.length < lines.join("\n").length;
  const rest = h("button", { onclick: () => showWhole(failed ? "Not done" : "Done", lines) }, lines.length > 1 ? `Show all ${lines.length} lines` : "Show all");
  replace(node, shown, isCut && ["… ", rest]);
  node.className = failed ? "shown failed" : "shown";
  clearTimeout(timer);
  timer = setTimeout(() => (node.className = ""), failed || isCut ? 10000 : 4000);
}
