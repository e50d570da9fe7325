// One agent at a glance, with its controls.
import { act } from "./api.js";
import { avatar } from "./avatar.js";
import { action, form, submit, textBox, unsettle } from "./controls.js";
import { agentLink, h, meter, redrawn } from "./dom.js";
import { ticking } from "./format.js";

function gauges({ context: { used, size }, context_text: context, cost_text: cost, usd, usd_cap: cap, subscription }) {
  const gauge = (title, text, bar) => h("div", h("span.label", title), h("span.figure", text), bar);
  return [
    gauge("Context", context, meter(used != null && size ? used / size : null, `context ${context}`)),
    gauge(subscription ? "API-equivalent" : "Cost", cost, cap != null && meter(cap ? usd / cap : 1, `cost ${cost}`)),
  ];
}

export function card(first) {
  const who = first.agent_id;
  const face = avatar(who);
  const parts = { place: h("p.place"), status: h("p.status"), doing: h("p.doing"), gauges: h("div.gauges") };
  const button = (text, run, kind = "") => action(`button${kind}`, text, run, { "aria-label": `${text} ${who}` });
  const input = textBox("text", `Text for ${who}`, { placeholder: "Tell it something" });
  const toggleSteer = (open) => {
    steerForm.hidden = !open;
    (open ? input : buttons.steer).focus();
    return true;
  };
  const steerForm = form(
    "form.inline",
    async ({ text }) => (await act("steer", { who, text })) && toggleSteer(false),
    { hidden: true, onkeydown: (event) => event.key === "Escape" && toggleSteer(false) },
    input,
    submit("button.primary", "Send"),
  );
  const buttons = {
    resume: button("Resume", () => act("resume", { who }), ".primary"),
    pause: button("Pause", () => act("pause", { who })),
    halt: button("Halt", () => act("halt", { who })),
    steer: h("button", { onclick: ({ detail }) => detail > 1 || toggleSteer(steerForm.hidden), "aria-label": `Steer ${who}` }, "Steer"),
    seen: button("Seen", () => act("seen", { name: who }), ".primary"),
  };
  let marks;
  const node = h(
    "article.card",
    { "data-agent": who },
    h("div.who", face.node, h("div", h("h3", agentLink(who)), parts.place)),
    parts.status,
    parts.doing,
    parts.gauges,
    h("div.controls", Object.values(buttons)),
    steerForm,
  );
  const draw = {
    place: redrawn(parts.place, (lines) => lines.map((line) => h("span", { title: line }, line))),
    status: redrawn(parts.status, ([headline, since, chip]) => [h("b", headline), " ", since && ticking(since), chip && h("span.chip", chip)]),
    doing: redrawn(parts.doing, ([call, words]) => (call ? h("code", call) : h("span", words))),
    gauges: redrawn(parts.gauges, gauges),
  };

  function update(agent) {
    const { context, context_text, cost_text, usd, usd_cap, subscription } = agent;
    const joined = (separator, ...words) => words.filter(Boolean).join(separator);
    node.dataset.mood = agent.mood;
    node.classList.toggle("needs-you", agent.needs_you);
    face.setMood(agent.mood);
    draw.place([joined(" · ", agent.project, agent.branch), joined(" · ", agent.engine ?? agent.link, agent.model)]);
    draw.status([agent.headline, agent.active_since, agent.queued_steers ? `${agent.queued_steers} queued` : agent.change_text]);
    draw.doing([agent.doing, agent.problem ?? agent.answer ?? agent.goal ?? agent.asked ?? ""]);
    draw.gauges({ context, context_text, cost_text, usd, usd_cap, subscription });
    if (marks !== (marks = String(agent.marks))) unsettle(buttons.resume); // it would lift something else
    const held = agent.can_resume;
    const gone = agent.state === "exited";
    const shown = { resume: held, pause: !held && !gone, halt: !agent.halted && !gone, steer: !gone, seen: agent.unseen };
    const focused = document.activeElement;
    for (const [name, control] of Object.entries(buttons)) if (control.hidden === shown[name]) control.hidden = !shown[name];
    if (focused?.hidden && node.contains(focused)) node.querySelector("button:not([hidden]), a").focus();
  }
  return { node, update };
}
