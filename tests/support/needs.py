import os

import pytest


def missing(what):
    """CI installs all that the tests need, so there a lack is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)
