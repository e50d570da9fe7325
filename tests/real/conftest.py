from pathlib import Path

import pytest

from tests.support import clis


def pytest_collection_modifyitems(items):
    """On a crowded machine, the CLIs' own interfaces now and then drop a key."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.fixture
def claude(hive, model):
    return clis.Claude(hive, model)


@pytest.fixture
def qwen(hive, model):
    return clis.Qwen(hive, model)


@pytest.fixture
def aider(hive, model):
    return clis.Aider(hive, model)
