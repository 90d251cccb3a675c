"""Sizing backwards: the cheapest fleet that serves a load within a latency target.

There are hundreds of layouts, and time to simulate a few dozen fleets. So each layout gets a floor
from its mean step, and they are simulated in order of that floor until none left could do better.
"""

import heapq
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, Generic, NamedTuple, TypeVar

from core.aside import aside
from core.catalogue.hardware import Gpu
from core.errors import Refusal
from core.sizing.deployment import Deployment
from core.sizing.estimate import BUSIEST, Estimate, Speed
from core.sizing.fleet import GPUS_IN_A_NODE, Fleet, even_splits
from core.sizing.limits import MAX_REQUESTS
from core.sizing.simulator.record import Times
from core.sizing.workload import Target
from core.units import HOUR, dtype_bytes

EFFORT: Final = 40_000
"""The requests and steps that one search may simulate. It is not a time, so results repeat."""
LONGEST_RUN: Final = 4000
"""The most requests of a run that ends which a search gives to one replica."""
_OFFERS: Final = 8
_CLOSE_ENOUGH: Final = 1.04
"""A large fleet is sized to within this, which is far inside the estimate's own error."""
_REACH: Final = 1.35
_BENEFIT_OF_DOUBT: Final = 1.03


@dataclass(frozen=True)
class Offer:
    plan: Deployment
    speed: Speed
    price: float | None
    """Of one GPU for an hour."""

    @property
    def gpus(self) -> int:
        return self.speed.run.fleet.gpus

    @property
    def per_hour(self) -> float | None:
        return None if self.price is None else self.gpus * self.price

    @property
    def per_million(self) -> float | None:
        """The cost of a million output tokens, with the fleet kept at this load."""
        return self.per_hour and self.per_hour / (self.speed.fleet_tokens_per_s * HOUR) * 1e6


class Quote(NamedTuple):
    """An offer without its run, which is megabytes to send between processes."""

    plan: Deployment
    fleet: Fleet
    ttft: Times
    tpot: Times
    per_hour: float | None
    per_million: float | None


_Fleet = TypeVar("_Fleet", Offer, Quote)


class Found(NamedTuple, Generic[_Fleet]):
    offers: list[_Fleet]
    """The best layout for each GPU and precision. Priced ones lead, by cost; the rest, by size."""
    untried: int
    """Layouts that might have beaten the first, if there had been time to simulate them."""


@aside
def quotes(
    plan: Deployment, target: Target, prices: Mapping[Gpu, float | None], least_bits: int
) -> Found[Quote]:
    """As `cheapest`, for a page."""
    offers, untried = cheapest(plan, target, prices, least_bits)
    quoted = [
        Quote(o.plan, o.speed.run.fleet, o.speed.ttft, o.speed.tpot, o.per_hour, o.per_million)
        for o in offers
    ]
    return Found(quoted, untried)


def cheapest(
    plan: Deployment, target: Target, prices: Mapping[Gpu, float | None], least_bits: int = 8
) -> Found[Offer]:
    layouts = [
        layout
        for gpu, price in prices.items()
        for dtype in _precisions(plan, gpu, least_bits)
        for changed in _layouts(replace(plan, gpu=gpu, weights=dtype))
        if (layout := _Layout(changed, target, price)).floor
    ]
    best: dict[tuple[Gpu, str], Offer] = {}
    offers: list[Offer] = []
    spent = 0
    heapq.heapify(layouts)
    while layouts and spent < EFFORT * (1 if offers else 1.25):
        if len(offers) == _OFFERS and layouts[0].rank >= _rank(offers[-1].gpus, offers[-1].price):
            break
        layout = heapq.heappop(layouts)
        kind = layout.plan.gpu, layout.plan.weight_dtype
        to_beat = best[kind].gpus if kind in best else math.inf
        # One that is far above its floor goes back in line. With time running out, any will do.
        reach = _REACH if offers or spent < EFFORT * 0.7 else math.inf
        spent -= layout.spent
        if offer := layout.smallest(to_beat, reach):
            best[kind] = offer
            offers = sorted(best.values(), key=lambda o: (*_rank(o.gpus, o.price), o.speed.tpot))
            del offers[_OFFERS:]
        elif layout.floor:
            heapq.heappush(layouts, layout)
        spent += layout.spent
    first = _rank(offers[0].gpus, offers[0].price) if offers else (math.inf, math.inf)
    return Found(offers, sum(layout.rank < first for layout in layouts))


