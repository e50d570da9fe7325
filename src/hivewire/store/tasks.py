"""Tasks, and the runs that work through them. Those that can still change are also in memory."""

import sqlite3
from typing import NamedTuple

import msgspec

from hivewire.core.hive import Hive
from hivewire.core.tasks.task import Run, Task
from hivewire.store.agents import Garbled, as_json, understood


class Tally(NamedTuple):
    tasks: int
    usd: float


class Tasks:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def load_into(self, hive: Hive) -> None:
        """With the runs whose caps still hold an agent."""
        try:
            for task in self._select("is_open ORDER BY id"):
                hive.keep_task(task)
            held = as_json([task.run for task in hive.started_tasks.values()])
            runs = self._runs("ended IS NULL OR id IN (SELECT value FROM json_each(?))", held)
        except (msgspec.DecodeError, LookupError, TypeError) as error:
            raise Garbled from error
        hive.runs = {run.id: run for run in runs}

    def write(self, hive: Hive) -> None:
        """Inside the caller's transaction."""
        for task in (hive.tasks[id] for id in hive.changes.tasks):
            is_open = task.is_untidy or not task.is_over
            self._run(
                "UPDATE tasks SET state = ?, is_open = ?, updated = ?, usd = ?, record = ?"
                " WHERE id = ?",
                [task.state, is_open, task.updated, task.usd, as_json(task), task.id],
            )
        for run in (hive.runs[id] for id in hive.changes.runs):
            query = "UPDATE runs SET ended = ?, record = ? WHERE id = ?"
            self._run(query, [run.ended, as_json(run), run.id])

    def add(self, task: Task, text: str) -> None:
        """It gets its id."""
        query = "INSERT INTO tasks VALUES (NULL, ?, 'ready', 1, ?, NULL, ?, ?)"
        task.id = self._run(query, [task.project, task.updated, as_json(task), text]).lastrowid or 0

    def add_run(self, run: Run) -> None:
        query = "INSERT INTO runs VALUES (NULL, ?, NULL, ?)"
        run.id = self._run(query, [run.project, as_json(run)]).lastrowid or 0

    def get(self, id: int) -> Task | None:
        return next(iter(self._select("id = ?", id)), None)

    def text_of(self, id: int) -> str:
        return str(self._run("SELECT text FROM tasks WHERE id = ?", [id]).fetchone()[0])

    def latest(self, project: str | None, state: str, since: float, most: int) -> list[Task]:
        """Of those that have reached that state since then. A negative `most` is no limit."""
        where = f"{_of(project)} AND state = ?2 AND updated >= ?3 ORDER BY updated DESC LIMIT ?4"
        return self._select(where, project, state, since, most)

    def tally(self, project: str | None, state: str, since: float) -> Tally:
        where = f"{_of(project)} AND state = ?2 AND updated >= ?3"
        query = f"SELECT count(*), total(usd) FROM tasks WHERE {where}"
        return Tally(*self._run(query, [project, state, since]).fetchone())

    def last_run(self, project: str | None) -> Run | None:
        return next(iter(self._runs(f"{_of(project)} ORDER BY id DESC LIMIT 1", project)), None)

    def _select(self, where: str, *values: object) -> list[Task]:
        rows = self._run(f"SELECT id, record FROM tasks WHERE {where}", values)
        return [msgspec.structs.replace(understood(row, Task)[0], id=id) for id, row in rows]

    def _runs(self, where: str, *values: object) -> list[Run]:
        rows = self._run(f"SELECT id, record FROM runs WHERE {where}", values)
        return [msgspec.structs.replace(understood(row, Run)[0], id=id) for id, row in rows]


def _of(project: str | None) -> str:
    return "project = ?1" if project else "?1 IS NULL"
