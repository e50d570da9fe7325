import { h } from "./dom.js";

const KINDS = { "+": ".added", "-": ".removed", "@": ".hunk" };
const BLOCK_LINES = 100; // the browser lays a block out only once it is near the window

export const diffLines = (lines) => lines.map((line) => h(`span.line${KINDS[line[0]] ?? ""}`, line.replace(/\r$/, "")));

function file(text) {
  const [title, ...lines] = text.replace(/\n$/, "").split("\n");
  const start = lines.findIndex((line) => line.startsWith("@@"));
  const [facts, body] = start < 0 ? [lines, []] : [lines.slice(0, start), lines.slice(start)];
  const name = title.match(/^diff --git a\/(.*) b\/\1$/)?.[1] ?? title.replace(/^diff --git a\/(.*) b\/(.*)$/, "$1 → $2");
  const count = (sign) => `${sign}${body.filter((line) => line[0] === sign).length.toLocaleString()}`;
  const shown = [...facts.filter((line) => !/^(index|---|\+\+\+) /.test(line)), ...body];
  const blocks = Array.from({ length: Math.ceil(shown.length / BLOCK_LINES) }, (_, at) => shown.slice(at * BLOCK_LINES, (at + 1) * BLOCK_LINES));
  const block = (part) => h("span.block", { style: { "--lines": part.length } }, diffLines(part));
  const summary = h("summary", h("code", name), " ", h("span.added", count("+")), " ", h("span.removed", count("-")));
  return h("details.file", { open: true }, summary, h("pre", blocks.map(block)));
}

export const files = (patch) => patch.split(/(?<=\n)(?=diff --git )/).filter(Boolean).map(file);
