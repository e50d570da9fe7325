"""Deliver letters, each exactly once.

A message is drafted in `post/`, committed to the database, and then renamed into its inbox. After
a crash, a draft whose message was committed is delivered and any other is dropped.
"""

import logging
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from hivewire.core import mail
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.core.mail import Message
from hivewire.core.summary import summarise
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.platform.paths import write_private
from hivewire.protocol.events import Kind
from hivewire.protocol.letters import HUMAN, POSTMASTER, Letter
from hivewire.store.database import StoreError

REPLY_SECONDS = 600  # a letter that comes back within this is a reply, whatever it says
LOOKED_BACK = 50  # entries of the journal
WAKING_BOUNCES = 3  # within that time; more would only feed a loop


class NotStored(HiveError):
    """Nothing is wrong with the letter, so it may be tried again."""


def send(runtime: Runtime, sender: str, letter: Letter, source: str | None = None) -> list[Message]:
    if source and runtime.store.mail.has_source(source):
        return []
    if not letter.body.strip():
        raise HiveError("the message is empty.")
    answered = runtime.store.mail.get(letter.in_reply_to) if letter.in_reply_to else None
    hive, messages = runtime.hive, []
    for recipient in mail.recipients(hive, sender, letter.to):
        message = Message(
            time=time.time(),
            sender=sender,
            recipient=recipient,
            subject=letter.subject,
            body=letter.body,
            in_reply_to=answered.id if answered else None,
        )
        if parent := answered or _awaiting_reply(runtime, message):
            is_new = _is_a_new_task(runtime, message if mail.leads(hive, message) else parent)
            if not (is_new and mail.leads(hive, message) and _has_worked(runtime, message)):
                mail.continue_thread(hive, message, parent, is_new)
        messages.append(message)
    _deliver(runtime, messages, source, wakes=True)
    return messages


def _awaiting_reply(runtime: Runtime, message: Message) -> Message | None:
    between, ends = runtime.store.mail.between, (message.sender, message.recipient)
    if not (theirs := between(message.recipient, message.sender)):
        return None
    # The operator may take hours, and so may the work that they have asked for.
    is_owed = HUMAN in ends and all(own.id < theirs[0].id for own in between(*ends))
    return theirs[0] if is_owed or message.time - theirs[0].time < REPLY_SECONDS else None


def _is_a_new_task(runtime: Runtime, message: Message) -> bool:
    """A leader's letter that answers nothing, in words that it has not used lately."""
    most = runtime.hive.config.office.max_hops
    earlier = runtime.store.mail.between(message.sender, message.recipient, most)
    repeats = any(each.body == message.body and each.id != message.id for each in earlier)
    return mail.leads(runtime.hive, message) and not (message.in_reply_to or repeats)


def _has_worked(runtime: Runtime, message: Message) -> bool:
    """Whether its recipient has made a call since the last letter, beside that for an answer."""
    journal, name = runtime.store.journal, message.recipient
    since = max((each.time for each in runtime.store.mail.between(message.sender, name)), default=0)
    entries = journal.read(name, journal.start_of_last(name, LOOKED_BACK), LOOKED_BACK).values()
    return (
        sum(e.time > since and str(e.event) in (Kind.PRE_TOOL, Kind.TOOL_USE) for e in entries) > 1
    )


def bounce(runtime: Runtime, sender: str, why: str, kept: Path, source: str) -> None:
    if runtime.store.mail.has_source(source):
        return
    now, body = time.time(), f"Your mail was not delivered: {why} The file is now {kept}"
    earlier = runtime.store.mail.between(POSTMASTER, sender, WAKING_BOUNCES)
    wakes = sum(now - each.time < REPLY_SECONDS for each in earlier) < WAKING_BOUNCES
    message = Message(time=now, sender=POSTMASTER, recipient=sender, subject="Bounced", body=body)
    _deliver(runtime, [message], source, wakes)


def _deliver(runtime: Runtime, messages: list[Message], source: str | None, wakes: bool) -> None:
    hive, failure = runtime.hive, None
    if not runtime.commit():  # so that a failure below undoes nothing else
        raise NotStored(f"not sent: cannot write in {runtime.paths.home}: {runtime.store_failure}")
    readers = {m.recipient: hive.agents[m.recipient] for m in messages if m.recipient != HUMAN}
    queues = [(reader, list(reader.steers)) for reader in readers.values()]
    try:
        for message in messages:
            message.id = runtime.store.mail.add(message, source)
            if message.sender == HUMAN and message.in_reply_to:
                runtime.store.mail.mark_seen([message.in_reply_to])
            if reader := readers.get(message.recipient):
                write_private(_draft(runtime, message), msgspec.json.encode(message.public()))
                mail.announce(hive, reader, message, str(_in_inbox(runtime, message)), wakes)
            hive.log(_entry(message))
    except (StoreError, OSError) as error:
        failure = str(error)
    if failure or not runtime.commit():
        runtime.store.roll_back()
        hive.changes.entries.clear()
        for reader, steers in queues:
            reader.steers = steers
        raise NotStored(
            f"not sent: cannot write in {runtime.paths.home}: {failure or runtime.store_failure}"
        )
    for message in messages:
        if message.recipient == HUMAN:
            hive.notices.append(Notice(message.sender, "mail", "wrote", summarise(message.body)))
        else:
            _put_in_inbox(runtime, message)


def _entry(message: Message) -> Entry:
    if message.sender == POSTMASTER:
        return Entry(
            message.time, message.recipient, EntryKind.MAIL_BOUNCED, None, summarise(message.body)
        )
    summary = summarise(f"to {message.recipient}: {message.subject or message.body}")
    whose = message.recipient if message.sender == HUMAN else message.sender
    return Entry(message.time, whose, EntryKind.MAIL_SENT, None, summary)


def _draft(runtime: Runtime, message: Message) -> Path:
    return runtime.paths.drafts / str(message.id)


def _in_inbox(runtime: Runtime, message: Message) -> Path:
    return runtime.paths.inbox(message.recipient) / f"{message.id:08}.json"


def _put_in_inbox(runtime: Runtime, message: Message) -> None:
    target = _in_inbox(runtime, message)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.parent.is_symlink():
            raise OSError(f"{target.parent} is a symlink")
        _draft(runtime, message).replace(target)
    except OSError as error:  # the model gets it all the same
        logging.warning("mail %s stays a draft until the next start: %s", message.id, error)


def finish_interrupted(runtime: Runtime) -> None:
    with suppress(FileNotFoundError):
        for draft in sorted(runtime.paths.drafts.iterdir(), key=lambda path: path.name.zfill(20)):
            message = runtime.store.mail.get(draft.name)
            if message and message.recipient in runtime.hive.agents:
                _put_in_inbox(runtime, message)
            else:
                draft.unlink()
