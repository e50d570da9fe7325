// The task queue: the board, a box to add to it, and the report.
import { choose, chosen, projectFilter } from "./address.js";
import { act, call } from "./api.js";
import { action, agreed, chooser, draftBox, form, submit, textBox } from "./controls.js";
import { agentLink, block, h, keyed, note, redrawn } from "./dom.js";
import { pager, query } from "./query.js";
import { showWhole, toast } from "./toast.js";

const OVER = ["merged", "dropped"];
const COLUMNS = { Blocked: ["blocked"], "In review": ["review"], Working: ["working", "checking"], Ready: ["ready"], "Merged or dropped": OVER };

function task({ id, state, title }, refresh) {
  const [body, label] = [h("div"), (verb) => ({ "aria-label": `${verb} task ${id}` })];
  const change = async (...what) => [await act(...what), refresh()][0];
  const showAll = () => call("task_in_words", { id }).then((lines) => showWhole(`Task ${id}`, lines), (error) => toast([error.message], true));
  async function drop() {
    const tell = (lines) => (lines.join().includes("git -C") ? showWhole(`Task ${id} is dropped`, lines) : toast(lines));
    if (await agreed(`Give up task ${id}, "${title}"? A git ref keeps any work.`, "Drop it")) await change("drop_tasks", { ids: [id], state }, tell);
  }
  const answer = textBox("text", `Answer for task ${id}`, { required: false, placeholder: "An answer" });
  const retry = form("form.inline", ({ text }) => change("retry_task", { id, text: text || null }), answer, submit("button.primary", "Retry", label("Retry")));
  const isOver = OVER.includes(state);
  const controls = h("div.controls", h("button", { onclick: showAll, ...label("Details of") }, "Details"), !isOver && action("button", "Drop", drop, label("Drop")));
  const update = redrawn(body, ({ project, facts, reason, doing, agent_id: who }) => [
    h("h3", `${id}. ${title}`),
    note([project, (isOver || state === "checking") && state, facts].filter(Boolean).join(" · ")),
    (reason || doing) && h("p.reason", reason ?? doing),
    who && !isOver && h("p", agentLink(who, state === "review" ? "Read the diff, and merge" : who)),
  ]);
  return { node: h("article.panel.task", { "data-task": id }, body, state === "blocked" && retry, controls), update };
}

function column([title, states], refresh) {
  const [heading, cards] = [h("h2"), h("div.stack.tight")];
  const [drawHeading, draw] = [redrawn(heading, (count) => [title, " ", h("span.note", count.toLocaleString())]), keyed(cards, (each) => `${each.id} ${each.state}`, (each) => task(each, refresh))];
  const node = h("section.stack.tight", heading, cards);
  return {
    node,
    update({ tasks, counts }) {
      const own = tasks.filter((each) => states.includes(each.state));
      drawHeading(states.reduce((sum, state) => sum + counts[state], 0));
      node.classList.toggle("empty", !own.length);
      draw(states === OVER ? own.toSorted((a, b) => b.updated - a.updated) : own);
    },
  };
}

export function tasksView() {
  const refresh = () => board.now();
  const [columns, more, filter] = [Object.entries(COLUMNS).map((each) => column(each, refresh)), pager(30, "tasks", refresh), projectFilter(refresh)];
  const [report, hint] = [block("The report", "", ".report"), note("No run is going on. To start one, in the repository: ", h("code", "hivewire work CMD"))];
  const gist = h("summary");
  const [drawGist, drawReport] = [redrawn(gist, (line) => [h("b", "Report"), " ", line]), redrawn(report, (lines) => lines.join("\n"))];
  const folded = h("details.panel", { open: Boolean(chosen("report")), ontoggle: () => folded.isConnected && choose("report", folded.open && "1") }, gist, report);
  const board = query("task_board", () => ({ project: chosen("project") || null, most: more.most }), (found) => {
    for (const each of columns) each.update(found);
    more.update(found.tasks.length, Object.values(found.counts).reduce((sum, count) => sum + count));
    hint.hidden = found.is_running || !found.counts.ready;
    drawGist(found.report[0]);
    drawReport(found.report);
  });
  const target = chooser({ name: "project", required: true, "aria-label": "Project of the task" });
  const added = ([{ id, project }]) => toast([`Task ${id} is added to ${project}.`]);
  const add = form(
    "form.stack.tight",
    async ({ project, text, after }) => [await act("add_tasks", { project, texts: [text], after: after.split(/[\s,]+/).filter(Boolean) }, added), refresh()][0],
    draftBox("text", "A new task", { rows: 2, placeholder: "A new task. Its first line is its title" }, "textarea"),
    h("div.inline", target.node, textBox("after", "After task", { required: false, placeholder: "After task" }), submit("button.primary", "Add task")),
  );
  const noProject = note("No repository is known yet. Add the first task from inside one: ", h("code", "hivewire task add TEXT"));
  hint.hidden = true;
  const parts = [h("div.panel", add, noProject), board.problem, folded, hint, h("div.board", columns.map((each) => each.node)), more.node];
  return {
    node: h("div", h("div.spread.heading", h("h1", "Tasks"), filter.node), h("div.stack", parts)),
    close: board.close,
    update(floor) {
      const options = floor.projects.map(({ root, name }) => [root, name]).sort(([a], [b]) => (b === chosen("project")) - (a === chosen("project")));
      target.update(options.length > 1 && !chosen("project") ? [["", "Choose a project"], ...options] : options);
      add.hidden = !(noProject.hidden = options.length > 0);
      filter.update(floor);
      board.soon();
    },
  };
}
