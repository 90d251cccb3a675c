"""A serving engine at work. All but `queue` and `router` are runs of the simulator."""

import math
from functools import cache
from itertools import islice
from typing import Final

from core.arithmetic import serving
from core.catalogue.hardware import get_gpu
from core.catalogue.models import preset
from core.sizing.engine import Engine
from core.sizing.fleet import Fleet
from core.sizing.simulator.paging import block_tables
from core.sizing.simulator.record import Run
from core.sizing.simulator.service import simulate
from core.sizing.workload import Target, Workload
from core.units import show
from questions.pictures.drawing import (
    EMPTY,
    HUES,
    SERIES,
    UNUSED,
    Axis,
    Cell,
    Grid,
    Hue,
    Lanes,
    Line,
    Plot,
    Point,
    Span,
    Words,
    axis,
)
from questions.pictures.picture import Figure, Frame, choice, declare, figure, slider

_PHASES: Final[dict[str, Hue]] = {name: HUES[name] for name in ("Queued", "Prefill", "Decode")}
_NAMES: Final = "ABCDE"
_OUTPUTS: Final = (40, 200, 60, 100, 160, 40, 80, 120)
_LONG_PROMPT: Final = 8000
_BLOCK, _BLOCKS, _BLOCKS_IN_A_ROW = 4, 16, 4
_RATES: Final = range(4, 15, 2)
_PREFIXES, _REPLICAS = "ABAACABAACABACA", 3
_TARGET: Final = Target(ttft=1, tpot=0.03)


def _fleet() -> Fleet:
    return Fleet(preset("llama-3.1-8b"), get_gpu("h100-sxm"))


def _seconds(end: float, step: float) -> Axis:
    return axis("Time", [n * step for n in range(math.ceil(end / step) + 1)], "s")


def _batched(continuous: bool, slots: int) -> Run:
    load = Workload(script=tuple((0, 500, output) for output in _OUTPUTS))
    return simulate(load, _fleet(), Engine(continuous=continuous, max_sequences=slots))


@declare(
    "batching",
    "Eight requests arrive together at Llama-3.1-8B on an H100",
    choice("continuous", "Batching", [(False, "Static"), (True, "Continuous")]),
    choice("slots", "Slots in the batch", [(2, "2"), (4, "4"), (8, "8")], 4),
)
def batching(continuous: bool, slots: int) -> Frame:
    run, lanes = _batched(continuous, slots), []
    for request in run.requests:
        spans = [Span(_PHASES[phase.name], phase.start, phase.end) for phase in request.phases()]
        if not continuous:
            batch_end = max(
                r.phases()[-1].end for r in run.requests if r.started == request.started
            )
            spans.append(Span(UNUSED, spans[-1].end, batch_end))
        lanes.append((str(request.number + 1), spans))
    steps = sum(step.repeats for step in run.steps)
    use = sum(_OUTPUTS) / (slots * steps)
    rule = "as soon as its request ends" if continuous else "only when the whole batch has ended"
    return Frame(
        [Lanes("", _seconds(_batched(False, slots).end, 1), lanes)],
        f"A slot is filled again {rule}, and all eight are done after {show(run.end, 's')}.",
        {
            "steps": Figure("Steps", steps),
            "use": Figure("Slot-steps that make a token", use, "share"),
            "ttft": Figure("Mean wait for a first token", run.ttft.mean, "s"),
        },
        {**_PHASES, "Slot held empty": UNUSED},
    )


def _stalled(budget: int) -> Run:
    load = Workload(script=((0, 16, 40), (0.05, _LONG_PROMPT, 1)))
    return simulate(load, _fleet(), Engine(max_tokens=budget), trace=True)


