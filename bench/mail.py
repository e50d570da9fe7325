"""From a file in an outbox to a file in an inbox."""

import os
import time

from bench.measure import fresh_hive, medians, row, table


def main():
    table("Outbox to inbox", "Measured", "Goal")
    for agents, size in ((2, 100), (200, 100), (2, 500_000)):
        with fresh_hive() as hive:
            for number in range(agents):
                hive.send("SessionStart", agent=f"a{number}")

            def deliver(hive=hive, size=size):
                hive.drop("a0", f"{time.time_ns()}.json", {"to": "a1", "body": "x" * size})
                while not (arrived := os.listdir(hive.paths.inbox("a1"))):
                    time.sleep(0.0002)
                os.unlink(hive.paths.inbox("a1") / arrived[0])

            [taken] = medians(200, deliver)
            row(f"{size:,} bytes, {agents} agents", f"{taken:.1f} ms", "50 ms")
