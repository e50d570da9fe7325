"""The `import` command. It reads here, so that the daemon is free to store and to answer hooks."""

import os
import sys
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import output
from hivewire.errors import HiveError
from hivewire.protocol.shrink import MAX_FRAME

if TYPE_CHECKING:
    from hivewire.history.batches import Log, Part
    from hivewire.protocol.usage import Cursor

BATCHES_AHEAD = 64  # that may be read while the daemon is busy
PROBLEMS_SHOWN = 10


@click.command("import")
@click.option("--off", is_flag=True, help="Stop keeping up. What has been imported stays.")
@click.option("-v", "--verbose", is_flag=True, help="Name every file that could not be read.")
def import_(off: bool, verbose: bool) -> None:
    """Add your CLIs' own history to the ledger, and keep up with it.

    It reads the logs of Claude Code, Codex, Gemini CLI, OpenCode, Copilot, Qwen Code and pi, and
    keeps only their token counts. Each request counts once, so it is safe to run it again.

    \b
    Example:
      hivewire import && hivewire cost --by month
    """
    client = Client()
    if off:
        client.call(api.keep_importing, places=None)
        output.say(["Sessions outside hivewire are no longer imported. The ledger keeps its rows."])
        return
    job = _Import(client, client.call(api.begin_import))
    try:
        job.run()
    except KeyboardInterrupt:
        output.remark(
            "Interrupted. What was stored stays, and the same command goes on from there."
        )
        sys.exit(130)
    client.call(api.keep_importing, places=job.places)
    job.report(verbose)


class _Import:
    def __init__(self, client: Client, cursors: dict[str, Any]) -> None:
        # Only now, while the daemon is loading its prices.
        import msgspec

        from hivewire import engines
        from hivewire.engines.invocation import Invocation
        from hivewire.history import batches
        from hivewire.protocol.usage import Cursor

        self._client, self._cursors = client, msgspec.convert(cursors, dict[str, Cursor])
        self._problems: dict[str, str] = {}  # by path
        self._added = 0
        self.places: dict[str, list[str]] = {}
        for engine in map(engines.get, engines.BUILT_IN):
            try:
                if engine.history:
                    here = Invocation([], os.environ, Path.cwd())
                    self.places[engine.name] = engine.history.patterns(here)
            except HiveError as error:
                self._problems[f"{engine.title}'s history"] = str(error)
        self._logs = batches.find(self.places, self._problems.__setitem__)
        self._problems |= dict.fromkeys(batches.closed_folders(self.places), "Permission denied")

    def run(self) -> None:
        sent: deque[Future[int]] = deque()
        sender = ThreadPoolExecutor(1)
        sys.setswitchinterval(0.0002)  # or the daemon would wait for the sender to get its turn
        try:
            for batch in self._batches():
                sent.append(sender.submit(self._send_after, sent[-1] if sent else None, batch))
                while sent and (sent[0].done() or len(sent) > BATCHES_AHEAD):
                    self._added += sent.popleft().result()
            self._added += sum(each.result() for each in sent)
        finally:
            sender.shutdown(cancel_futures=True)

    def _batches(self) -> Iterator[list["Part"]]:
        from hivewire.history import batches

        unread = [log for log in self._logs if not self._is_read(log)]
        sizes = {os.fsencode(log.path): log.size for log in unread}
        done = {os.fsencode(path): cursor.position for path, cursor in self._cursors.items()}
        total = sum(max(size - done.get(path, 0), 0) for path, size in sizes.items())
        hidden = not (unread and sys.stderr.isatty())
        with click.progressbar(
            length=total, label="Reading", file=sys.stderr, hidden=hidden
        ) as bar:
            for batch in batches.read(unread, self._cursors, self._problems.__setitem__):
                for part in batch:
                    self._cursors[os.fsdecode(part.path)] = part.cursor
                    reached = sizes[part.path] if part.cursor.stamp else part.cursor.position
                    bar.update(max(reached - done.get(part.path, 0), 0))
                    done[part.path] = reached
                yield batch
            bar.update(total)

    def _is_read(self, log: "Log") -> bool:
        return log.path in self._cursors and self._cursors[log.path].stamp == log.stamp

    def _send_after(self, earlier: Future[int] | None, batch: list["Part"]) -> int:
        """Not if that one failed or was cancelled, since this one's cursors would pass over it."""
        if earlier:
            earlier.result()
        return self._send(batch)

    def _send(self, batch: list["Part"]) -> int:
        import msgspec

        if len(packed := msgspec.msgpack.encode(batch)) < MAX_FRAME * 0.7:  # it travels as base64
            return self._client.call_through_restarts(api.import_batch, parts=packed)
        return sum(map(self._send, _halves(batch)))

    def report(self, verbose: bool) -> None:
        for log in self._logs:
            if (cursor := self._cursors.get(log.path)) and (flaw := _flaw(cursor)):
                self._problems.setdefault(log.path, flaw)
        if found := Counter(log.engine for log in self._logs):
            counts = ", ".join(f"{engine} {count:,}" for engine, count in sorted(found.items()))
            output.say([f"New requests: {self._added:,}. Logs: {counts}."])
        else:
            output.say(["No history was found."])
        output.say(["From now on, sessions outside hivewire are counted too. See: hivewire cost"])
        problems = [f"{path}: {why}" for path, why in self._problems.items()]
        shown = problems if verbose else problems[:PROBLEMS_SHOWN]
        for line in ["Not all could be read:"] * bool(problems) + [f"  {each}" for each in shown]:
            output.remark(line)
        if more := len(problems) - len(shown):
            output.remark(f"  and {more:,} more. See: hivewire import --verbose")


def _halves(batch: list["Part"]) -> list[list["Part"]]:
    from msgspec.structs import replace

    from hivewire.protocol.usage import Cursor

    if len(batch) > 1:
        return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    [part], middle = batch, len(batch[0].samples) // 2
    if not middle:
        raise HiveError(f"{os.fsdecode(part.path)} has a record that is too large. Move it away.")
    unread = Cursor(facts=replace(Cursor().facts, subscription=part.cursor.facts.subscription))
    first = replace(part, cursor=unread, samples=part.samples[:middle])
    return [[first], [replace(part, samples=part.samples[middle:])]]


def _flaw(cursor: "Cursor") -> str | None:
    facts = cursor.facts
    flaws = {
        f"unreadable lines: {facts.bad_lines:,}": facts.bad_lines,
        "its last line is incomplete": facts.is_cut,
        "it has replies, but no usage that hivewire can read": facts.has_replies
        and not facts.has_usage,
    }
    return "; ".join(words for words, applies in flaws.items() if applies) or None
