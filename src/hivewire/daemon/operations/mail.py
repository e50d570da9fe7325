"""Operations on mail."""

import msgspec

from hivewire.api import operations as api
from hivewire.api.results import Draft, MessageView, Threads
from hivewire.core import mail
from hivewire.core.agents import steering
from hivewire.core.agents.agent import Agent
from hivewire.core.gates import controls
from hivewire.daemon.mail import delivery, outboxes
from hivewire.daemon.operations.registry import Context, handles
from hivewire.errors import HiveError
from hivewire.protocol.letters import HUMAN, Letter
from hivewire.protocol.tasks import MAX_REMARK, QUESTION
from hivewire.protocol.values import Count, Label
from hivewire.store.database import Tables
from hivewire.text import shorten
from hivewire.views import letters


def _correspondent(context: Context) -> Agent | None:
    """An agent of another hive must not pass for the operator here."""
    if context.claimed_name and not context.caller:
        return context.hive.find(context.claimed_name)
    return context.caller


@handles(api.mail_send, writes=True)
async def mail_send(context: Context, *, letter: Draft, file: Label | None = None) -> list[str]:
    runtime, hive, sender = context.runtime, context.hive, HUMAN
    checked = msgspec.convert(letter, Letter)
    if agent := _correspondent(context):
        await outboxes.collect(runtime, sender := agent.agent_id)  # its earlier letters go first
    return [
        f"mail {message.id} sent: {message.recipient} "
        + (
            "will see it among what needs them"
            if message.recipient == HUMAN
            else controls.when_it_reads(hive, hive.agents[message.recipient])
        )
        for message in delivery.send(runtime, sender, checked, file and f"{sender}/{file!a}")
    ]


@handles(api.ask_human, writes=True)
async def ask_human(context: Context, *, question: str) -> list[str]:
    if not (agent := _correspondent(context)):
        raise HiveError("that is for agents.")
    delivery.send(context.runtime, agent.agent_id, Letter(HUMAN, question, QUESTION))
    if task := context.hive.task_of(agent):
        asked = "\n\n".join(filter(None, [task.question, shorten(question, MAX_REMARK)]))
        task.question = shorten(asked, 4 * MAX_REMARK)
        context.hive.touch_task(task)
    return [
        "The human has your question, and may take hours. Do what you can without the answer, "
        "and then end your turn. The answer will reach you as a message."
    ]


def _unread_by_agents(context: Context) -> set[int]:
    return {id for agent in context.hive.agents.values() for id in mail.unread_ids(agent)}


@handles(api.mail_list)
async def mail_list(
    context: Context, *, name: str | None = None, last: Count = 100
) -> list[MessageView]:
    unread = _unread_by_agents(context)

    def read(tables: Tables) -> list[MessageView]:
        unread.update(message.id for message in tables.mail.for_the_operator())
        found = tables.mail.latest(name, last)
        return [{**each.public(), "unread": each.id in unread} for each in found]

    if not (messages := await context.runtime.store.read(read)) and name and name != HUMAN:
        context.hive.find(name)
    return messages


@handles(api.mail_threads)
async def mail_threads(context: Context, *, most: Count = 30) -> Threads:
    unread = _unread_by_agents(context)

    def read(tables: Tables) -> Threads:
        unread.update(message.id for message in tables.mail.for_the_operator())
        found, total = tables.mail.threads(most)
        threads = [[letters.shown(each, each.id in unread) for each in thread] for thread in found]
        return {"threads": threads, "total": total}

    return await context.runtime.store.read(read)


@handles(api.mail_read, writes=True)
async def mail_read(context: Context) -> list[MessageView]:
    stored = context.runtime.store.mail
    if agent := _correspondent(context):
        messages = list(filter(None, map(stored.get, mail.unread_ids(agent))))
        carriers = tuple(steer.id for steer in agent.steers if steer.mail)
        steering.settle_steers(context.hive, agent, carriers, True, context.now)
    else:
        messages = stored.for_the_operator()
        stored.mark_seen([message.id for message in messages])
    return [message.public() for message in messages]


@handles(api.mail_get)
async def mail_get(context: Context, *, id: Label) -> MessageView:
    if not (message := context.runtime.store.mail.get(id)):
        raise HiveError(f'there is no message "{id}". See: hivewire mail list')
    return message.public()


@handles(api.mail_seen, writes=True)
async def mail_seen(context: Context, *, id: Label) -> None:
    if message := context.runtime.store.mail.get(id):
        context.runtime.store.mail.mark_seen([message.id])
