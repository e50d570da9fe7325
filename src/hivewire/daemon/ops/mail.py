"""Operations on mail. `name` and `sender` are None for the operator."""

from hivewire.core import controls, mail, steering
from hivewire.core.agent import Row
from hivewire.daemon import outboxes, post
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol.events import Count, Label
from hivewire.protocol.letters import HUMAN, Letter
from hivewire.store import mail as stored

THREAD_MESSAGES = 300
THREAD_BODY = 4000  # characters of each, on the page


@operation()
async def mail_send(
    context: Context, letter: Letter, sender: str | None = None, file: Label | None = None
) -> list[str]:
    """`file` is the name that the letter gets in the outbox if this is not answered."""
    hub, hive, sender = context.hub, context.hive, context.sender or sender
    if sender:
        await outboxes.collect(hub, hive.find(sender).agent_id)  # what it wrote earlier goes first
    sent = post.send(hub, sender or HUMAN, letter, file and f"{sender}/{file!a}")
    return [
        f"mail {message.id} sent: {message.recipient} "
        + (
            "will see it among what needs them"
            if message.recipient == HUMAN
            else controls.when_it_reads(hive, hive.agents[message.recipient])
        )
        for message in sent
    ]


@operation()
async def mail_list(context: Context, name: str | None = None, last: Count = 100) -> list[Row]:
    database = context.hub.database
    messages = stored.latest(database, name, last)
    if name and name != HUMAN and not messages:
        context.hive.find(name)
    unread = {id for agent in context.hive.agents.values() for id in mail.unread_ids(agent)}
    unread |= {message.id for message in stored.for_the_operator(database)}
    return [message.public() | {"unread": message.id in unread} for message in messages]


@operation()
async def mail_threads(context: Context) -> list[list[Row]]:
    """The one with the latest message first."""
    threads: dict[str, list[Row]] = {}
    for row in reversed(await mail_list(context, last=THREAD_MESSAGES)):
        threads.setdefault(row["thread"], []).insert(0, row | {"body": row["body"][:THREAD_BODY]})
    return list(threads.values())


@operation(writes=True)
async def mail_read(context: Context, name: str | None) -> list[Row]:
    database, name = context.hub.database, context.sender or name
    if name is None:
        messages = stored.for_the_operator(database)
        stored.mark_seen(database, [message.id for message in messages])
    else:
        agent = context.hive.find(name)
        messages = list(filter(None, (stored.get(database, id) for id in mail.unread_ids(agent))))
        carriers = tuple(steer.id for steer in agent.steers if steer.mail)
        steering.settle_steers(context.hive, agent, carriers, True, context.now)
    return [message.public() for message in messages]


@operation(writes=True, loosens=True)
async def mail_seen(context: Context, id: Label) -> None:
    if message := stored.get(context.hub.database, id):
        stored.mark_seen(context.hub.database, [message.id])
