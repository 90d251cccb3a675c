"""The lab: predict, measure and cancel, with a real child process."""

import re
from dataclasses import replace

import psutil
from playwright.sync_api import expect

from core.measure.records import Machine, Result
from tests.commands import MEASURING_CHILD
from tests.sweeps import slow

SLOW = 180_000


def measuring(server):
    children = psutil.Process(server.process.pid).children(recursive=True)
    return [child for child in children if MEASURING_CHILD in child.cmdline()]


def predict(page, text):
    box = page.get_by_label("Your prediction")
    box.fill(text)
    box.press("Enter")


def test_a_prediction_stands_beside_the_floor_and_the_measurement(visit, server, stored):
    page = visit("/measure?model=gpt2&dtype=fp32")
    page.get_by_role("button", name="Measure").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("Predict first")
    assert not measuring(server)

    predict(page, "0.5 GB / 20 GB/s")
    result = page.locator(".st-key-measure-result")
    all_three = re.compile(r"Your prediction25 ms.*Floor on this machine\d.*Measured\d")
    expect(result).to_contain_text(all_three, timeout=SLOW)
    page.reload()
    expect(result).to_contain_text(all_three)
    saved = stored.note("measure-step", Result)
    assert (saved.prediction, saved.machine.dtype) == (0.025, "fp32")
    assert saved.machine.versions["torch"] in result.inner_text()

    # Other tests may be keeping the cores busy, and a probe taken then is not kept.
    assert stored.note("machine", Machine) == (None if saved.machine.disturbed else saved.machine)
    stored.save_note("machine", replace(saved.machine, disturbed=False))
    page.reload()
    page.get_by_role("link", name="Size a deployment on this machine").click()
    expect(page.locator(".st-key-size-answer")).to_contain_text("on This machine (")


@slow
def test_a_sweep_is_plotted_as_it_runs_and_can_be_cancelled(visit, server):
    page = visit("/measure?model=llama-3.2-1b&experiment=batch")
    predict(page, "1.5")
    expect(page.locator(".st-key-measure-chart-0 .point").first).to_be_attached(timeout=SLOW)
    assert measuring(server)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("Cancelled. That run was not saved.")
    expect(page.locator(".st-key-measure-result")).to_have_count(0)
    assert not measuring(server)
    expect(page.get_by_role("button", name="Measure")).to_be_enabled()
