"""What a test needs of the machine."""

import os
import shutil

import pytest


def missing(what):
    """`.ci/run` installs all that the tests need, and sets this so that nothing is skipped."""
    (pytest.fail if os.environ.get("HIVEWIRE_REQUIRE_TOOLS") else pytest.skip)(what)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")
