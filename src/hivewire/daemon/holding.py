"""Keep a client waiting while the operator is asked."""

import time

from hivewire.core import approvals
from hivewire.core.calls import conclude_hold
from hivewire.core.report import Report
from hivewire.daemon import checking
from hivewire.daemon.hub import Hub
from hivewire.daemon.listener import Connection
from hivewire.protocol.events import Decision

LOOK_SECONDS = 0.25  # for whether the client is still there
MARGIN = 5  # the client waits this much longer than we do


async def await_answer(
    hub: Hub, connection: Connection, report: Report, hold_id: str, our_client: bool
) -> Decision | None:
    """None if there is nobody to answer. Our own clients are told how long to wait, with `+`,
    and to ask the next daemon after a restart, with `~`."""
    hive, agent = hub.hive, report.agent
    hold = approvals.pending(hive, agent, hold_id)
    seconds = hold.expires_at - report.now if hold and hold.expires_at else 0
    deadline = time.monotonic() + seconds
    if our_client:
        await connection.send(b"+%d\n" % (seconds + MARGIN))
    while approvals.pending(hive, agent, hold_id) and time.monotonic() < deadline:
        if hub.stopping.is_set():
            if our_client:
                await connection.send(b"~\n")
                return None
            break
        if not connection.is_open():  # Esc in the agent's terminal
            approvals.withdraw(hive, agent, hold_id, time.time())
            hub.commit()
            return None
        await hub.news(LOOK_SECONDS)
    await checking.check_ahead(hive, agent, report.target())
    report.now = time.time()
    if hive.agents.get(agent.agent_id) is not agent:
        return Decision(deny=approvals.WITHDRAWN)
    return conclude_hold(report, hold_id)
