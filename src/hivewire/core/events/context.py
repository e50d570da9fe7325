"""An event on its way through the core."""

from dataclasses import dataclass

from hivewire.core.agents import steering
from hivewire.core.agents.agent import Agent, StopReason
from hivewire.core.agents.states import Signal, move
from hivewire.core.hive import Hive
from hivewire.core.rules.target import Target
from hivewire.protocol.effects import Call
from hivewire.protocol.events import NO_OPINION, Decision, Event, State


@dataclass(slots=True)
class EventContext:
    """An event with what the daemon has worked out about it."""

    hive: Hive
    agent: Agent
    event: Event
    now: float
    call: Call
    carries_context: bool  # on this engine, a reply to this event reaches the model
    foreign: bool = False  # from a nested CLI or an earlier launch: gated, but not believed
    ends_turn: bool = True  # on this engine, a reply to this event can
    patience: float = 0  # how long the CLI would wait for the operator's answer
    summary: str | None = None
    _target: Target | None = None

    @property
    def on_main_thread(self) -> bool:
        return not (self.foreign or self.event.subagent)

    def target(self) -> Target:
        hive, agent = self.hive, self.agent
        if self._target is None:
            self._target = Target(self.call, self.event.cwd, hive.home_folder, agent.cwd, hive.disk)
        return self._target

    def move(self, signal: Signal, reason: StopReason | None = None) -> None:
        if not self.foreign:
            move(self.hive, self.agent, signal, self.now, reason)

    def progress(self, signal: Signal) -> None:
        """A dialog that one thread has opened is not answered by another thread's work."""
        agent, subagent = self.agent, self.event.subagent
        if agent.state is not State.WAITING or agent.turn.waiting_subagent == subagent:
            self.move(Signal.PROGRESSED if subagent else signal)

    def added_text(self, *, opening: bool, steers: bool = True) -> Decision:
        if self.carries_context and self.on_main_thread:
            return steering.context_for(self.hive, self.agent, opening=opening, steers=steers)
        return NO_OPINION

    def stopping(self, stop: tuple[StopReason, str]) -> Decision:
        if self.on_main_thread and self.ends_turn:
            self.move(Signal.TURN_ENDED, stop[0])  # a CLI fires no Stop for a turn that we end
        return Decision(stop=stop[1])
