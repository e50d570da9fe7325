"""Any program that reports for itself, in flat frames or through the shim."""

from hivewire.engines.descriptor import Attachment, Engine

ENGINE = Engine(
    name="generic",
    title="A program that sends flat frames",
    attach=lambda site, wiring: Attachment(),
)
