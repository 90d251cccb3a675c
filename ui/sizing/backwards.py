"""Asking it backwards: a latency target and prices in, the cheapest fleet out."""

from typing import Final, cast

import streamlit as st

from core.catalogue.hardware import Gpu, gpus
from core.sizing.deployment import Deployment
from core.sizing.report import Report, costs
from core.sizing.search import LONGEST_RUN, Found, Quote, quotes
from core.sizing.wording import fleet_name
from core.sizing.workload import Statistic, Target
from core.units import show
from questions.lab.prediction import read_seconds
from ui.common.url import Choice, Number
from ui.common.widgets import say
from ui.sizing import scenario
from ui.sizing.scenario import CUSTOM
from ui.sizing.text import table, verbatim


class _Milliseconds(Number):
    def read(self, text: str) -> float:
        has_unit = text[-1].isalpha() and text[-1] not in "kK"
        return round(1000 * read_seconds(text), 6) if has_unit else super().read(text)


TTFT = _Milliseconds("ttft", "First token, ms", "2000", 0.1, whole=False)
TPOT = _Milliseconds("tpot", "Each token after, ms", "50", 0.1, whole=False)
BITS = Choice(
    "bits", "Weights", "8", {"16": "As stored", "8": "Down to 8 bits", "4": "Down to 4 bits"}
)
HELD = Choice(
    "held", "Held to these", "mean", {"mean": "The mean", "p50": "The median", "p99": "p99"}
)
_NAMES: Final = {slug: gpu.name for slug, gpu in gpus().items()} | {CUSTOM: "Your GPU"}
PRICES: Final = {
    slug: Number(f"price_{slug}", name, "", 0.001, 1e6, whole=False, blank="$ an hour")
    for slug, name in _NAMES.items()
}
FIELDS: Final = (TTFT, TPOT, HELD, BITS, *PRICES.values())


def price(setting: Number) -> float | None:
    return setting.value if setting.text else None


def target() -> Target:
    return Target(TTFT.value / 1000, TPOT.value / 1000, cast(Statistic, HELD.text))


def _prices(own: Gpu) -> dict[Gpu, float | None]:
    cards = gpus() | ({} if own in gpus().values() else {CUSTOM: own})
    box = st.expander("Your prices, for one GPU for an hour", key="size-prices", on_change="rerun")
    if box.open:
        with box, st.container(horizontal=True):
            for slug in cards:
                PRICES[slug].draw(115)
    return {gpu: price(PRICES[slug]) for slug, gpu in cards.items()}


def _row(offer: Quote) -> list[str]:
    times = (show(getattr(times, HELD.text), "s", 2) for times in (offer.ttft, offer.tpot))
    return [fleet_name(offer.plan, offer.fleet), *costs(offer).values(), *times]


def _search(plan: Deployment, prices: dict[Gpu, float | None]) -> Found[Quote]:
    """It takes a second or two, so the last one is kept for reruns that ask the same."""
    asked = plan, target(), prices, int(BITS.text)
    if st.session_state.get("size-searched") != asked:
        with st.spinner("Simulating the likeliest fleets"):
            found = quotes(*asked)
        st.session_state["size-searched"], st.session_state["size-found"] = asked, found
    return cast(Found[Quote], st.session_state["size-found"])


def cheapest_fleet(report: Report) -> None:
    say("The smallest fleet of each kind that serves the load above within these times.")
    with st.container(horizontal=True):
        for field in (TTFT, TPOT, HELD, BITS):
            field.draw(160)
    prices = _prices(report.plan.gpu)
    offers, untried = _search(report.plan, prices)
    if not offers:
        nothing = "No fleet that was tried meets" if untried else "Nothing meets"
        st.info(f"{nothing} this target. Allow more time, fewer bits or a shorter context.")
        return
    best = offers[0]
    fleet = fleet_name(best.plan, best.fleet)
    if best.per_hour is not None and best.per_million is not None:
        verbatim(
            f"Cheapest: {fleet}, for {show(best.per_hour, '$')} an hour, or "
            f"{show(best.per_million, '$')} a million output tokens.",
            "sw-prompt",
        )
    elif any(prices.values()):
        verbatim(f"No GPU that you priced meets the target. Fewest GPUs: {fleet}.", "sw-prompt")
    else:
        verbatim(f"Fewest GPUs: {fleet}. Enter your prices to sort by cost.", "sw-prompt")
    scenario.offer("Use this fleet", best.plan, report.plan)
    table(
        [["Fleet", "An hour", "A million tokens", "First token", "Each after"], *map(_row, offers)]
    )
    note = "Token costs assume that the load never lets up. Leave room for the error."
    if (report.plan.requests or 0) > LONGEST_RUN:
        note += (
            f" No fleet was tried that gives a replica over {LONGEST_RUN:,} requests of the run."
        )
    if untried:
        note += f" The search stopped with {show(untried, 'layouts')} untried that might do better."
    say(note, "sw-quiet")
