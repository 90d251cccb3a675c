"""The charts of a service around noon."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Final, NamedTuple

from core.aside import aside
from core.sizing.shard import shard
from core.sizing.simulator.extent import slices
from core.sizing.simulator.request import Request
from core.sizing.simulator.series import Span, spans
from core.sizing.simulator.service import Change, simulate
from core.units import show
from questions.pictures.drawing import HUES, SERIES, Axis, Hue, Line, Plot, scale_for
from questions.scenarios.incidents.causes import drafts, is_sharded, is_split
from questions.scenarios.trial import Latency, Service, p95

_SPANS: Final = 20
_REQUESTS: Final = 500
"""About how many are simulated before noon, and it takes at least a minute."""
ALERTS: Final = ("ttft", "tpot")
"""The charts that are open from the start."""


class Moment(NamedTuple):
    """One span of time, with the service as it then was."""

    span: Span
    service: Service
    sent: list[Request]
    answered: list[Request]
    finished: list[Request]
    weights_seconds: float | None
    """What a step spent on reading the weights."""
    overhead: float | None

    @property
    def arrivals(self) -> float:
        return self.span.sent_per_s * slices(self.service.load, self.service.fleet)


Reading = Callable[[Moment], float | None]


class Gauge(NamedTuple):
    title: str
    unit: str
    read: Reading
    prefill: Reading | None = None
    """The same for a prefill worker."""
    possible: Callable[[Service], bool] = lambda _: True


def _bandwidth(moment: Moment) -> float | None:
    part = shard(moment.service.fleet)
    return moment.weights_seconds and (part.dense.bytes + part.head.bytes) / moment.weights_seconds


GAUGES: Final = {
    "ttft": Gauge(
        "First token, p95", "s", lambda m: p95(r.ttft for r in m.answered) if m.answered else None
    ),
    "tpot": Gauge(
        "Each later token, p95",
        "s",
        lambda m: p95(r.tpot for r in m.finished) if m.finished else None,
    ),
    "arrivals": Gauge("Requests a second, in all", "", lambda m: m.arrivals),
    "each": Gauge(
        "Requests a second, for each worker",
        "",
        lambda m: m.arrivals / m.service.fleet.replicas,
        lambda m: m.arrivals / m.service.fleet.prefill_replicas,
    ),
    "prompts": Gauge("Tokens in a prompt", "", lambda m: m.span.prompt_tokens),
    "answers": Gauge(
        "Tokens in an answer",
        "",
        lambda m: statistics.fmean(r.output for r in m.sent) if m.sent else None,
    ),
    "hits": Gauge("Prefix cache hits", "share", lambda m: m.span.prefix_hits),
    "waiting": Gauge(
        "Requests waiting", "", lambda m: m.span.waiting, lambda m: m.span.prefill_waiting
    ),
    "running": Gauge("Requests in the batch", "", lambda m: m.span.running),
    "cache": Gauge("KV cache in use", "share", lambda m: m.span.cache_use),
    "preemptions": Gauge("Preemptions", "", lambda m: m.span.preemptions),
    "step": Gauge("Time for a step", "s", lambda m: m.span.step_seconds),
    "bandwidth": Gauge("Speed of reading the weights", "bytes/s", _bandwidth),
    "overhead": Gauge("Share of a step on launches and Python", "share", lambda m: m.overhead),
    "communication": Gauge(
        "Share of a step on all-reduces", "share", lambda m: m.span.communication, None, is_sharded
    ),
    "accepted": Gauge("Tokens gained in a step", "", lambda m: m.span.accept_length, None, drafts),
    "hand-over": Gauge(
        "From prefill's start to decode", "s", lambda m: m.span.hand_over_seconds, None, is_split
    ),
}


class Series(NamedTuple):
    points: Sequence[tuple[float, float]]
    """Seconds from noon, and the reading."""

    @property
    def before(self) -> float:
        return statistics.fmean(value for time, value in self.points if time < 0)

    @property
    def after(self) -> float:
        """It leaves out the first quarter of the time since noon, while the change takes hold."""
        since = self.points[-1][0] / 4
        return statistics.fmean(value for time, value in self.points if time >= since)


class Chart(NamedTuple):
    title: str
    unit: str
    series: Mapping[str, Series]
    """By the kind of worker, if there are two kinds."""
    seconds: float
    """On each side of noon."""
    target: float = 0

    @property
    def hues(self) -> list[Hue]:
        return [HUES.get(name, SERIES[0]) for name in self.series]

    def captions(self) -> list[str]:
        def shown(value: float) -> str:
            return show(round(value, 1) if not self.unit else value, self.unit, 2)

        return [
            f"{name}{': ' * bool(name)}{shown(line.before)} before noon, {shown(line.after)} since"
            for name, line in self.series.items()
        ]

    def plot(self) -> Plot:
        half = self.seconds
        across = Axis("", [(-half, f"−{half:g} s"), (0, "Noon"), (half, f"+{half:g} s")])
        values = [value for series in self.series.values() for _, value in series.points]
        up = scale_for(
            [*values, self.target] if self.target else values, self.unit, bool(self.target)
        )
        lines = [
            Line(hue, s.points) for hue, s in zip(self.hues, self.series.values(), strict=True)
        ]
        if self.target:
            lines.append(Line("red", [(-half, self.target), (half, self.target)], style="dashed"))
        return Plot(self.title, across, up, lines)


@aside
def dashboard(before: Service, after: Service, targets: Latency) -> dict[str, Chart]:
    """One run, in which the first service becomes the second at noon."""
    each = before.rate / slices(before.load, before.fleet)
    half = 30 * min(max(round(_REQUESTS / each / 30), 2), 10)
    run = simulate(*before.under(seconds=2 * half), [Change(half, *after)])
    width = 2 * half / _SPANS

    def place(time: float) -> int:
        return min(int(time / width), _SPANS - 1)

    def by_span(when: Callable[[Request], float | None]) -> list[list[Request]]:
        found: list[list[Request]] = [[] for _ in range(_SPANS)]
        for request in run.requests:
            if not request.planted and (time := when(request)) is not None and time <= run.end:
                found[place(time)].append(request)
        return found

    spent = [[0.0] * 4 for _ in range(_SPANS)]
    for step in run.steps:
        parts = 1, step.cost.weights, step.cost.overhead, sum(step.cost)
        for column, part in enumerate(parts):
            spent[place(step.start)][column] += part * step.repeats

    timed = map(by_span, (lambda r: r.sent, lambda r: r.first_token, lambda r: r.finished))
    moments = [
        Moment(
            span, before if span.time < half else after, sent, answered, finished,
            weights / steps if steps else None, overhead / whole if steps else None,
        )
        for span, (steps, weights, overhead, whole), sent, answered, finished in zip(
            spans(run, _SPANS), spent, *timed, strict=True
        )
    ]  # fmt: skip

    def series(read: Reading) -> Series:
        readings = ((moment.span.time - half, read(moment)) for moment in moments)
        return Series([(time, value) for time, value in readings if value is not None])

    charts = {}
    for name, gauge in GAUGES.items():
        if gauge.possible(before):
            lines = {"": series(gauge.read)}
            if gauge.prefill and is_split(before):
                lines = {"Decode": lines[""], "Prefill": series(gauge.prefill)}
            target = targets._asdict().get(name, 0)
            charts[name] = Chart(gauge.title, gauge.unit, lines, half, target)
    return charts
