"""Whose event is this: the agent's main thread's, a subagent's, or some other CLI's?"""

from pathlib import Path

from hivewire.core.agents.agent import Agent
from hivewire.engines.descriptor import Engine, TurnFacts
from hivewire.platform import processes
from hivewire.protocol.events import Event, State
from hivewire.protocol.frames import Envelope


def is_foreign(agent: Agent, event: Event, envelope: Envelope | None) -> bool:
    """Whether this comes from an earlier launch, or from a CLI that the agent itself ran."""
    process = agent.process
    claimed = envelope.launch if envelope else event.launch
    if claimed and (process is None or claimed != process.launch_id):
        return True
    if envelope is None:
        return False
    if envelope.engine != agent.engine:
        return True
    if process is None or (
        process.cli_pid and event.session_id and event.session_id == agent.session.id
    ):
        return False
    if not envelope.parent_pid:  # by its resident, whose address only it and its team have
        event.subagent = event.subagent or (event.session_id if process.cli_pid else None)
        return False
    cli = processes.cli_behind(envelope.parent_pid, process.pid)
    if cli and process.cli_pid and processes.descends_from(cli, process.cli_pid):
        return True
    known = (process.pid, process.cli_pid or cli)
    if cli and cli not in known and not processes.descends_from(cli, process.pid):
        event.subagent = event.subagent or event.session_id  # of its team, in a pane of its own
    process.cli_pid = process.cli_pid or cli
    return False


def complete(agent: Agent, event: Event, engine: Engine) -> None:
    """Fill in what the CLI leaves unsaid."""
    idle = agent.state is State.IDLE
    facts = TurnFacts(agent.session.id, agent.in_turn, idle, agent.turn.open_calls)
    event.subagent = event.subagent or engine.subagent(event, facts)
    home = agent.process and agent.process.engine_home
    locate = engine.transcripts and engine.transcripts.locate
    if locate and home and agent.cwd and event.session_id and not event.subagent:
        event.transcript_path = str(locate(Path(home), agent.cwd, Path(event.session_id).name))
    if event.bridge_pid and agent.process and agent.session.id:
        event.session_id = None  # it knows only the launch's first session; hooks know better
