"""Many GPUs: what each one holds, what it sends, and when it waits."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from core.arithmetic import cache, counts, flops, overlap, parallel, sequence, serving, training
from core.catalogue.hardware import get_gpu
from core.catalogue.models import preset
from core.sizing.napkin import rounded_params, step_with_cache
from core.units import GB, show
from questions.pictures import toy
from questions.pictures.drawing import (
    ACTIVATIONS,
    CACHE,
    EMPTY,
    HUES,
    OVERHEAD,
    SERIES,
    UNUSED,
    WEIGHTS,
    Bar,
    Bars,
    Cell,
    Equation,
    Grid,
    Hue,
    Lanes,
    Span,
    axis,
)
from questions.pictures.picture import Figure, Frame, choice, declare, figure, slider

_RING: Final = 4
_LINK: Final = choice("link", "Links", [("nvlink", "NVLink"), ("network", "Network")])
_SCHEDULES: Final = {"gpipe": "GPipe", "1f1b": "1F1B"}
_BATCH: Final = 2**20
_CLUSTER, _FFN = 1024, (8192, 32768)
_TOKENS, _WIDTH, _HIDDEN = 2, 4, 8


def ring_holdings(steps: int) -> list[list[set[int]]]:
    """For each device and each slice, the devices whose values have been added into it."""
    held = [[{device} for _ in range(_RING)] for device in range(_RING)]
    for step in range(steps):
        for device in range(_RING):
            piece = (device - step) % _RING
            held[(device + 1) % _RING][piece] |= held[device][piece]
    return held


@declare(
    "ring",
    f"An all-reduce round a ring of {_RING} GPUs",
    slider("step", "Steps", range(2 * _RING - 1), 0),
)
def ring(step: int) -> Frame:
    held = ring_holdings(step)

    def cell(device: int, piece: int) -> Cell:
        added, new = held[device][piece], step > 0 and piece == (device - step) % _RING
        letters = "".join("abcd"[source] for source in sorted(added))
        return Cell("green" if len(added) == _RING else "orange", len(added) / _RING, letters, new)

    places = range(_RING)
    grid = Grid(
        "A column is a slice of the tensor. Its letters say whose numbers are in the sum.",
        [[cell(device, piece) for piece in places] for device in places],
        [f"GPU {letter}" for letter in "abcd"],
    )
    if not step:
        said = "Each GPU starts with its own numbers, cut into as many slices as there are GPUs."
    elif step < _RING:
        said = "Reduce-scatter: each GPU passes one slice to the next, which adds it to its own."
    else:
        said = "All-gather: each GPU passes a finished slice to the next, which keeps a copy."
    return Frame(
        [grid],
        said,
        {
            "sent": Figure("Sent by each GPU, in tensors", step / _RING),
            "finished": Figure("Finished slices on each", sum(len(s) == _RING for s in held[0])),
        },
        {"Partial sum": "orange", "Full sum": "green"},
    )


def _link_speed(link: str) -> float:
    return get_gpu("h100-sxm").link_gb_s * GB if link == "nvlink" else serving.link_speed(400).value


def _race(work: str, computing: float, sent: float, link: str, limit: Figure) -> Frame:
    """Arithmetic at an H100's peak, against the all-reduce that goes with it."""
    sending = sent / _link_speed(link)
    bars = [
        Bar(work, [(ACTIVATIONS, computing)], show(computing, "s")),
        Bar("All-reduce", [(OVERHEAD, sending)], show(sending, "s")),
    ]
    return Frame(
        [Bars("On each GPU", bars, max(computing, sending))],
        f"Each GPU sends {show(sent, 'bytes')}, which takes "
        f"{show(sending / computing, 'times')} as long as its arithmetic.",
        {
            "sent": Figure("Sent by each", sent, "bytes"),
            "ratio": Figure("Traffic over arithmetic", sending / computing, "times"),
            "limit": limit,
        },
    )


