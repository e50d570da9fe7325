"""The fuzzers' targets, on their seeds and on a few seeded changes to each."""

import random

import pytest

from tests.support.fuzzing import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_targets_own_checks_hold(name):
    (check, seeds), dice = TARGETS[name], random.Random(1)
    for seed in seeds:
        check(seed)
        for _ in range(40):
            check(dice.randbytes(3) + seed[3:])
            check(seed[: dice.randrange(len(seed))])
