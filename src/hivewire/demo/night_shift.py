"""The demo's task queue: a real repository, a real check and a real run of `work`."""

import os
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.demo import worker
from hivewire.demo.model_server import ModelServer
from hivewire.demo.providers import user_texts
from hivewire.demo.script import Step, call
from hivewire.git.running import Git
from hivewire.platform.system import DETACHED
from hivewire.protocol.jsonio import Json
from hivewire.work import repository_file

CHECK = "! grep -n TODO *.txt"
THINKING_SECONDS = 0.6


def _writes(name: str, content: str, answer: str) -> list[Step]:
    return [call("Write", file_path=name, content=f"{content}\n"), Step(answer)]


_BOTH = _writes("menu.txt", "home, search, help", "I have kept both new entries of the menu.")
# What the model does for each task, request by request.
TASKS = {
    "Add a search box": [*_writes("menu.txt", "home, search", "The menu has it now."), *_BOTH],
    "Add a help link": [*_writes("menu.txt", "home, help", "The menu has it now."), *_BOTH],
    "Cache the catalogue": [
        *_writes("cache.txt", "TODO: expiry", "The catalogue is cached."),
        *_writes("cache.txt", "expires after an hour", "The cache now expires after an hour."),
    ],
    "Pick a mail provider": [Step("Should receipts go by our own server, or by a paid service?")],
    "Rename the billing fields": [
        Step(status=429, lasts=False),
        *_writes("billing.txt", "amount", "The fields are renamed."),
        *_writes("billing.txt", "amount, with the old name kept", "The old name still works."),
    ],
    "Document the search box": _writes("guide.txt", "How to search", "The guide has a new page."),
}
COMES_AFTER = {"Document the search box": "1"}
OBJECTIONS = {"+amount\n": "Old clients still send the old name.\nREJECT"}


def _reply(taken: Counter[str], request: Json) -> Step:
    opening = list(user_texts(request))[1]
    if opening.startswith("Review"):
        step = Step(next((said for sign, said in OBJECTIONS.items() if sign in opening), "APPROVE"))
    else:
        title = next(title for title in TASKS if title in opening)
        step = next(iter(TASKS[title][taken[title] :]), Step("There is nothing more to do."))
        taken[title] += 1
    thinking = partial(time.sleep, THINKING_SECONDS)
    return replace(step, before=thinking, input_tokens=30_000, output_tokens=2000)


@contextmanager
def night_shift(client: Client, server: ModelServer, folder: Path) -> Iterator[None]:
    _make_repository(project := folder / "library")
    server.respond(worker.SCRIPT, partial(_reply, Counter()))
    client.call(api.trust, project=str(project), digests=[repository_file.digest("check", CHECK)])
    for title in TASKS:
        after = [COMES_AFTER[title]] if title in COMES_AFTER else []
        client.call(api.add_tasks, project=str(project), texts=[title], after=after)
    cli = [sys.executable, "-P", "-m", worker.__name__]
    options = [
        "--parallel=2",
        "--usd=5",
        "--merge",
        "--engine=pretend",
        "--review",
        shlex.join(cli),
    ]
    own = {"HIVE_HOME": str(client.paths.home), "HIVE_OVERRIDES": "{}", "no_proxy": "*"}
    run = subprocess.Popen(
        [sys.executable, "-P", "-m", "hivewire", "work", *options, *cli],
        cwd=project,
        env={**os.environ, **own, worker.URL_VARIABLE: server.url},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **DETACHED,
    )
    try:
        yield
    finally:
        run.terminate()
        run.wait()


def _make_repository(project: Path) -> None:
    project.mkdir()
    (project / "menu.txt").write_text("home\n")
    (project / repository_file.NAME).write_text(f"check.command = '{CHECK}'\n")
    (git := Git(project))("init", "--quiet", "--initial-branch=main")
    own = {"user.name": "demo", "user.email": "demo@hivewire.invalid", "commit.gpgSign": "false"}
    for name, value in (own | {"core.hooksPath": os.devnull}).items():
        git("config", name, value)
    git("add", "--all")
    git("commit", "--quiet", "--message=Start")
