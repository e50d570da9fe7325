import sys
from dataclasses import replace

import pytest

from hivewire.demo import worker
from hivewire.demo.script import Step, call
from tests.support.hive import until

PRETEND = (sys.executable, "-P", "-m", worker.__name__)
CHECK = "check.command = '! grep -l BAD *.txt'\n"


def writes(name, content="good", answer="I have written it.", **fields):
    step = call("Write", file_path=name, content=f"{content}\n")
    return [replace(step, **fields), Step(answer)]


class Queue:
    """Tasks for the demo's pretend CLI, which is quick and needs nothing installed."""

    def __init__(self, hive, shop, model):
        self.hive, self.shop, self.model = hive, shop, model
        self.env = {worker.URL_VARIABLE: model.url}
        self.configure("")
        shop.trust(CHECK)

    def configure(self, text):
        self.hive.configure(f"tasks.backoff_seconds = 0.1\n{text}\n{worker.ENGINE}")
        self.hive.op("reload")

    def add(self, name, steps, after=()):
        text = f"{name}\n{self.model.script(name, steps)}"
        project = str(self.hive.project)
        return self.hive.op("add_tasks", project=project, texts=[text], after=after)[0]["id"]

    def command(self, options):
        return ("work", "--engine", "pretend", *options, *PRETEND)

    def work(self, *options, ok=True):
        return self.hive.cli(*self.command(options), env=self.env, ok=ok)

    def start(self, *options, **how):
        return self.hive.start(*self.command(options), env=self.env, **how)

    def task(self, id):
        return self.hive.op("task", id=id)

    def reaches(self, id, state):
        return until(
            lambda: (t := self.task(id))["state"] == state and t, 60, lambda: self.task(id)
        )

    def states(self):
        return [task["state"] for task in self.hive.op("tasks", project=None)["tasks"]]

    def asked(self, name):
        return [str(each.body) for each in self.model.exchanges if each.script == name]

    def has_left_nothing(self):
        def strays():
            return [p.cmdline() for p in self.hive.processes() if p.pid != self.hive.pid]

        until(lambda: not strays(), explain=strays)
        return self.shop.is_tidy() and self.hive.op("ps") == []


@pytest.fixture
def queue(hive, shop, model, tmux):
    return Queue(hive, shop, model)
