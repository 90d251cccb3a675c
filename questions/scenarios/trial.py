"""A service held against its latency targets, for the verdict on a design or on a fix.

Targets are on the 95th percentile. In a run short enough to wait for, the 99th rests on a handful
of requests, and a verdict on it would be partly luck.
"""

import math
import statistics
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Final, NamedTuple

from core.aside import aside
from core.sizing.balance import Balance
from core.sizing.constants import fitted
from core.sizing.engine import Engine
from core.sizing.fleet import Fleet
from core.sizing.simulator.service import simulate
from core.sizing.workload import Workload
from core.units import show

SAMPLE: Final = 400
CLEAR: Final = 0.9
_HOPELESS: Final = 1.2
"""A first run that takes between these two shares of a target is too close to call."""
_RUNS_IF_CLOSE: Final = 4
_MOST_OVERLOAD: Final = 1.3
"""More traffic than this would only lengthen the queue, and the time to simulate it."""


class Service(NamedTuple):
    load: Workload
    fleet: Fleet
    engine: Engine

    @property
    def rate(self) -> float:
        return self.load.rate or 0

    def balance(self) -> Balance:
        return Balance(*self, fitted().constants)

    def capacity(self) -> float:
        """About the most requests a second that it can finish."""
        most = self.balance().capacity * self.fleet.replicas
        if workers := self.fleet.prefill_replicas:
            pool = self._replace(fleet=self.fleet.prefill_pool)
            return min(most, pool.balance().prefill_capacity * workers)
        return most

    def under(self, **changes: float) -> "Service":
        """With these fields of its load changed."""
        return self._replace(load=replace(self.load, **changes))  # type: ignore[arg-type]


class Latency(NamedTuple):
    """Seconds to the first token, and for each one after."""

    ttft: float
    tpot: float

    def over(self, targets: "Latency") -> float:
        """At 1 or less, both targets are met."""
        return max(self.ttft / targets.ttft, self.tpot / targets.tpot)


class Trial(NamedTuple):
    p95: Latency
    """If the service cannot keep up, its time to the first token is infinite."""
    bound: str
    """A key of the simulator's `BOUNDS`."""


class Check(NamedTuple):
    label: str
    wanted: str
    got: str
    met: bool

    @property
    def outcome(self) -> str:
        """With its mark. A near miss may round to the very figure that was wanted."""
        looks_met = not self.met and f" {self.got}".endswith(f" {self.wanted}")
        return f"{'✓' if self.met else '✗'} {self.got}{', rounded: it just misses' * looks_met}"


def p95(values: Iterable[float]) -> float:
    listed = list(values)
    return statistics.quantiles(listed, n=20, method="inclusive")[-1] if listed[1:] else listed[0]


@lru_cache(maxsize=4096)
@aside
def run_once(service: Service) -> Trial:
    capacity = service.capacity()
    run = simulate(*service.under(rate=min(service.rate, _MOST_OVERLOAD * capacity)), sample=SAMPLE)
    ttft = p95(request.ttft for request in run.measured) if service.rate <= capacity else math.inf
    return Trial(Latency(ttft, p95(request.tpot for request in run.measured)), run.bound)


def trial(service: Service, targets: Latency) -> Trial:
    """A close call is run again with other arrivals, and judged on the median."""
    first = run_once(service)
    if not CLEAR < first.p95.over(targets) < _HOPELESS:
        return first
    seeds = range(service.load.seed, service.load.seed + _RUNS_IF_CLOSE)
    times = [run_once(service.under(seed=seed)).p95 for seed in seeds]
    return first._replace(p95=Latency(*map(statistics.median, zip(*times, strict=True))))


def latency_checks(got: Latency, targets: Latency) -> list[Check]:
    labels = "First token, p95", "Each later token, p95"
    return [
        Check(
            label,
            show(most, "s"),
            "The queue only grows" if math.isinf(took) else show(took, "s"),
            took <= most,
        )
        for label, took, most in zip(labels, got, targets, strict=True)
    ]


def rounded_up(value: float) -> float:
    """To two significant figures, as a target or a budget is stated."""
    places = 1 - math.floor(math.log10(value))
    scale = math.pow(10, places)
    return round(math.ceil(round(value * scale, 6)) / scale, places)
