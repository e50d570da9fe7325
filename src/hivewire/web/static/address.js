// The address names the view and keeps its choices, so that they survive a reload: #/view/name?a=b
import { chooser } from "./controls.js";
import { h } from "./dom.js";

export function place() {
  const [, view = "", name = ""] = location.hash.split("?")[0].split("/");
  return [view, new URLSearchParams(`name=${name}`).get("name")]; // which reads a stray % as text
}

const choices = () => new URLSearchParams(location.hash.split("?")[1]);
export const chosen = (name, otherwise = "") => choices().get(name) ?? otherwise;

export function choose(name, value) {
  const all = choices();
  value ? all.set(name, value) : all.delete(name);
  history.replaceState(null, "", `${location.hash.split("?")[0] || "#/"}${all.size ? `?${all}` : ""}`);
}

// A row of buttons of which one is pressed: {title: value}.
export function choice(name, label, options, first, onchange) {
  const button = ([title, value]) => h("button", { type: "button", value, onclick: () => onchange(choose(name, value), update()) }, title);
  const node = h("div.choice", { role: "group", "aria-label": label }, Object.entries(options).map(button));
  function update() {
    for (const each of node.children) each.ariaPressed = each.value === chosen(name, first);
  }
  update();
  return { node, update };
}

export function toggle(name, label, onchange) {
  const box = h("input", { type: "checkbox", checked: Boolean(chosen(name)), onchange: () => onchange(choose(name, box.checked && "1")) });
  return h("label.toggle", box, label);
}

export function projectFilter(onchange) {
  const { node, update } = chooser({ "aria-label": "Project", onchange: () => onchange(choose("project", node.value)) });
  const options = (projects) => [["", "All projects"], ...projects.toSorted((a, b) => a.name.localeCompare(b.name)).map(({ root, name }) => [root, name])];
  let isSet = false;
  return {
    node,
    update({ projects }) {
      const root = chosen("project");
      update(options(root && !projects.some((each) => each.root === root) ? [...projects, { root, name: root }] : projects));
      if (!isSet) node.value = root;
      isSet = true;
    },
  };
}
