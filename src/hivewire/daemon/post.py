"""Deliver letters, each exactly once.

A message is drafted in `post/`, committed to the database, and then renamed into its inbox. After
a crash, a draft whose message was committed is delivered and any other is dropped.
"""

import logging
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from hivewire.core import mail
from hivewire.core.mail import Message
from hivewire.core.news import Entry, Notice
from hivewire.core.summary import summarise
from hivewire.daemon.hub import Hub
from hivewire.protocol.errors import HiveError
from hivewire.protocol.letters import HUMAN, POSTMASTER, Letter
from hivewire.protocol.paths import write_private
from hivewire.store import mail as stored

REPLY_SECONDS = 600  # a letter that comes back within this is a reply, whatever it says
WAKING_BOUNCES = 3  # within that time; more would only feed a loop


class NotStored(HiveError):
    """Nothing is wrong with the letter, so it may be tried again."""


def send(hub: Hub, sender: str, letter: Letter, source: str | None = None) -> list[Message]:
    if source and stored.has_source(hub.database, source):
        return []
    if not letter.body.strip():
        raise HiveError("the message is empty.")
    answered = stored.get(hub.database, letter.in_reply_to) if letter.in_reply_to else None
    messages = []
    for recipient in mail.recipients(hub.hive, sender, letter.to):
        message = Message(
            time=time.time(),
            sender=sender,
            recipient=recipient,
            subject=letter.subject,
            body=letter.body,
            in_reply_to=answered.id if answered else None,
        )
        if parent := answered or _awaiting_reply(hub, message):
            mail.continue_thread(hub.hive, message, parent)
        messages.append(message)
    _deliver(hub, messages, source, wakes=True)
    return messages


def _awaiting_reply(hub: Hub, message: Message) -> Message | None:
    theirs = stored.between(hub.database, message.recipient, message.sender)
    return theirs[0] if theirs and message.time - theirs[0].time < REPLY_SECONDS else None


def bounce(hub: Hub, sender: str, why: str, kept: Path, source: str) -> None:
    if stored.has_source(hub.database, source):
        return
    now, body = time.time(), f"Your mail was not delivered: {why} The file is now {kept}"
    earlier = stored.between(hub.database, POSTMASTER, sender, WAKING_BOUNCES)
    wakes = sum(now - each.time < REPLY_SECONDS for each in earlier) < WAKING_BOUNCES
    message = Message(time=now, sender=POSTMASTER, recipient=sender, subject="Bounced", body=body)
    _deliver(hub, [message], source, wakes)


def _deliver(hub: Hub, messages: list[Message], source: str | None, wakes: bool) -> None:
    hive, failure = hub.hive, None
    if not hub.commit():  # so that a failure below undoes nothing else
        raise NotStored(f"not sent: cannot write in {hub.paths.home}: {hub.store_failure}")
    readers = {m.recipient: hive.agents[m.recipient] for m in messages if m.recipient != HUMAN}
    queues = [(reader, list(reader.steers)) for reader in readers.values()]
    try:
        for message in messages:
            message.id = stored.add(hub.database, message, source)
            if message.sender == HUMAN and message.in_reply_to:
                stored.mark_seen(hub.database, [message.in_reply_to])
            if reader := readers.get(message.recipient):
                write_private(_draft(hub, message), msgspec.json.encode(message.public()))
                mail.announce(hive, reader, message, str(_in_inbox(hub, message)), wakes)
            hive.log(_entry(message))
    except (sqlite3.Error, OSError) as error:
        failure = str(error)
    if failure or not hub.commit():
        hub.database.rollback()
        hive.changes.entries.clear()
        for reader, steers in queues:
            reader.steers = steers
        raise NotStored(
            f"not sent: cannot write in {hub.paths.home}: {failure or hub.store_failure}"
        )
    for message in messages:
        if message.recipient == HUMAN:
            hive.notices.append(Notice(message.sender, "mail", "wrote", summarise(message.body)))
        else:
            _put_in_inbox(hub, message)


def _entry(message: Message) -> Entry:
    if message.sender == POSTMASTER:
        return Entry(message.time, message.recipient, "mail-bounced", None, summarise(message.body))
    summary = summarise(f"to {message.recipient}: {message.subject or message.body}")
    whose = message.recipient if message.sender == HUMAN else message.sender
    return Entry(message.time, whose, "mail-sent", None, summary)


def _draft(hub: Hub, message: Message) -> Path:
    return hub.paths.drafts / str(message.id)


def _in_inbox(hub: Hub, message: Message) -> Path:
    return hub.paths.inbox(message.recipient) / f"{message.id:08}.json"


def _put_in_inbox(hub: Hub, message: Message) -> None:
    target = _in_inbox(hub, message)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.parent.is_symlink():
            raise OSError(f"{target.parent} is a symlink")
        _draft(hub, message).replace(target)
    except OSError as error:  # the model gets it all the same
        logging.warning("mail %s stays a draft until the next start: %s", message.id, error)


def finish_interrupted(hub: Hub) -> None:
    with suppress(FileNotFoundError):
        for draft in sorted(hub.paths.drafts.iterdir(), key=lambda path: path.name.zfill(20)):
            message = stored.get(hub.database, draft.name)
            if message and message.recipient in hub.hive.agents:
                _put_in_inbox(hub, message)
            else:
                draft.unlink()
