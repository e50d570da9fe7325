// Every control that changes the hive is made here. It acts once, and not on a click that was
// meant for whatever was in its place a moment ago.
import { h } from "./dom.js";
import { toast } from "./toast.js";

const SETTLE_MS = 600;
const places = new WeakMap(); // by control: where it is, and when it came and last moved
let [lastScroll, lastHeight, timer] = [scrollY, 0, null];

addEventListener("scroll", () => (lastScroll = scrollY));

function measure() {
  const now = performance.now();
  const boxes = [...document.querySelectorAll("button.acts")].map((control) => [control, control.getBoundingClientRect()]);
  // The browser scrolls by itself to keep things in place, and when the end of the page goes.
  const [shift, { scrollHeight }] = [scrollY - lastScroll, document.documentElement];
  const isForced = scrollHeight < lastHeight && scrollY + innerHeight >= scrollHeight - 1;
  [lastScroll, lastHeight] = [scrollY, scrollHeight];
  clearTimeout(timer);
  let isAnyUnsettled = false;
  for (const [control, { left, top, width, height }] of boxes) {
    const [x, y, was] = [left + width / 2, top + lastScroll + height / 2, places.get(control)];
    if (was && (isForced || Math.abs(y - was.y - shift) < Math.abs(y - was.y))) was.y += shift;
    if (!width) places.delete(control);
    else if (!was) places.set(control, { x, y, came: now, moved: now });
    else if (Math.abs(x - was.x) > width / 3 || Math.abs(y - was.y) > height / 3) Object.assign(was, { x, y, moved: now });
    const isUnsettled = now - places.get(control)?.moved < SETTLE_MS;
    const disabled = isUnsettled || control.ariaBusy ? "true" : null;
    if (control.ariaDisabled !== disabled) control.ariaDisabled = disabled;
    isAnyUnsettled ||= isUnsettled;
  }
  if (isAnyUnsettled) timer = setTimeout(measure, SETTLE_MS / 6);
}
new MutationObserver(measure).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "open", "class"] });

// For a control that stays where it is, but now stands for something else.
export function unsettle(control) {
  if (places.delete(control)) control.classList.add("acts"); // which the observer takes for a change
}

function guard(event) {
  const control = event.target.closest?.("button.acts");
  if (!control) return;
  measure();
  const { came, moved } = places.get(control) ?? {};
  // A key goes to the control that has the focus, wherever that is. Enter in a field is its form's.
  const since = event.detail ? moved : document.activeElement === control ? came : undefined;
  const isTooSoon = performance.now() - since < SETTLE_MS;
  if (event.detail <= 1 && !isTooSoon && !control.ariaBusy) return;
  event.preventDefault();
  event.stopPropagation();
  if (event.detail <= 1 && !control.ariaBusy) toast(["That had only just changed, so nothing was done. Look, and press it again."], true);
}
addEventListener("click", guard, true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && !event.target.matches("textarea") && event.preventDefault(), true);

async function once(controls, run) {
  for (const control of controls) control.ariaBusy = "true";
  measure();
  try {
    return await run();
  } finally {
    for (const control of controls) control.ariaBusy = null;
    measure();
  }
}

// action("button.primary", "Halt", run, {"aria-label": …})
export function action(selector, text, run, attributes = {}) {
  const control = h(`${selector}.acts`, { type: "button", onclick: () => once([control], run), ...attributes }, text);
  return control;
}

export const submit = (selector, text, attributes = {}) => h(`${selector}.acts`, attributes, text);

function clear(box) {
  box.value = "";
  box.dispatchEvent(new Event("input"));
}

// If `send` succeeds, the texts that it got are cleared. Whom the form is for stays as it is.
export function form(selector, send, ...parts) {
  async function onsubmit(event) {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(node, event.submitter));
    if (!(await once(node.querySelectorAll("button.acts"), () => send(fields)))) return;
    for (const box of node.querySelectorAll("input, textarea")) if (box.value === fields[box.name]) clear(box);
  }
  const node = h(selector, { onsubmit }, ...parts);
  return node;
}

export const textBox = (name, label, attributes = {}, tag = "input") =>
  h(tag, { name, required: true, autocomplete: "off", placeholder: label, "aria-label": label, ...attributes });

const drafts = new Map();

// A box whose text is still there when you come back to its view.
export function draftBox(name, label, attributes, tag) {
  const [box, key] = [textBox(name, label, attributes, tag), `${location.hash.split("?")[0]} ${label}`];
  box.value = drafts.get(key) ?? "";
  box.addEventListener("input", () => drafts.set(key, box.value));
  return box;
}

// A list whose choice outlasts any change of its options: [[value, text]].
export function chooser(attributes) {
  const node = h("select", attributes);
  let last;
  function update(options) {
    const chosen = node.selectedOptions[0];
    if (chosen && !options.some(([value]) => value === chosen.value)) options = [...options, [chosen.value, chosen.text]];
    if (last === (last = JSON.stringify(options))) return;
    const known = new Map([...node.options].map((option) => [option.value, option]));
    node.replaceChildren(...options.map(([value, text]) => known.get(value) ?? h("option", { value }, text)));
    node.value = chosen ? chosen.value : options[0]?.[0];
  }
  return { node, update };
}

// Resolves to whether the reader has agreed.
export function agreed(question, verb) {
  const yes = action("button.danger", verb, () => dialog.close("yes"));
  const no = h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel");
  const dialog = h("dialog", { "aria-label": verb }, h("div.stack", h("p", question), h("div.controls", no, yes)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((answer) => dialog.addEventListener("close", () => answer(dialog.returnValue === "yes", dialog.remove())));
}