def smallest(plan: Deployment, target: Target) -> Offer | None:
    """The fewest replicas of this very layout that meet the target."""
    layout = _Layout(plan, target, None, sizes_prefill=False)
    return layout.smallest(math.inf, math.inf) if layout.floor else None


def _rank(gpus: int, price: float | None) -> tuple[float, float]:
    return math.inf if price is None else gpus * price, gpus


def _precisions(plan: Deployment, gpu: Gpu, least_bits: int) -> list[str]:
    """A checkpoint that is stored in few bits is always allowed as it is, and never widened."""
    stored = plan.spec.weight_dtype
    others = "fp8" if gpu.fp8_tflops else "int8", "nvfp4" if gpu.family == "blackwell" else "int4"
    return [stored, *(x for x in others if least_bits / 8 <= dtype_bytes(x) < dtype_bytes(stored))]


def _layouts(plan: Deployment) -> Iterator[Deployment]:
    plain = replace(
        plan, replicas=None, pp=1, expert_parallel=False, dp_attention=False, prefill_replicas=0,
        prefill_tp=None,
    )  # fmt: skip
    spec, splits = plan.spec, even_splits(plan.spec)
    layouts = [replace(plain, tp=tp) for tp in splits]
    memory = Estimate(layouts[-1]).memory
    # A pipeline makes no token faster, so it is for weights that crowd a node, or for slow links.
    crowding = memory.weights / max(memory.weights + memory.cache, 1)
    if crowding > 0.5 and (pp := math.ceil(crowding / 0.7 + 0.5)) <= min(
        spec.n_layers, GPUS_IN_A_NODE
    ):
        layouts.append(replace(plain, tp=splits[-1], pp=pp))
    if plan.gpu.over_pcie:
        layouts += [replace(plain, tp=tp, pp=2) for tp in splits[:-1] if spec.n_layers > 1]
    elif spec.experts:
        layouts += [plain.spread_over(n) for n in (4, 8, 16, 32) if spec.experts.count % n == 0]
    yield from layouts
    if plan.prompt_tokens - plan.shared_prefix > 2 * plan.output_tokens and not plan.gpu.over_pcie:
        yield from (replace(layout, prefill_replicas=1) for layout in layouts)