@declare(
    "stall",
    f"A prompt of {_LONG_PROMPT:,} tokens arrives while a reply is streaming",
    slider("budget", "Most tokens in a step", [256, 512, 1024, 2048, 4096, 8192], 8192),
)
def stall(budget: int) -> Frame:
    run = _stalled(budget)
    long = run.requests[1]
    steps = [step for step in run.steps if step.decoding]
    spans = [
        Span(_PHASES["Prefill" if s.prefill else "Decode"], s.start, s.start + s.seconds)
        for s in steps
    ]
    waits = [Span(_PHASES[phase.name], phase.start, phase.end) for phase in long.phases()[:2]]
    gap, chunks = max(step.seconds for step in steps), sum(bool(step.prefill) for step in steps)
    return Frame(
        [
            Lanes(
                "The stream gains a token at the end of each step",
                _seconds(_stalled(8192).end, 0.2),
                [("Steps", spans), ("Prompt", waits)],
            )
        ],
        f"The prompt goes through in {show(chunks, 'steps')}, and the stream's longest pause is "
        f"{show(gap, 's')}.",
        {
            "gap": Figure("Longest pause", gap, "s"),
            "ttft": Figure("The prompt's first token", long.ttft, "s"),
            "chunks": Figure("Chunks", chunks),
        },
        _PHASES,
    )


@declare(
    "paging",
    f"Five requests and a cache of {_BLOCKS} blocks, of {_BLOCK} tokens each",
    choice(
        "scheme",
        "Memory is",
        [("reserved", "Reserved"), ("paged", "Paged"), ("shared", "Paged and shared")],
    ),
    slider("step", "Step", range(1, 11), 1),
)
def paging(scheme: str, step: int) -> Frame:
    load = Workload(script=((0, 10, 11),) * 5, shared_prefix=8 * (scheme == "shared"))
    engine = Engine(
        block=_BLOCK, cache_tokens=_BLOCK * _BLOCKS, reserve_output=scheme == "reserved"
    )
    run = simulate(load, _fleet(), engine, trace=True)
    tables, lengths = next(islice(block_tables(run), step - 1, None)), run.steps[step - 1].lengths
    assert lengths
    blocks, empty = [[EMPTY] * _BLOCK for _ in range(_BLOCKS)], 0
    for number, table in tables.items():
        for place, block in enumerate(table):
            filled = min(max(lengths[number] - place * _BLOCK, 0), _BLOCK)
            shared = place * _BLOCK < run.requests[number].shared
            token = Cell(UNUSED, 1, "∗") if shared else Cell(SERIES[number], 1, _NAMES[number])
            blocks[block] = [token] * filled + [Cell(SERIES[number], 0.22)] * (_BLOCK - filled)
            empty += _BLOCK - filled
    rows = [
        [cell for block in blocks[first : first + _BLOCKS_IN_A_ROW] for cell in (*block, None)][:-1]
        for first in range(0, _BLOCKS, _BLOCKS_IN_A_ROW)
    ]
    names = [
        f"{first + 1}–{first + _BLOCKS_IN_A_ROW}" for first in range(0, _BLOCKS, _BLOCKS_IN_A_ROW)
    ]
    preempted = sum(earlier.preempted for earlier in run.steps[:step])

    def listed(number: int) -> Cell:
        if number not in tables:
            return Cell(UNUSED, 0, f"{_NAMES[number]}: {'preempted' if preempted else 'waiting'}")
        return Cell(
            SERIES[number],
            0.6,
            f"{_NAMES[number]}: {', '.join(str(b + 1) for b in tables[number])}",
        )

    used = len({block for table in tables.values() for block in table})
    said = "A letter is a token, and a pale slot is held but empty" + ". ∗ is shared" * (
        scheme == "shared"
    )
    return Frame(
        [
            Grid(said, rows, names),
            Words("Each request's blocks", [listed(r.number) for r in run.requests]),
        ],
        f"{len(tables)} requests are running in {used} blocks"
        + (f", after {preempted} had to give up blocks that others needed." if preempted else "."),
        {
            "running": Figure("Running", len(tables)),
            "blocks": Figure("Blocks in use", used),
            "empty": Figure("Slots held but empty", empty),
            "preempted": Figure("Preempted", preempted),
        },
    )


