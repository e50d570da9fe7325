"""Any program that reports for itself, in flat frames or through the shim."""

from hivewire.engines.descriptor import Attachment, Engine
from hivewire.protocol.events import Kind

ENGINE = Engine(
    name="generic",
    title="A program that sends flat frames",
    attach=lambda invocation, wiring: Attachment(),
    context_events=(Kind.SESSION_START, Kind.PROMPT, Kind.POST_TOOL, Kind.TOOL_FAILED),
)
