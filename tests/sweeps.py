"""An exhaustive sweep runs whole in CI, and on a seeded sample everywhere else."""

import math
import os
import random

import pytest

WHOLE = os.environ.get("SHAPEWISE_TEST_SWEEPS") == "whole"
slow = pytest.mark.skipif(not WHOLE, reason="It is slow, so only a whole run has it")


def sample(cases, count, seed=0):
    """`count` of the cases, in their order, or all of them in a whole run.

    Give each test of a family its own `seed`, such as its name, so that together they cover more.
    """
    cases = list(cases)
    if WHOLE or count >= len(cases):
        return cases
    return [cases[place] for place in sorted(random.Random(seed).sample(range(len(cases)), count))]


def trials(count):
    """How many random trials to make: `count` in a whole run, and otherwise a fifth of them."""
    return count if WHOLE else math.ceil(count / 5)
