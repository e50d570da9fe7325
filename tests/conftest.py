import os
import signal

import pytest
from hypothesis import settings

from hivewire.demo.model_server import ModelServer
from tests.support import needs
from tests.support.bridge import RawServer
from tests.support.hive import Hive
from tests.support.shop import Shop
from tests.support.terminal import Terminal

pytest_plugins = ["tests.support.page_fixtures", "tests.support.team"]
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
# In a shell's background job it is ignored, which the commands that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers(config):
    """Tests often wait for other processes, so more workers than cores is quicker. Not by as much
    for the slow ones, in which a real CLI can keep a core busy."""
    return min(int(os.cpu_count() * (1.5 if config.getoption("--slow") else 2)), 12)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: uv run pytest --slow")


@pytest.fixture(autouse=True)
def _outside_any_agent(monkeypatch):
    for name in ("AGENT_ID", "HIVE_HOME", "HIVE_SOCK", "HIVE_LAUNCH", "HIVE_OVERRIDES"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cold_hive(tmp_path_factory):
    """A hive whose daemon has not been started, in a folder that needs quoting."""
    hive = Hive(tmp_path_factory.mktemp("t"), "My Team's hive")
    yield hive
    hive.close()


@pytest.fixture
def hive(cold_hive):
    cold_hive.start_daemon()
    return cold_hive


@pytest.fixture
def shop(hive):
    return Shop(hive)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def upstream():
    with RawServer() as server:
        yield server


@pytest.fixture
def tmux():
    needs.program("tmux")


@pytest.fixture
def terminal(cold_hive):
    terminal = Terminal(cold_hive)
    yield terminal
    terminal.close()
