"""Two live agents of one project that have changed the same file."""

from collections.abc import Mapping

from hivewire import text
from hivewire.core.agents import steering
from hivewire.core.agents.agent import FROM_HIVE, Agent
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.core.summary import summarise

TOPIC = "overlap"
MAX_REMEMBERED = 2000  # files, for one pair


def review(hive: Hive, agent: Agent, changed: Mapping[str, set[str]], now: float) -> None:
    """`changed` has the unmerged files of each agent. A pair is told of each file once."""
    own = changed.get(agent.agent_id)
    for other in hive.present() if own and agent.present else ():
        if other is agent or other.project != agent.project:
            continue
        keeper, partner = sorted((agent, other), key=lambda each: each.agent_id)
        told = keeper.overlaps.get(partner.agent_id, [])
        files = sorted(changed.get(other.agent_id, set()).intersection(own or ()).difference(told))
        if not files or len(told) >= MAX_REMEMBERED:
            continue
        keeper.overlaps[partner.agent_id] = (told + files)[:MAX_REMEMBERED]
        names = text.some([text.shorten(name, 200) for name in files])
        for reader, writer in ((agent, other), (other, agent)):
            words = (
                f"Agent {writer.agent_id} has also changed {names}. Keep your edits there small, "
                "or settle it with them by mail."
            )
            steering.queue_steer(
                hive, reader, words, FROM_HIVE, now, f"{TOPIC} {writer.agent_id} {now}"
            )
            summary = f"with {writer.agent_id}: {summarise(names)}"
            hive.log(Entry(now, reader.agent_id, EntryKind.OVERLAP, summary=summary))
        words = f"and {other.agent_id} have changed the same file{'s' * (len(files) > 1)}"
        hive.notices.append(Notice(agent.agent_id, "overlap", words, names))


def withdraw(hive: Hive, gone: Agent) -> None:
    """Nobody is told any more to settle it with an agent that has been removed."""
    for other in hive.agents.values():
        queued = len(other.steers)
        other.drop_steers(f"{TOPIC} {gone.agent_id} ")
        if len(other.steers) != queued:
            hive.touch(other)
