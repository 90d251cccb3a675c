import os

import pytest

from core import aside
from core.catalogue.hardware import get_gpu
from core.catalogue.models import preset
from core.errors import Refusal
from core.sizing.deployment import Deployment
from core.sizing.search import cheapest, quotes
from core.sizing.workload import Target


@aside.aside
def process_id(refuse=False):
    if refuse:
        raise Refusal("No.")
    return os.getpid()


@pytest.fixture
def in_a_child(monkeypatch):
    monkeypatch.setattr(aside, "_child", None)
    aside.use_a_child(polite=False)
    child = aside._child
    yield
    child.start().end()


def test_a_marked_function_runs_here_until_a_child_is_asked_for():
    assert process_id() == os.getpid()


def test_in_the_child_it_gives_its_result_or_its_refusal(in_a_child):
    assert process_id() == process_id() != os.getpid()
    with pytest.raises(Refusal, match=r"^No\.$"):
        process_id(refuse=True)


def test_a_search_finds_the_same_fleets_there(in_a_child):
    gpu = get_gpu("h100-sxm")
    asked = Deployment(preset("llama-3-8b"), gpu, 2048, 50), Target(2, 0.05), {gpu: 3.0}
    there, here = quotes(*asked, 8)[0], cheapest(*asked, 8).offers
    assert there and [(q.plan, q.tpot, q.per_million) for q in there] == [
        (offer.plan, offer.speed.tpot, offer.per_million) for offer in here
    ]