@declare(
    "gradients",
    f"Data parallelism: Llama-3-8B on H100s, {_BATCH:,} tokens a step",
    slider("devices", "GPUs", [2**power for power in range(1, 11)], 8),
    _LINK._replace(default="network"),
)
def gradients(devices: int, link: str) -> Frame:
    params, peak, tokens = (
        rounded_params(preset("llama-3-8b")),
        get_gpu("h100-sxm").flops,
        _BATCH / devices,
    )
    backward = (training.step_flops_per_token(params) - flops.forward_per_token(params)).value
    sent = parallel.all_reduce(counts.weight_bytes(params), devices).value
    return _race("Backward", tokens * backward / peak, sent, link, Figure("Tokens on each", tokens))


@declare(
    "tensor-traffic",
    "Tensor parallelism: one FFN of Llama-3-70B on H100s",
    slider("devices", "GPUs", [2, 4, 8, 16, 32, 64], 8),
    choice("tokens", "Tokens", [(2048, "2,048"), (8192, "8,192")]),
    _LINK,
)
def tensor_traffic(devices: int, tokens: int, link: str) -> Frame:
    spec, peak = preset("llama-3-70b"), get_gpu("h100-sxm").flops
    work = tokens * flops.forward_per_token(counts.ffn_weights(spec)).value / devices
    sent = parallel.all_reduce(parallel.tensor_message(spec, tokens), devices).value
    limit = overlap.tensor_limit(spec.d_ff, peak, _link_speed(link), gated=True)
    return _race(
        "Matmuls", work / peak, sent, link, Figure("Equal at about", round(limit.value), "GPUs")
    )


@declare(
    "zero",
    "Which part of Llama-3-8B's training state each GPU keeps",
    choice("stage", "ZeRO stage", [(0, "None"), (1, "1"), (2, "2"), (3, "3")]),
    choice("devices", "GPUs", [(2, "2"), (4, "4"), (8, "8")], 4),
)
def zero(stage: int, devices: int) -> Frame:
    spec = preset("llama-3-8b")
    whole, own = (
        training.memory_per_gpu(training.TrainingRun(spec, 1, gpus=devices, zero=level)).parts[:3]
        for level in (0, stage)
    )
    key: dict[str, Hue] = {name: HUES[name] for name in ("Weights", "Gradients", "Optimiser")}

    def spans(device: int) -> Iterator[Span]:
        start = 0.0
        for hue, full, kept in zip(key.values(), whole, own, strict=True):
            first = start + device * kept.value * (kept.value < full.value)
            yield Span(hue, first, first + kept.value)
            start += full.value

    total, each = (sum(part.value for part in parts) for parts in (whole, own))
    lanes = [(f"GPU {device + 1}", list(spans(device))) for device in range(devices)]
    shared = ["nothing", "the optimiser's state", "the gradients too", "the weights too"][stage]
    return Frame(
        [Lanes("", axis("The whole state", (0, total / 2, total), "bytes"), lanes)],
        f"{f'Stage {stage}' if stage else 'Plain data parallelism'} shards {shared}, which leaves "
        f"{show(each, 'bytes')} on each of the {devices} GPUs.",
        {
            "per_param": Figure(
                "Bytes a parameter", training.bytes_per_param(stage, devices).value
            ),
            "state": Figure("On each GPU", each, "bytes"),
            "traffic": figure("Traffic", training.zero_traffic(stage)),
        },
        key,
    )


def partial_outputs(devices: int) -> list[toy.Matrix]:
    """What each device makes of the toy tokens, from its own hidden units alone."""
    hidden = [
        toy.feed_forward(x, _HIDDEN, "gelu").hidden for x in toy.matrix("tokens", _TOKENS, _WIDTH)
    ]
    down, each = toy.weights("down", _HIDDEN, _WIDTH), _HIDDEN // devices
    cuts = [slice(first, first + each) for first in range(0, _HIDDEN, each)]
    return [[toy.times(row[cut], down[cut]) for row in hidden] for cut in cuts]


