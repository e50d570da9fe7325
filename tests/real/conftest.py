import pytest

from tests.support import clis
from tests.support.needs import missing
from tools.install_clis import NODE_FOLDER


@pytest.fixture(autouse=True)
def _clis_are_installed():
    """Asked before any daemon is started for a test that would only be skipped."""
    if not NODE_FOLDER.exists():
        missing("the real CLIs are not installed: uv run tools/install_clis.py")


@pytest.fixture(params=clis.WITH_TOOLS, ids=lambda kind: kind.__name__)
def cli(request, hive, model):
    return request.param(hive, model)


@pytest.fixture
def claude(hive, model):
    return clis.Claude(hive, model)


@pytest.fixture
def qwen(hive, model):
    return clis.Qwen(hive, model)


@pytest.fixture
def aider(hive, model):
    return clis.Aider(hive, model)
