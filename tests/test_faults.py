import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needs
from tools.faults import UNSHARE


@pytest.mark.slow
def test_nothing_is_lost_doubled_let_through_or_left():
    needs.program("unshare")
    if subprocess.call([*UNSHARE, "true"]):
        pytest.skip("needs a mount namespace of Linux's, for a disk of its own to fill")
    subprocess.run(
        [sys.executable, "-m", "tools.faults"], cwd=Path(__file__).parents[1], check=True
    )
