"""What agents are told about each other."""

from hivewire import text
from hivewire.core.agents.agent import FROM_HIVE, Agent, Steer
from hivewire.core.hive import Hive
from hivewire.protocol.letters import POSTMASTER

MAX_ROSTER = 1_500
WORKER = "worker "  # begins the topic of a god's news


def introduction(hive: Hive, reader: Agent) -> str | None:
    """Once in a session, and never to an agent that is alone. Nor to one that we did not launch,
    whose shell may lack AGENT_ID, so that its mail would pass for the operator's."""
    others = (agent for agent in hive.present() if agent is not reader)
    if reader.launch.introduced or not reader.process or not (reader.god or any(others)):
        return None
    reader.launch.introduced, run = True, reader.launch.hivewire
    words = (
        f"You are agent {reader.agent_id} in a hivewire hive, where other agents may be at work. "
    )
    if reader.process.token_digest:
        words += (
            "Reach the hive through the tools of the MCP server hivewire, and not through a shell: "
            "send_mail, list_agents, read_result and ask_human. Answers reach you by themselves."
        )
        ways = "Its further tools: add_task, spawn_agent, steer_agent, wait_for and kill_agent"
    else:
        words += (
            f"`{run} ps` lists them. If your task calls for it, write to one with "
            f"`{run} mail send NAME TEXT`; NAME can also be human. Answers reach you by themselves."
        )
        ways = (
            "That program's other commands: `spawn --name NAME [--worktree] --prompt TASK CLI`, "
            "`steer NAME TEXT`, `wait NAME...`, `result NAME`, `diff NAME`, `peek NAME`, "
            "`kill NAME`, `task add TEXT`"
        )
    if reader.god:
        words += f" You lead the team. {ways}. You are told when a worker finishes, trips or exits."
    return words


def roster(hive: Hive, reader: Agent) -> str:
    others = [agent for agent in hive.present() if agent is not reader]
    if not others:
        return "Live roster of the hive: no other agent is running."
    listing = "Live roster of the hive (name, engine, state, context, cost, goal or task):"
    for listed, agent in enumerate(others):
        facts = [
            agent.agent_id,
            agent.engine or "-",
            agent.state,
            text.gauge(agent.session.context_used, agent.session.context_size),
            text.dollars(agent.spending.total.usd, agent.spending.total.unpriced),
            text.shorten(text.printable(agent.goal or hive.talk_of(agent).asked or "-"), 80),
        ]
        line = "\n- " + ", ".join(facts)
        if text.utf16_length(listing + line) > MAX_ROSTER:
            return f"{listing}\n… and {len(others) - listed} more. Run: hivewire ps"
        listing += line
    return listing


def subject_of(hive: Hive, steer: Steer) -> Agent | None:
    """The worker, if the steer is a god's news of one."""
    is_news = steer.topic and steer.topic.startswith(WORKER)
    return hive.agents.get(steer.topic.removeprefix(WORKER)) if steer.topic and is_news else None


def tell_gods(hive: Hive, worker: Agent, news: str) -> None:
    """Only the latest news of a worker is kept, and it starts a turn only if the worker is in the
    background or the god's own: the operator's own sessions are no reason to spend money."""
    if worker.god or hive.task_of(worker):
        return
    about = f"{WORKER}{worker.agent_id}"
    for god in [agent for agent in hive.present() if agent.god]:
        wakes = worker.launch.tmux_session or worker.launcher == god.agent_id
        hive.enqueue(god, f"{about} {news}", POSTMASTER if wakes else FROM_HIVE, topic=about)
