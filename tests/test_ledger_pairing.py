"""One request can be reported by telemetry, by the agent's log and by the history, in any order."""

import sqlite3
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from hivewire.protocol.usage import FROM_EXACT_TELEMETRY, FROM_LOG, Sample
from hivewire.store.database import open_database
from hivewire.store.ledger import OUTSIDE, Ledger, Payer

CONTEXTS = (1000, 1000, 2000)  # two of them look alike
REPORTS = [(n, way) for n in range(len(CONTEXTS)) for way in ("telemetry", FROM_LOG, "history")]


@given(st.permutations(REPORTS), st.lists(st.sampled_from(REPORTS), max_size=4))
def test_each_request_counts_once_and_for_its_agent(reports, repeats):
    database = open_database(Path(":memory:"))
    database.row_factory = sqlite3.Row
    ledger = Ledger(database)
    for n, way in reports + repeats:
        source = FROM_EXACT_TELEMETRY if way == "telemetry" else FROM_LOG
        counts = {"input": CONTEXTS[n], "output": 50 + n}
        sample = Sample(time=n, sample_id=f"{source} {n}", source=source, session_id="s", **counts)
        if way == "history":
            ledger.record_outside([(Payer("codex" + OUTSIDE, None, "codex", False), sample)], bool)
        else:
            ledger.record(Payer("bob", None, "codex", False), sample, bool)
    rows = database.execute("SELECT agent_id, input, output FROM ledger ORDER BY output")
    assert list(map(tuple, rows)) == [("bob", size, 50 + n) for n, size in enumerate(CONTEXTS)]
    database.close()
