"""Fuzz what reads other programs' bytes. Add each find to the seeds, which the tests replay.

usage: uv run --with atheris python -m tools.fuzz TARGET [-max_total_time=60]
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hivewire"]):
    from tests.support import fuzzing

if __name__ == "__main__":
    target, seeds = fuzzing.TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        options = [f"-artifact_prefix={tempfile.gettempdir()}/", "-timeout=5", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], corpus, *options], target)
        atheris.Fuzz()
