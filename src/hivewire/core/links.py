"""Notice an agent that is at work while its events do not reach us."""

from hivewire.core.agent import Agent
from hivewire.core.hive import Hive
from hivewire.core.news import Entry, Notice

HEADLESS_SECONDS = 30  # for a CLI with no terminal, and so no dialog to sit in, to say something
OWED_SECONDS = 10  # for the link to confirm what another source has shown
UNHEARD_REQUESTS = 3


def heard(agent: Agent) -> None:
    agent.link_lost, agent.unheard_requests, agent.owed_since = False, 0, None
    if agent.launch:
        agent.launch.spoke = True


def saw_work(agent: Agent, now: float) -> None:
    """Something other than the link has shown that it is working."""
    agent.owed_since = agent.owed_since or now


def saw_request(agent: Agent, time: float, now: float) -> None:
    """Between any two requests of the main conversation, a hook fires."""
    if time > agent.heard:
        agent.unheard_requests += 1
        if agent.unheard_requests >= (
            UNHEARD_REQUESTS if agent.launch and agent.launch.spoke else 1
        ):
            saw_work(agent, now)


def review(hive: Hive, agent: Agent, now: float) -> None:
    if not (launch := agent.launch) or agent.link_lost:
        return
    mute = not (launch.spoke or launch.has_terminal) and now - agent.launched > HEADLESS_SECONDS
    if mute or (agent.owed_since and now - agent.owed_since > OWED_SECONDS):
        agent.link_lost = True
        hive.touch(agent)
        hive.log(Entry(now, agent.agent_id, "link-lost"))
        words = (
            "seems to be working, but no event reaches us, so no gate holds. See: hivewire doctor"
        )
        hive.notices.append(Notice(agent.agent_id, "link", words))
