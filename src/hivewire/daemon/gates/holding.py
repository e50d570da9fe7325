"""Keep a client waiting while the operator is asked."""

import time

from hivewire.core import approvals
from hivewire.core.events.calls import abandon_hold, conclude_hold
from hivewire.core.events.context import EventContext
from hivewire.daemon.gates import checking
from hivewire.daemon.listener import Connection
from hivewire.daemon.runtime import Runtime
from hivewire.protocol import offline
from hivewire.protocol.events import Decision

LOOK_SECONDS = 0.25  # for whether the client is still there
MARGIN = 5  # the client waits this much longer than we do


async def await_answer(
    runtime: Runtime, connection: Connection, context: EventContext, hold_id: str, our_client: bool
) -> Decision | None:
    """None if there is nobody to answer. Our own clients are told how long to wait, and to
    ask the next daemon after a restart."""
    hive, agent = runtime.hive, context.agent
    hold = approvals.pending(hive, agent, hold_id)
    seconds = hold.expires_at - context.now if hold and hold.expires_at else 0
    deadline = time.monotonic() + seconds
    if our_client:
        await connection.send(offline.HELD + b"%d\n" % (seconds + MARGIN))
    while (hold := approvals.pending(hive, agent, hold_id)) and time.monotonic() < deadline:
        if runtime.stopping.is_set():
            if our_client:
                # At once, since its next try may still reach us, and must find the same hold.
                approvals.cut_off(hive, agent, hold, time.time())
                await connection.send(offline.RESTARTING)
                return None
            break
        if not connection.is_open():
            context.now = time.time()
            abandon_hold(context, hold_id)
            runtime.commit()
            return None
        await runtime.next_change(LOOK_SECONDS)
    await checking.check_ahead(hive, agent, context.target())
    context.now = time.time()
    if hive.agents.get(agent.agent_id) is not agent:
        return Decision(deny=approvals.WITHDRAWN)
    return conclude_hold(context, hold_id)
