"""Whose event is this: the agent's main thread's, a subagent's, or some other CLI's?"""

from pathlib import Path

from hivewire.core.agent import Agent
from hivewire.engines.descriptor import Engine, Situation
from hivewire.protocol import processes
from hivewire.protocol.events import Event, State
from hivewire.protocol.frames import Envelope


def is_foreign(agent: Agent, event: Event, envelope: Envelope | None) -> bool:
    """Whether this comes from an earlier launch, or from a CLI that the agent itself ran."""
    launch = agent.launch
    claimed = envelope.launch if envelope else event.launch
    if claimed and (launch is None or claimed != launch.id):
        return True
    if envelope is None:
        return False
    if envelope.engine != agent.engine:
        return True
    if launch is None or (
        launch.cli_pid and event.session_id and event.session_id == agent.session_id
    ):
        return False
    cli = processes.cli_behind(envelope.parent_pid, launch.pid)
    if cli and launch.cli_pid and processes.descends_from(cli, launch.cli_pid):
        return True
    known = (launch.pid, launch.cli_pid or cli)
    if cli and cli not in known and not processes.descends_from(cli, launch.pid):
        event.subagent = event.subagent or event.session_id  # of its team, in a pane of its own
    launch.cli_pid = launch.cli_pid or cli
    return False


def complete(agent: Agent, event: Event, engine: Engine) -> None:
    """Fill in what the CLI leaves unsaid."""
    idle = agent.state is State.IDLE
    situation = Situation(agent.session_id, agent.in_turn, idle, agent.turn.open_calls)
    event.subagent = event.subagent or engine.subagent(event, situation)
    home = agent.launch and agent.launch.engine_home
    locate = engine.transcripts and engine.transcripts.locate
    if locate and home and agent.cwd and event.session_id and not event.subagent:
        event.transcript_path = str(locate(Path(home), agent.cwd, Path(event.session_id).name))
    if event.bridge_pid and agent.launch and agent.session_id:
        event.session_id = None  # it knows only the launch's first session; hooks know better
