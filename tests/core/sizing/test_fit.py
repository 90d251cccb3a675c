"""The saved constants against the published rows, and the method that fits them."""

import pytest
from pytest import approx

from benchmarks.fitting import Model, error
from benchmarks.predicting import simulated
from benchmarks.published import published
from core.sizing.constants import described, fitted
from tests.sweeps import sample

MODEL = Model(described(), simulated)


def test_the_saved_constants_are_the_described_ones_and_name_no_model():
    names = [name for group in described().values() for name in group]
    assert list(fitted().constants) == names
    families = {
        row.plan.spec.family for table in ("speed", "workloads") for row in published(table)
    }
    assert not families & set("_".join(names).split("_"))


@pytest.mark.parametrize("table", [*sample(["speed", "workloads"], 1), "cache_tokens"])
def test_the_code_is_the_code_that_was_fitted(table):
    """If this fails, run benchmarks/fit_sizing.py with --write, to renew the held-out errors."""
    now = error([MODEL.ratio(row, fitted().constants) for row in published(table)])
    saved = fitted().in_sample[table]
    assert now.rows == saved.rows == fitted().errors[table].rows
    assert (now.median, now.p90) == approx((saved.median, saved.p90), rel=0.05)


def test_a_held_out_publisher_cannot_move_its_own_prediction():
    rows = published("cache_tokens")
    own = rows[0].publisher
    moved = [row._replace(value=row.value * 1.03) if row.publisher == own else row for row in rows]
    before, after = MODEL.held_out(rows), MODEL.held_out(moved)
    assert [name for name in before if before[name] == after[name]] == [own]
    assert MODEL.fit(moved)["sampler"] < MODEL.fit(rows)["sampler"]


def test_the_fit_finds_a_constant_that_was_planted():
    truth = MODEL.priors | {"bandwidth": 0.82}
    rows = [row for row in published("speed") if row.plan.concurrency == 1][::2]
    made_up = [row._replace(value=row.value * MODEL.ratio(row, truth)) for row in rows]
    assert 0.82 <= MODEL.fit(made_up)["bandwidth"] < 0.86 < MODEL.priors["bandwidth"]


@pytest.mark.parametrize("name", ["bandwidth", "compute", "launch"])
def test_the_fits_shortcut_follows_the_simulation(name):
    k = fitted().constants
    near = k | {name: k[name] * 1.1}
    for row in published("speed")[::9]:
        assert simulated(row, k)(near) == approx(simulated(row, near)(near), rel=0.03), row
