"""Turn the core's notices into messages."""

import time
from urllib.parse import quote

from hivewire.core.hive import Hive
from hivewire.core.journal import Notice
from hivewire.notify import channels, sending
from hivewire.text import printable

SETTLE_SECONDS = 0.9  # a prompt that is gone by then was never the operator's to answer
# Not sent about a task's agent, which the report covers, or one that has been removed meanwhile.
_IN_THE_REPORT = ("idle", "finished", "looping", "tripped", "budget", "overlap")


class Notifier:
    def __init__(self, hive: Hive, courier: sending.Courier) -> None:
        self._hive, self._courier = hive, courier
        self._settling: list[tuple[float, Notice]] = []

    def send_what_is_due(self) -> None:
        hive, now = self._hive, time.monotonic()
        self._settling += [(now + SETTLE_SECONDS * (n.cause == "waiting"), n) for n in hive.notices]
        hive.notices.clear()
        due = [notice for when, notice in self._settling if when <= now]
        self._settling = [(when, notice) for when, notice in self._settling if when > now]
        for notice in filter(self._still_holds, due):
            for channel in channels.chosen(hive.config.notify):
                self._courier.post(channel, self._message(notice))

    def _still_holds(self, notice: Notice) -> bool:
        agent = self._hive.agents.get(notice.agent_id or "")
        if notice.agent_id and notice.cause in _IN_THE_REPORT and (not agent or agent.task):
            return False
        return notice.cause != "waiting" or bool(agent and agent.launch.holds)

    def _message(self, notice: Notice) -> sending.Message:
        body = f"{notice.agent_id or 'The hive'} {notice.text}"
        if notice.detail and self._hive.config.notify.details:
            body += f"\n{printable(notice.detail)}"
        if public_url := self._hive.config.web.public_url:
            page = f"agent/{quote(notice.agent_id)}" if notice.agent_id else ""
            body += f"\n{public_url.rstrip('/')}/#/{page}"
        return "hivewire" + (f": {notice.agent_id}" if notice.agent_id else ""), body
