// One agent at a glance, with its controls.
import { act } from "./api.js";
import { avatar } from "./avatar.js";
import { agentLink, form, h, meter, redrawn } from "./dom.js";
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
  const button = (text, onclick) => h("button", { type: "button", onclick, "aria-label": `${text} ${who}` }, text);
  const input = h("input", { name: "text", required: true, autocomplete: "off", placeholder: "Tell it something", "aria-label": `Text for ${who}` });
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
    h("button.primary", "Send"),
  );
  const buttons = {
    resume: button("Resume", () => act("resume", { who })),
    pause: button("Pause", () => act("pause", { who })),
    halt: button("Halt", () => act("halt", { who })),
    steer: button("Steer", () => toggleSteer(steerForm.hidden)),
    seen: button("Seen", () => act("seen", { name: who })),
  };
  buttons.resume.className = buttons.seen.className = "primary";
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
    status: redrawn(parts.status, ([headline, since, steers]) => [h("b", headline), " ", ticking(since), steers > 0 && h("span.chip", `${steers} queued`)]),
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
    draw.status([agent.headline, agent.active_since, agent.queued_steers]);
    draw.doing([agent.doing, agent.problem ?? agent.answer ?? agent.goal ?? agent.asked ?? ""]);
    draw.gauges({ context, context_text, cost_text, usd, usd_cap, subscription });
    const held = agent.can_resume;
    const gone = agent.state === "exited";
    const shown = { resume: held, pause: !held && !gone, halt: !agent.halted && !gone, steer: !gone, seen: agent.unseen };
    const focused = document.activeElement;
    for (const [name, control] of Object.entries(buttons)) control.hidden = !shown[name];
    if (focused?.hidden && node.contains(focused)) node.querySelector("button:not([hidden]), a").focus();
  }
  return { node, update };
}
