import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(240)
def test_nothing_is_lost_doubled_let_through_or_left():
    if not shutil.which("unshare") or subprocess.call(["unshare", "-rm", "true"]):
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("needs Linux's user namespaces, for a disk of its own to fill")
    subprocess.run(
        [sys.executable, "-m", "tools.faults"], cwd=Path(__file__).parents[1], check=True
    )
