import pytest

from tests.support import clis


@pytest.fixture
def claude(hive, model):
    return clis.Claude(hive, model)
