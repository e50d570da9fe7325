"""The text that the hive adds to an agent's conversation: steers, its goal and the roster."""

from hivewire.core.agent import FROM_HIVE, Agent, Entry, Steer
from hivewire.core.hive import Hive
from hivewire.core.summary import summarise
from hivewire.protocol import text
from hivewire.protocol.errors import HiveError
from hivewire.protocol.events import NO_OPINION, Decision

# Lengths are in UTF-16 units, as the CLIs count them. A goal, the roster and any one steer
# together stay under MAX_CONTEXT, past which a CLI shows the model only a preview.
MAX_CONTEXT = 10_000
MAX_STEER = 6_000
MAX_GOAL = 1_500
MAX_ROSTER = 2_000
MAX_QUEUED_STEERS = 100


def length(words: str) -> int:
    return len(words.encode("utf-16-le")) // 2


def check_text(words: str, what: str, most: int) -> str:
    if not words.strip():
        raise HiveError(f"the {what} is empty.")
    if length(words) > most:
        raise HiveError(f"a {what} is at most {most} characters. Put it in a file and name that.")
    return words.strip()


def queue_steer(hive: Hive, agent: Agent, words: str, sender: str | None, now: float) -> None:
    agent.steers.append(Steer(next(hive.steer_ids), words, sender))
    hive.touch(agent)
    hive.log(Entry(now, agent.agent_id, "steer-queued", summary=summarise(words)))


def word(sender: str | None, words: str) -> str:
    if sender == FROM_HIVE:
        return f"Notice from hivewire, which watches this session for the operator: {words}"
    who = f"agent {sender} (not the operator)" if sender else "the operator"
    return f"Message from {who}, via hivewire: {words}"


def context_for(hive: Hive, agent: Agent, *, opening: bool) -> Decision:
    """`opening` is a session start or a prompt, where the standing texts are given again."""
    parts = []
    if opening and agent.goal:
        parts.append(f"Your standing goal, from the operator: {agent.goal}")
    if opening and agent.god:
        parts.append(roster(hive, agent))
    handed = []
    for steer in agent.steers:
        if steer.id in hive.steers_in_flight:
            continue
        worded = word(steer.sender, steer.text)
        if length("\n\n".join([*parts, worded])) > MAX_CONTEXT:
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
            hive.log(Entry(now, agent.agent_id, "steer-delivered", summary=summarise(steer.text)))
        hive.touch(agent)


def roster(hive: Hive, reader: Agent) -> str:
    others = [agent for agent in hive.present() if agent is not reader]
    if not others:
        return "Live roster of the hive: no other agent is running."
    listing = "Live roster of the hive (name, engine, state, context, cost, goal):"
    for listed, agent in enumerate(others):
        facts = [
            agent.agent_id,
            agent.engine or "-",
            agent.state,
            text.gauge(agent.context_used, agent.context_size),
            text.dollars(agent.spend.usd, agent.spend.unpriced),
            text.shorten(text.printable(agent.goal or "-"), 80),
        ]
        line = "\n- " + ", ".join(facts)
        if length(listing + line) > MAX_ROSTER:
            return f"{listing}\n… and {len(others) - listed} more. Run: hivewire ps"
        listing += line
    return listing