@declare(
    "split",
    f"A toy FFN, with d = {_WIDTH} and d_ff = {_HIDDEN}, split across GPUs",
    choice("devices", "GPUs", [(1, "1"), (2, "2"), (4, "4")], 2),
)
def split(devices: int) -> Frame:
    each = _HIDDEN // devices
    owners = [Cell(SERIES[unit // each]) for unit in range(_HIDDEN)]
    everywhere, hidden = [[Cell(UNUSED)] * _WIDTH] * _TOKENS, Grid("Hidden", [owners] * _TOKENS)
    up, down = Grid("Up", [owners] * _WIDTH), Grid("Down", [[cell] * _WIDTH for cell in owners])
    parts: list[Grid | str] = []
    for device, rows in enumerate(partial_outputs(devices)):
        cells = [[Cell(SERIES[device], min(0.3 + abs(value), 1)) for value in row] for row in rows]
        parts += [Grid(f"GPU {device + 1}", cells), "+"]
    return Frame(
        [
            Equation(
                "The first matrix is cut by columns",
                [Grid("Input", everywhere), "×", up, "=", hidden],
            ),
            Equation(
                "The second is cut by rows", [hidden, "×", down, "=", Grid("Output", everywhere)]
            ),
            Equation("Each GPU makes one term of that output", parts[:-1]),
        ],
        f"Each GPU owns {each} of the {_HIDDEN} hidden units, and "
        + ("an all-reduce adds up their outputs." if devices > 1 else "nothing has to be sent."),
        {
            "up": Figure("One GPU's up matrix", str([_WIDTH, each])),
            "weights": Figure("Its weights", 2 * _WIDTH * each),
            "output": Figure("Numbers in its output", _TOKENS * _WIDTH),
        },
        {**{f"GPU {n + 1}": SERIES[n] for n in range(devices)}, "On every GPU": UNUSED},
    )


class Pass(NamedTuple):
    backward: bool
    batch: int


def pipeline_times(stages: int, batches: int, schedule: str) -> list[dict[Pass, tuple[int, int]]]:
    """When each stage starts and ends each pass. A backward pass takes twice a forward one."""

    def order(stage: int) -> list[Pass]:
        ahead = batches if schedule == "gpipe" else stages - stage
        passes = (Pass(backward, batch) for backward in (False, True) for batch in range(batches))
        return sorted(passes, key=lambda p: p.batch + p.backward * (ahead - 0.5))

    queues = [order(stage) for stage in range(stages)]
    times: list[dict[Pass, tuple[int, int]]] = [{} for _ in range(stages)]
    free = [0] * stages
    while any(queues):
        for stage, queue in enumerate(queues):
            if not queue:
                continue
            source = stage + (1 if queue[0].backward else -1)
            fed = times[source].get(queue[0]) if 0 <= source < stages else (0, 0)
            if fed:
                start, work = max(free[stage], fed[1]), queue.pop(0)
                free[stage] = start + 1 + work.backward
                times[stage][work] = start, free[stage]
    return times


@declare(
    "pipeline",
    "One training step through a pipeline",
    choice("stages", "Stages, p", [(2, "2"), (4, "4"), (8, "8")], 4),
    choice("schedule", "Schedule", _SCHEDULES.items()),
    slider("batches", "Micro-batches, m", [1, 2, 4, 8, 16], 4),
)
def pipeline(stages: int, schedule: str, batches: int) -> Frame:
    times = pipeline_times(stages, batches, schedule)
    end = max(stop for _, stop in times[0].values())
    lanes = [
        (
            f"GPU {n}",
            [
                Span("orange" if p.backward else "blue", *when, str(p.batch + 1) * (end <= 33))
                for p, when in own.items()
            ],
        )
        for n, own in enumerate(times, 1)
    ]
    in_flight = [1 - 2 * work.backward for work in times[0]]
    held = max(sum(in_flight[:place]) for place in range(len(in_flight)))
    bubble = parallel.bubble_share(stages, batches)
    return Frame(
        [Lanes("", axis("Time, in forward passes of one stage", (0, end)), lanes)],
        f"With {_SCHEDULES[schedule]}, each GPU works for {show(batches, 'slots')} and waits for "
        f"{stages - 1}, which is {show(bubble.value, 'share')} of the step.",
        {
            "bubble": figure("Idle share of the step", bubble),
            "held": Figure("Micro-batches held on GPU 1", held),
        },
        {"Forward": "blue", "Backward": "orange"},
    )


@declare(
    "combined",
    f"One FFN with d = {_FFN[0]:,} and d_ff = {_FFN[1]:,}, on {_CLUSTER:,} GPUs",
    slider("tp", "GPUs that split a layer, TP", [1, 2, 4, 8, 16, 32], 4),
    choice("tokens", "Tokens for each GPU", [(512, "512"), (2048, "2,048")], 2048),
)
def combined(tp: int, tokens: int) -> Frame:
    (d, d_ff), batch = _FFN, tokens * _CLUSTER
    weights = overlap.gathered_weights(d, d_ff, tp).value
    # With nobody to share a layer with, there is nothing to sum.
    activations = overlap.reduced_activations(d, batch, _CLUSTER, tp).value * (tp > 1)
    parts: dict[str, tuple[Hue, float]] = {
        "Weights": (WEIGHTS, weights),
        "Activations": (ACTIVATIONS, activations),
    }
    bars = [Bar(name, [part], show(part[1], "bytes")) for name, part in parts.items()]
    bars.append(Bar("In all", list(parts.values()), show(weights + activations, "bytes")))
    return Frame(
        [Bars("Sent in a forward pass, taking (n − 1)/n to be 1", bars, 2.2 * GB)],
        f"Each GPU gathers {show(1 / tp, 'share')} of the weights, and its group works on "
        f"{tokens * tp:,} tokens.",
        {"sent": Figure("Sent by each", weights + activations, "bytes")},
    )


@declare(
    "split-decode",
    "A decode step of Llama-3-70B on H100s, for 32 requests of 4,096 tokens",
    choice("devices", "GPUs", [(4, "4"), (8, "8")]),
    choice("delay", "An all-reduce's fixed delay", [(0, "None"), (10, "10 µs"), (30, "30 µs")]),
)
def split_decode(devices: int, delay: int) -> Frame:
    spec, gpu, batch = preset("llama-3-70b"), get_gpu("h100-sxm"), 32
    weights, each = counts.weight_bytes(rounded_params(spec)), cache.kv_per_request(spec, 4096)
    reading = step_with_cache(weights, batch, each, gpu, devices).value
    talking = overlap.all_reduce_time(
        spec, batch, devices, _link_speed("nvlink"), delay * 1e-6
    ).value
    bars = [
        Bar("Reading", [(WEIGHTS, reading)], show(reading, "s")),
        Bar("All-reduces", [(OVERHEAD, talking)], show(talking, "s")),
    ]
    return Frame(
        [Bars("One follows the other, so they add", bars, 0.015)],
        f"On {devices} GPUs, the {parallel.tensor_all_reduces(spec).value} all-reduces are "
        f"{show(talking / (reading + talking), 'share', 2)} of the step.",
        {
            "step": Figure("Step, at best", reading + talking, "s"),
            "links": Figure("On the links", talking, "s"),
        },
    )


@declare(
    "cache-copies",
    "Where the caches of 8 requests are, on 4 GPUs",
    choice(
        "layout",
        "Attention",
        [("heads", "Heads, split"), ("latent", "Latent, split"), ("data", "Latent, data-parallel")],
    ),
)
def cache_copies(layout: str) -> Frame:
    devices, requests = 4, "ABCDEFGH"
    spec = preset("llama-3-70b" if layout == "heads" else "deepseek-v3")
    share = sequence.cache_bytes(spec, 1, tp=devices) / sequence.cache_bytes(spec, 1)
    held = [
        [share * (layout != "data" or n % devices == device) for n in range(len(requests))]
        for device in range(devices)
    ]
    grid = Grid(
        "The share of each request's cache that a GPU holds",
        [[Cell(CACHE, part, f"{part:.0%}") if part else EMPTY for part in row] for row in held],
        [f"GPU {device + 1}" for device in range(devices)],
        requests,
    )
    said = {
        "heads": "Each GPU keeps the keys and values of its own heads, for every request.",
        "latent": "Every head reads the whole latent vector, so every GPU keeps all of it.",
        "data": "Each GPU runs all the heads for its own requests, and keeps only their caches.",
    }
    return Frame(
        [grid],
        said[layout],
        {"copies": Figure("Copies of each cache", sum(row[0] for row in held))},
    )
