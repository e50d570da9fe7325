"""Open the hive, after a rescue if its database is damaged."""

import logging
import time
from contextlib import ExitStack, closing

from hivewire.core.news import Entry, Notice
from hivewire.daemon.hub import Hub
from hivewire.daemon.standing_gates import StandingGates
from hivewire.protocol.config import load_config
from hivewire.protocol.paths import HivePaths
from hivewire.store import rescue
from hivewire.store.database import open_database


def open_hub(paths: HivePaths) -> Hub:
    if not rescue.suspicion(paths.database).exists():
        try:
            with ExitStack() as on_failure:
                hub = Hub(paths, on_failure.enter_context(closing(open_database(paths.database))))
                on_failure.pop_all()
                return hub
        except Exception as error:
            if not rescue.is_damage(error):
                raise
    return _rescued(paths)


def _rescued(paths: HivePaths) -> Hub:
    load_config(paths.config)  # a mistake in it must not cut the rescue short
    standing = StandingGates(paths)
    any_shut = standing.any_shut()
    gates_lost = rescue.rescue(paths.database, pause_if_lost=any_shut)
    hub = Hub(paths, open_database(paths.database))
    words = f"had a damaged database, which is now in {hub.damaged_copy()}"
    if gates_lost:
        standing.forget_agents()
        words += ". Its gates were lost, so all agents are paused" * any_shut
    logging.error("the hive %s", words)
    hub.hive.log(Entry(time.time(), None, "database-damaged", summary=words))
    hub.hive.notices.append(Notice(None, "config", words))
    hub.commit()
    return hub