@declare(
    "queue",
    "One server, random arrivals, and 100 ms of work in the average request",
    slider(
        "busy",
        "Time spent busy",
        [0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95],
        0.5,
        lambda share: f"{share:.0%}",
    ),
)
def queue(busy: float) -> Frame:
    service = 0.1
    latency = serving.time_in_system(service, busy)
    curve = [(n / 100, serving.time_in_system(service, n / 100).value) for n in range(96)]
    across = axis("Time spent busy", [n / 4 for n in range(5)], "share")
    up = axis("Mean time from arrival to answer", [n / 2 for n in range(5)], "s")
    return Frame(
        [Plot("", across, up, [Line("orange", curve)], [Point("orange", busy, latency.value)])],
        f"When the server is busy {busy:.0%} of the time, a request spends "
        f"{show(latency.value - service, 's')} in the queue, on average.",
        {
            "latency": figure("Latency", latency),
            "in_flight": figure("In flight", serving.in_flight(busy / service, latency)),
        },
    )


@cache
def _under_load(rate: int) -> tuple[float, float, float, float]:
    """Requests finished a second, the share on target, and the mean TTFT and TPOT."""
    run = simulate(Workload(prompt=1500, output=300, rate=rate, spread=0.5), _fleet())
    finished = min(rate, len(run.finished) / (run.end - run.start))
    return finished, run.on_target(_TARGET), run.ttft.mean, run.tpot.mean


@declare(
    "load",
    "Llama-3.1-8B on one H100, with about 1,500 tokens in and 300 out",
    slider("rate", "Arrivals a second", _RATES, 6),
)
def load(rate: int) -> Frame:
    every = {own: _under_load(own) for own in _RATES}
    done = {own: row[0] for own, row in every.items()}
    good = {own: serving.goodput(*row[:2]).value for own, row in every.items()}
    _, on_target, ttft, tpot = every[rate]
    plot = Plot(
        "",
        axis("Arrivals a second", _RATES),
        axis("Requests a second", range(0, 16, 5)),
        [Line("grey", list(done.items())), Line("green", list(good.items()))],
        [Point("grey", rate, done[rate]), Point("green", rate, good[rate])],
    )
    return Frame(
        [plot],
        f"At {rate} arrivals a second, {on_target:.0%} get their first token within "
        f"{show(_TARGET.ttft, 's')} and the others {show(_TARGET.tpot, 's')} apart or less.",
        {
            "throughput": Figure("Throughput", done[rate], "requests/s"),
            "goodput": Figure("Goodput", good[rate], "requests/s"),
            "ttft": Figure("TTFT", ttft, "s"),
            "tpot": Figure("TPOT", tpot, "s"),
        },
        {"Finished": "grey", "Finished on target": "green"},
    )


@declare(
    "router",
    f"{len(_PREFIXES)} requests, with three prefixes among them, go to {_REPLICAS} replicas",
    choice("rule", "Route by", [("load", "Load"), ("prefix", "Prefix"), ("both", "Both")]),
)
def router(rule: str) -> Frame:
    queues: list[list[str]] = [[] for _ in range(_REPLICAS)]
    most_ahead = {"load": -1, "prefix": math.inf, "both": 2}[rule]
    for prefix in _PREFIXES:
        lightest = min(queues, key=len)
        warm = (q for q in queues if prefix in q and len(q) - len(lightest) <= most_ahead)
        min(warm, key=len, default=lightest).append(prefix)
    width = max(map(_PREFIXES.count, _PREFIXES))
    rows = [
        [
            Cell("green" if prefix in own[:n] else "orange", 1, prefix)
            for n, prefix in enumerate(own)
        ]
        + [EMPTY] * (width - len(own))
        for own in queues
    ]
    prefills, busiest = sum(len(set(own)) for own in queues), max(map(len, queues))
    return Frame(
        [
            Grid(
                "A letter is a request's prefix",
                rows,
                [f"Replica {n + 1}" for n in range(_REPLICAS)],
            )
        ],
        f"There are {prefills} prefills of a prefix, and one replica gets {busiest} requests.",
        {
            "prefills": Figure("Prefixes prefilled", prefills),
            "busiest": Figure("Busiest replica", busiest, "requests"),
        },
        {"Prefix prefilled": "orange", "Prefix found in the cache": "green"},
    )