class _Layout:
    def __init__(
        self, plan: Deployment, target: Target, price: float | None, sizes_prefill: bool = True
    ) -> None:
        self.plan, self.target, self.price, self.spent = plan, target, price, 0
        self.sizes_prefill = sizes_prefill and bool(plan.prefill_replicas)
        self.found = Estimate(replace(plan, replicas=None))
        self.floor = self._floor() if self.found.requests_per_replica else 0
        """No fewer replicas could meet the target. 0 if no number could."""

    @property
    def rank(self) -> tuple[float, float]:
        return _rank(self._gpus(self.floor), self.price)

    def __lt__(self, other: "_Layout") -> bool:
        """Of two that cost the same, the one with smaller replicas is simpler to run."""
        return (self.rank, self.plan.replica_gpus) < (other.rank, other.plan.replica_gpus)

    def smallest(self, to_beat: float, reach: float) -> Offer | None:
        """Within `reach` times the floor, and under `to_beat` GPUs. A failure raises the floor."""
        fleets = range(1, self._most_replicas() + 1)
        ceiling = bisect_left(fleets, True, key=lambda n: self._gpus(n) >= to_beat)
        most = math.ceil(min(ceiling, self.floor * reach))
        failed, best = self.floor - 1, None
        # Most layouts either pass at their floor or fail at the limit, so those are tried first.
        replicas = most if self.spent or ceiling < len(fleets) else self.floor
        while failed < replicas <= most:
            if offer := self._try(replicas):
                best, most = offer, min(int(replicas / _CLOSE_ENOUGH), replicas - 1)
            else:
                failed = replicas
            replicas = (failed + most + 1) // 2 if best else min(2 * failed, most)
        self.floor = failed + 1 if failed < ceiling and self.floor <= ceiling else 0
        return best

    def _try(self, replicas: int) -> Offer | None:
        plan = replace(self.plan, replicas=replicas, prefill_replicas=self._prefill(replicas))
        try:
            speed = Estimate(plan, give_up=self.target).speed
        except Refusal:  # The run is too large to simulate on so few replicas.
            self.spent += 100
            return None
        assert speed
        run = speed.run
        self.spent += len(run.requests) + len(run.steps) + len(run.prefill_steps)
        met = run.miss(self.target) <= 1 and not speed.overloaded
        return Offer(plan, speed, self.price) if met else None

    def _floor(self) -> int:
        found, plan, target = self.found, self.plan, self.target
        balance, prefill = found.balance, found.prefill or found.balance
        longer = 1 + 2.5 * plan.spread if target.statistic == "p99" else 1 / (1 + plan.spread**2)
        first = prefill.with_prompts(0, 1) * longer + prefill.step.front_end(plan.prompt_tokens)
        allowed = target.tpot * balance.gain * _BENEFIT_OF_DOUBT
        if (
            first > target.ttft * _BENEFIT_OF_DOUBT
            or sum(balance.step(1, balance.context)) > allowed
        ):
            return 0
        batches = range(2, found.at_once + 1)
        batch = 1 + bisect_left(batches, True, key=lambda n: balance.step_seconds(n) > allowed)
        if plan.request_rate:
            replicas = plan.request_rate / min(balance.rate(batch), found.safe_rate)
        else:
            # Clients may queue for a full batch, as long as the first token allows. In a run that
            # ends, the mean one waits for half the queue.
            patience = target.ttft * (2 if plan.requests and target.statistic != "p99" else 1)
            if batch == found.at_once and balance.step_seconds(balance.largest) <= allowed:
                batch = balance.largest + int(min(patience * balance.capacity, MAX_REQUESTS))
            replicas = max(self._most_replicas() / batch, (plan.requests or 0) / LONGEST_RUN)
        return min(math.ceil(replicas), MAX_REQUESTS)

    def _most_replicas(self) -> int:
        """With so many, a request nearly always has one to itself."""
        plan = self.plan
        if plan.request_rate:
            return min(math.ceil(20 * plan.request_rate / self.found.balance.rate(1)), MAX_REQUESTS)
        return min(filter(None, [plan.concurrency, plan.requests]))

    def _prefill(self, replicas: int) -> int:
        """Enough to keep up, and more as the decode workers grow past their floor."""
        if not self.sizes_prefill:
            return self.plan.prefill_replicas
        return min(math.ceil(self._prefill_share * replicas), MAX_REQUESTS)

    @cached_property
    def _prefill_share(self) -> float:
        found, floor = self.found, self._floor()
        assert found.prefill
        rate = self.plan.request_rate
        if not rate:
            rate = (
                found.balance.rate(max(min(self._most_replicas() / floor, found.at_once), 1))
                * floor
            )
        return rate / found.prefill.prefill_capacity / BUSIEST / floor

    def _gpus(self, replicas: int) -> int:
        prefilling = self._prefill(replicas) * (self.plan.prefill_tp or self.plan.tp)
        return (replicas * self.plan.tp + prefilling) * self.plan.pp
