"""Who a letter is for, and how it is put to them."""

from msgspec import Struct

from hivewire.api.results import MessageView
from hivewire.core.agents.agent import FROM_HIVE, Agent
from hivewire.core.hive import Hive
from hivewire.errors import HiveError, did_you_mean
from hivewire.protocol.letters import BROADCAST, GOD, HUMAN, POSTMASTER

MAX_UNREAD = 2000
LEADERS_ROOM = 5  # times the hop limit
SHOWN = 2500  # characters of a body; quoted and in UTF-16, it must still fit a hook's reply


class Message(Struct, kw_only=True):
    id: int = 0
    time: float
    sender: str
    recipient: str
    subject: str | None = None
    body: str
    in_reply_to: int | None = None
    thread: int | None = None  # the first message's id, unless this is the first
    hops: int = 0  # replies between agents since a human took part

    def public(self) -> MessageView:
        """As in an inbox file."""
        return {
            "id": str(self.id),
            "from": self.sender,
            "to": self.recipient,
            "subject": self.subject,
            "body": self.body,
            "in_reply_to": str(self.in_reply_to) if self.in_reply_to else None,
            "thread": str(self.thread or self.id),
            "time": self.time,
        }


def recipients(hive: Hive, sender: str, to: str) -> list[str]:
    to = to.strip()
    others = [agent for agent in hive.present() if agent.agent_id != sender]
    if to.lower() == HUMAN:
        return [HUMAN]
    if to.lower() == BROADCAST:
        found, lack = others, "no other agent is running."
    elif to.lower() == GOD and GOD not in hive.agents:
        found, lack = [agent for agent in others if agent.god], "no god agent is running."
    else:
        found = [hive.agents[to]] if to in hive.agents else []
        found = found or [a for name, a in hive.agents.items() if name.lower() == to.lower()]
        hint = "" if found else did_you_mean(to, [HUMAN, *(a.agent_id for a in others)])
        hint = hint or f' To reach the operator, write to "{HUMAN}".' * (sender != HUMAN)
        lack = f'no agent named "{to}".{hint}'
    if not found:
        raise HiveError(f"{lack} See: hivewire ps")
    for agent in found:
        if not agent.present:
            way = f"task retry {agent.task} TEXT" if agent.task and sender == HUMAN else "ps"
            raise HiveError(f"{agent.agent_id} has exited. See: hivewire {way}")
        if len(agent.steers) >= MAX_UNREAD:
            raise HiveError(f"{agent.agent_id} has {MAX_UNREAD} unread messages already.")
    return [agent.agent_id for agent in found]


def leads(hive: Hive, message: Message) -> bool:
    """Whether its sender is one who hands out work to its recipient."""
    sender, reader = hive.agents.get(message.sender), hive.agents.get(message.recipient)
    return bool(sender and reader and (sender.god or reader.launcher == sender.agent_id)) and not (
        reader and reader.god
    )


def continue_thread(hive: Hive, message: Message, parent: Message, is_new: bool) -> None:
    """`is_new` is for what may be a leader's next task, and is given more room."""
    message.thread = parent.thread or parent.id
    if HUMAN not in (message.sender, message.recipient):
        message.hops = parent.hops + 1
    if message.hops >= (most := hive.config.office.max_hops * (LEADERS_ROOM if is_new else 1)):
        raise HiveError(
            f"this exchange has reached the hop limit of {most}. "
            f"Stop replying, or write to {HUMAN}."
        )


def announce(hive: Hive, reader: Agent, message: Message, file: str, wakes: bool) -> None:
    """Mail reaches a model as a steer does."""
    body = message.body[:SHOWN]
    if len(message.body) > SHOWN:
        body += f"\n[Cut here. The whole message is in {file}]"
    heading = f"mail {message.id}" + (f', "{message.subject}"' if message.subject else "")
    if message.sender != POSTMASTER:
        way = f"{reader.launch.hivewire} mail send {message.sender} TEXT"
        if reader.process and reader.process.token_digest:
            way = f"the tool send_mail, to {message.sender}"
        heading += f" (to answer: {way})"
    sender = None if message.sender == HUMAN else message.sender if wakes else FROM_HIVE
    hive.enqueue(reader, f"{heading}:\n{body}", sender, mail=message.id)


def unread_ids(agent: Agent) -> list[int]:
    return [steer.mail for steer in agent.steers if steer.mail]
