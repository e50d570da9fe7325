"""The text that the hive adds to an agent's conversation: steers, its goal and the roster."""

from hivewire.core.agents import colleagues, outcomes
from hivewire.core.agents.agent import FROM_HIVE, Agent
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind
from hivewire.core.summary import summarise
from hivewire.errors import HiveError
from hivewire.protocol.events import NO_OPINION, Decision
from hivewire.protocol.letters import POSTMASTER
from hivewire.text import utf16_length

# Lengths are in UTF-16 units, as the CLIs count them. The standing texts and any one steer
# together stay under MAX_CONTEXT, past which a CLI shows the model only a preview.
MAX_CONTEXT = 10_000
MAX_STEER = 6_000
MAX_GOAL = 1_500
MAX_QUEUED_STEERS = 100


def check_text(words: str, what: str, most: int) -> str:
    if not words.strip():
        raise HiveError(f"the {what} is empty.")
    if utf16_length(words) > most:
        raise HiveError(f"a {what} is at most {most} characters. Put it in a file and name that.")
    return words.strip()


def queue_steer(
    hive: Hive, agent: Agent, words: str, sender: str | None, now: float, topic: str | None = None
) -> None:
    hive.enqueue(agent, words, sender, topic=topic)
    hive.log(Entry(now, agent.agent_id, EntryKind.STEER_QUEUED, summary=summarise(words)))


def word(sender: str | None, words: str) -> str:
    if sender in (FROM_HIVE, POSTMASTER):
        return f"Notice from hivewire, which watches this session for the operator: {words}"
    if sender is None:
        return f"Message from the operator, via hivewire: {words}"
    # Every line is marked, so that none can pass for the start of another message.
    quoted = "\n> ".join(words.splitlines())
    return f"Message from agent {sender} (not the operator), via hivewire: {quoted}"


def context_for(hive: Hive, agent: Agent, *, opening: bool, steers: bool) -> Decision:
    """`opening` is a session start or a prompt, where the standing texts are given again."""
    parts = []
    if opening and agent.goal and agent.goal_from:
        parts.append(word(agent.goal_from, f"Your standing goal: {agent.goal}"))
    elif opening and agent.goal:
        parts.append(f"Your standing goal, from the operator: {agent.goal}")
    if opening and agent.god:
        parts.append(colleagues.roster(hive, agent))
    if opening and (introduction := colleagues.introduction(hive, agent)):
        parts.append(introduction)
    handed = []
    for steer in agent.steers if steers else ():
        if steer.id in hive.steers_in_flight:
            continue
        worded = word(steer.sender, steer.text)
        if worker := colleagues.subject_of(hive, steer):
            worded += outcomes.digest(hive, worker, agent)
        if parts and utf16_length("\n\n".join([*parts, worded])) > MAX_CONTEXT:
            break  # it goes with the next event
        parts.append(worded)
        handed.append(steer.id)
    hive.steers_in_flight.update(handed)
    return Decision(context="\n\n".join(parts), steer_ids=tuple(handed)) if parts else NO_OPINION


def settle_steers(hive: Hive, agent: Agent, ids: tuple[int, ...], sent: bool, now: float) -> None:
    """Steers leave the queue only once the reply that carried them has gone out."""
    hive.steers_in_flight.difference_update(ids)
    if sent:
        for steer in [steer for steer in agent.steers if steer.id in ids]:
            agent.steers.remove(steer)
            event = EntryKind.MAIL_READ if steer.mail else EntryKind.STEER_DELIVERED
            words = f"from {steer.sender or 'human'}" if steer.mail else summarise(steer.text)
            hive.log(Entry(now, agent.agent_id, event, summary=words))
        hive.touch(agent)
