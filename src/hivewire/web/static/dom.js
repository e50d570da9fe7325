// Building the page. Strings only ever become text nodes, so agent text cannot be markup.

const SVG = "http://www.w3.org/2000/svg";
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

function fill(node, classes, parts) {
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const part of parts.flat(3)) {
    if (part === null || part === undefined || part === false) continue;
    if (part instanceof Node) node.append(part);
    else if (typeof part !== "object") node.append(String(part).replaceAll("\r\n", "\n").replace(UNPRINTABLE, "\ufffd"));
    else
      for (const [name, value] of Object.entries(part)) {
        if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
        else if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
        else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
      }
  }
  return node;
}

// h("p.note", {title: "…"}, "text", child)
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(SVG, tag), classes, parts);
}

export function replace(parent, ...parts) {
  parent.replaceChildren();
  return fill(parent, [], parts);
}

// Redraws only when the data differs, so that selections and focus last.
export function redrawn(parent, draw) {
  let last;
  return (data) => {
    const now = JSON.stringify(data);
    if (now !== last) replace(parent, draw(data));
    last = now;
  };
}

// Keeps one node per key. `create` returns {node, update}; nodes move only if they must.
export function keyed(parent, key, create) {
  const known = new Map();
  return (items) => {
    const focused = document.activeElement;
    const wanted = new Set(items.map(key));
    for (const [name, { node }] of known) {
      if (wanted.has(name)) continue;
      node.remove();
      known.delete(name);
    }
    items.forEach((item, index) => {
      if (!known.has(key(item))) known.set(key(item), create(item));
      const entry = known.get(key(item));
      if (entry.item !== item) entry.update?.(item);
      entry.item = item;
      if (parent.children[index] !== entry.node) parent.insertBefore(entry.node, parent.children[index] ?? null);
    });
    if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
  };
}

export const section = (title, ...parts) => h("section.panel", h("h2", title), ...parts);
export const block = (label, text, kind = "") => h(`pre${kind}`, { tabindex: 0, role: "group", "aria-label": label }, text);
export const figure = (title, value, hint) => h("div.panel.stat", h("span.label", title), h("b", value), h("span.note", hint));
export const note = (...parts) => h("p.note", ...parts);
export const agentLink = (name, text = name) => h("a", { href: `#/agent/${encodeURIComponent(name)}` }, text);

export function table(titles, rows) {
  const head = h("tr", titles.map((title) => h("th", { scope: "col" }, title)));
  return h("table", h("thead", head), h("tbody", rows.map(tableRow)));
}

export const tableRow = (cells) => h("tr", cells.map((cell) => h("td", cell)));

export function meter(share, label) {
  const width = `${Math.min(share ?? 0, 1) * 100}%`;
  const level = share >= 1 ? ".full" : share >= 0.8 ? ".high" : "";
  return h(`div.meter${level}`, { role: "img", "aria-label": label }, h("i", { style: { width } }));
}
