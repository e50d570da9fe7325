import pytest

from tests.support import clis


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
