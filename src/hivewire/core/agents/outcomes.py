"""What an agent was asked, what it answered, and what the end of its turn means."""

import json
import re

from hivewire import text
from hivewire.core.agents.agent import Agent, Talk
from hivewire.core.hive import Hive
from hivewire.core.journal import Notice
from hivewire.core.summary import summarise
from hivewire.protocol.events import WAKE_LINE, Event, Kind

MAX_LINE = 160
MAX_PROMPT = 20_000
_LOOKED_AT = 2000

# By the API's status, or else by the words with which a CLI reports it.
_FAILURES = (
    ("Plan used up", "", r"usage.limit|hit your [\w -]*limit|(hour|daily|weekly) limit"),
    ("Out of credit or quota", "402", r"insufficient.quota|credit balance|billing"),
    ("Rate limited", "429", r"rate.?limit|too many requests|resource.exhausted"),
    ("Overloaded", "503 529", r"overloaded|high demand|at capacity"),
    ("Not signed in", "401", r"authentication|unauthorized|api key|/login"),
    ("Not allowed", "403", r"forbidden|permission.denied"),
    ("Context too long", "413", r"too long|context.(window|length)"),
    ("Cannot reach the API", "", r"connect|timed? ?out|fetch failed|network"),
)
_A_KEY = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{20,}")
_PREAMBLE = re.compile(
    r"\A(---\r?\n(\w.*\n|[ -] .*\n)*?---\r?\n)?([^\w\n]*\n)*(#+ )?"
)  # in Markdown
_A_COURTESY = re.compile(r"(?i)\b(let me know if|anything else)\b[^.?!\n]*\?")
_A_CHOICE = re.compile(r"\s*(\d+[.)]|[-*•]|\(?[A-Za-z]\))\s")
_A_QUESTION = re.compile(r"[?\uff1f\u061f][*_\"')\]\u201d]*(\s|$)")


def first_line(words: str | None) -> str | None:
    """For lists. What has the shape of a key is left out."""
    line, _, rest = _PREAMBLE.sub("", (words or "").lstrip()[:_LOOKED_AT]).partition("\n")
    line = text.printable(_A_KEY.sub("…", line.strip())) + " …" * bool(rest.strip())
    return text.shorten(line, MAX_LINE) or None


def title(words: str) -> str:
    """A task's first line."""
    return text.shorten(
        text.printable(words.partition("\n")[0].strip().removeprefix("# ")), MAX_LINE
    )


def is_a_prompt(words: object) -> bool:
    """As opposed to a line of ours or of the CLI's own."""
    return isinstance(words, str) and bool(words.strip()) and WAKE_LINE not in words[:_LOOKED_AT]


def note_words(hive: Hive, agent: Agent, event: Event) -> None:
    """Of an event of its main thread."""
    name = event.hook_event_name
    if name == Kind.PROMPT and is_a_prompt(event.prompt) and not event.is_automatic:
        note_asked(hive, agent, event.prompt)
    elif name == Kind.PROMPT and agent.awaited_steers and not agent.in_turn:
        note_asked(hive, agent, agent.awaited_steers[0].text)
    elif name in (Kind.STOP, Kind.STOP_FAILED):
        talk = begin_answer(hive, agent)
        if isinstance(event.error, str) and event.error:
            talk.error = event.error
        elif isinstance(event.last_assistant_message, str):
            set_answer(talk, event.last_assistant_message)


def note_asked(hive: Hive, agent: Agent, prompt: str | None) -> None:
    if line := first_line(prompt):
        talk = hive.talk_of(agent)
        talk.prompt = text.shorten(prompt or "", MAX_PROMPT)
        talk.first_prompt = talk.first_prompt if talk.task else talk.prompt
        talk.asked, talk.task = line, talk.task or line


def begin_answer(hive: Hive, agent: Agent) -> Talk:
    """An earlier turn's answer must not pass for this one's."""
    if (talk := hive.talk_of(agent)).turn != agent.turn.number:
        talk.turn, talk.answer, talk.line, talk.error = agent.turn.number, None, None, None
    return talk


def set_answer(talk: Talk, answer: str | None) -> None:
    talk.answer, talk.line = answer, first_line(answer)


def name_failure(message: str | None) -> str:
    """In our own words, so that it may be stored."""
    message = (message or "")[:_LOOKED_AT].lower()
    status = (
        found[0]
        if (found := re.search(r"(?<![\w.=-])(?<!\w:)[45]\d\d(?![\w-]|\.\d)", message))
        else ""
    )
    fitting = (
        name
        for name, statuses, words in _FAILURES
        if status in statuses.split() or re.search(words, message)
    )
    return next(fitting, "API error") + f" ({status})" * bool(status)


def ends_with_a_question(answer: str) -> bool:
    """In its last paragraph, or before a closing list of choices. Code does not count."""
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "code", answer)[-_LOOKED_AT:]
    lines = _A_COURTESY.sub("", prose).rstrip().split("\n")
    while lines and (not lines[-1].strip() or _A_CHOICE.match(lines[-1])):
        if _A_QUESTION.search(lines.pop()):
            return True
    return bool(lines and _A_QUESTION.search(lines[-1]))


def conclude(hive: Hive, agent: Agent) -> None:
    """Once its last words are known. The other endings are the operator's own doing, or have
    notices of their own."""
    turn, talk, reason = agent.turn, begin_answer(hive, agent), agent.stop_reason
    if turn.concluded == reason or not turn.started:
        return
    turn.concluded = reason
    turn.failure = name_failure(talk.error) if reason == "error" else None
    turn.asks = reason == "done" and ends_with_a_question(talk.answer or "")
    hive.touch(agent)
    is_long, words = turn.seconds > hive.config.notify.long_turn_seconds, None
    if turn.failure:
        words = f"stopped on an error: {turn.failure}"
    elif turn.asks and (is_long or agent.launch.tmux_session):
        words = "has a question for you"
    elif is_long and reason in ("done", "lost"):
        words = f"{'finished' if reason == 'done' else 'died'} after {text.duration(turn.seconds)}"
    if words:
        detail = summarise(talk.answer) if talk.answer else None
        hive.notices.append(Notice(agent.agent_id, "finished", words, detail))


def digest(hive: Hive, worker: Agent, god: Agent) -> str:
    """For a god, and worded when it is delivered, so that none of it is stored."""
    talk, change, turn = hive.talk_of(worker), worker.change, worker.turn
    line = None if worker.in_turn else talk.line
    has_tools = god.process and god.process.token_digest
    way = "the tool read_result, with the name" if has_tools else f"{god.launch.hivewire} result"
    sentences = [
        talk.asked and f"It was asked: {json.dumps(talk.asked, ensure_ascii=False)}.",
        line and f"Its answer, in its own words, begins: {json.dumps(line, ensure_ascii=False)}.",
        turn.failure and f"The error: {turn.failure}.",
        turn.asks and "It ends with a question.",
        change and f"Its change: {text.change(change.files, change.added, change.removed)}.",
        line and f"For all of it: {way} {worker.agent_id}",
    ]
    return "".join(f" {each}" for each in sentences if each)
