"""Both answers in words: what the command prints, the page draws and the export saves."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

from core.formula import Formula, Line
from core.sizing import advice
from core.sizing.constants import fitted
from core.sizing.deployment import Deployment
from core.sizing.estimate import Estimate, Speed
from core.sizing.extras import extras
from core.sizing.gap import Gap, room_gap, time_gap
from core.sizing.napkin import Throughput, napkin, what_ifs
from core.sizing.search import Offer, Quote, smallest
from core.sizing.simulator.record import BOUNDS
from core.sizing.wording import fleet_name, question, settings
from core.sizing.workload import Target
from core.units import dtype_bytes, number, round_significant, show

Table = list[list[str]]
"""The first row is the heading."""
NOTHING: Final = "–"


class Section(NamedTuple):
    title: str
    lines: list[Line]
    remark: str = ""


def _new_lines(*formulas: Formula, after: tuple[Formula, ...] = ()) -> list[Line]:
    """The working of these, less any step that `after` has already shown."""
    shown = {step.name for formula in after for step in formula.steps()}
    lines = {}
    for formula in formulas:
        for step in formula.steps():
            if step.name not in shown:
                lines[step.name] = step.line(named=True)
    return list(lines.values())


@dataclass
class Report:
    plan: Deployment
    target: Target | None = None
    """With one, the estimate needs as many replicas as it takes to meet it."""

    def __post_init__(self) -> None:
        self.napkin, self.estimate = napkin(self.plan), Estimate(self.plan)
        self._on_target = self.target and smallest(self.plan, self.target)
        if self._on_target:
            self.estimate.replicas_needed = self._on_target.speed.run.fleet.replicas

    @cached_property
    def warnings(self) -> list[str]:
        found, speed = list(advice.warnings(self.estimate)), self.estimate.speed
        if self.target and speed and speed.run.miss(self.target) > 1:
            none = "No number of these replicas meets the latency targets: try a wider tp."
            found.append("This fleet misses the latency targets." if self._on_target else none)
        return found

    @cached_property
    def remedies(self) -> dict[str, Deployment]:
        return advice.remedies(self.plan) if self._overflows else {}

    @property
    def _overflows(self) -> bool:
        return not (self.estimate.requests_per_replica and self.napkin.fit.value)

    @property
    def shortfall(self) -> str:
        """Why no request fits. Empty when one does, by both answers."""
        if not self._overflows:
            return ""
        cause = advice.shortfall(self.napkin, self.estimate)
        if self.remedies:
            return cause
        return f"{cause} No tp, precision or context helps: it needs a larger GPU."

    @cached_property
    def layouts(self) -> dict[str, Estimate]:
        return {} if self._overflows else advice.better_layout(self.estimate)

    @property
    def advice(self) -> list[str]:
        if self.shortfall:
            return [self.shortfall, *(f"It would fit with {name}." for name in self.remedies)]
        return [advice.case_for(name, other) for name, other in self.layouts.items()]

    def inputs(self) -> dict[str, str]:
        return settings(self.plan)

    def question(self) -> str:
        return question(self.plan)

    def answer(self) -> str:
        """What the load needs, whether or not the fleet has been fixed at some other size."""
        plan, rough, found = self.plan, self.napkin, self.estimate
        place = "a GPU" if plan.replica_gpus == 1 else f"a replica of {plan.replica_gpus} GPUs"
        first = f"By the napkin it does not fit on {place}."
        if rough.needed:
            first = (
                f"The napkin fits {rough.fit} {place} and needs {rough.needed}{self._refined()}."
            )
        if not (speed := found.speed) or not found.fleet:
            return f"{first} In a real engine, not one request would fit."
        fits = "" if plan.request_rate or self._on_target else f"fit {found.at_once:,} and "
        fleet = ", with"
        if plan.replicas:
            fleet = f". Your fleet of {show(found.fleet.gpus, 'GPUs')} {self._strain(speed)}"
        tail = f" ({show(speed.ttft.p99, 's', 2)} at p99)" if plan.request_rate else ""
        return (
            f"{first} A real engine should {fits}need {show(found.gpus_needed, 'GPUs')}"
            f"{fleet} a first token in {show(speed.ttft.mean, 's', 2)}{tail} and then one every "
            f"{show(speed.tpot.mean, 's', 2)}."
        )

    def _refined(self) -> str:
        """What the extra lines make of the fleet, if that is much smaller."""
        rough = self.napkin
        last = [formula for extra in extras(self.plan, rough) for formula in extra.formulas][-1]
        smaller = rough.needed and last.unit == "GPUs" and last.value <= 0.8 * rough.needed.value
        return f", or {number(last.value)} with its extra lines" if smaller else ""

    def _strain(self, speed: Speed) -> str:
        plan, replicas = self.plan, speed.run.fleet.replicas
        if speed.overloaded:
            return "cannot keep up, with"
        if plan.concurrency and speed.queued and replicas < self.estimate.replicas_needed:
            waiting = min(speed.queued * replicas, plan.concurrency - 1)
            return f"leaves {show(waiting, 'requests')} waiting, with"
        return "gives"

    def sizing_steps(self) -> list[Section]:
        """Steps one to four. Five is `throughput`, and six is `what_ifs`."""
        rough, done = self.napkin, (self.napkin.weights, self.napkin.per_request)
        rounding = f"N is rounded to two figures. {rough.weights.note}".strip()
        steps = [
            Section("1. Weights", _new_lines(rough.weights), rounding),
            Section(
                "2. Cache for a request", _new_lines(rough.per_request), rough.per_request.note
            ),
            Section("3. What fits", _new_lines(rough.fit, after=done), rough.fit.note),
        ]
        if rough.gpus:
            lines = _new_lines(rough.gpus, after=(rough.fit,))
            stages = " Here tp counts every GPU of a replica, in all its stages."
            steps.append(Section("4. GPUs", lines, rough.gpus.note + stages * (self.plan.pp > 1)))
        return steps

    def throughput(self) -> list[Section]:
        """For a full replica: the usual shortcut, then the same step corrected."""
        rough = self.napkin
        if not rough.throughput or not rough.corrected:
            return []

        def lines(rates: Throughput) -> list[Line]:
            return _new_lines(rates.responses_per_s, after=(rough.fit,))

        usual, true = rough.throughput, rough.corrected
        ratio = show(usual.tokens_per_s.value / true.tokens_per_s.value, "times")
        half = number(usual.responses_per_s.value / 2)
        more = " and the experts that other tokens pick" if self.plan.spec.experts else ""
        said = (
            f"A step also reads the caches{more}, so this token rate is {ratio} the ceiling. "
            f"Guides take about half of it, {half} responses/s; set that beside the corrected "
            "figure."
        )
        decoded = number(true.tokens_per_s.value / self.plan.output_tokens)
        fixed = f"Decoding alone would allow {decoded} responses/s. These are still ceilings."
        return [
            Section("As often said", lines(rough.throughput), said),
            Section("Corrected", lines(rough.corrected), fixed),
        ]

    def extras(self) -> list[Section]:
        """The lines that a strong candidate adds."""
        rough, shown = self.napkin, [self.napkin.fit]
        if rough.corrected:
            shown.append(rough.corrected.responses_per_s)
        sections = []
        for title, formulas, remark in extras(self.plan, rough):
            sections.append(Section(title, _new_lines(*formulas, after=tuple(shown)), remark))
            shown += formulas
        return sections

    def working(self) -> list[Section]:
        """Steps one to five in a row, and the extra lines."""
        fifth = (
            part._replace(title=f"5. Throughput, {part.title.lower()}")
            for part in self.throughput()
        )
        more = (part._replace(title=f"To add: {part.title}") for part in self.extras())
        return [*self.sizing_steps(), *fifth, *more]

    def sizes(self) -> dict[str, str]:
        """The answers that need no simulation."""
        rough, found = self.napkin, self.estimate
        usual, corrected = rough.throughput, rough.corrected
        return {
            "Weights": str(rough.weights),
            "Cache for a request": str(rough.per_request),
            "Napkin: requests a replica": number(rough.fit.value),
            "Napkin: GPUs": number(rough.gpus.value) if rough.gpus else "no fit",
            "Napkin: tokens/s a full replica": number(usual.tokens_per_s.value)
            if usual
            else NOTHING,
            "Corrected: tokens/s a full replica": (
                number(corrected.tokens_per_s.value) if corrected else NOTHING
            ),
            "Estimate: requests a replica": number(found.at_once if found.fleet else 0),
            "Estimate: GPUs": number(found.gpus) if found.gpus else "no fit",
        }

    def figures(self) -> dict[str, str]:
        """The answers by which two scenarios are compared."""
        labels = (
            "first token", "first token, p99", "each token after", "each token after, p99",
            "tokens/s a replica", "tokens/s, whole fleet",
        )  # fmt: skip
        cells = [NOTHING] * len(labels)
        if speed := self.estimate.speed:
            times = speed.ttft.mean, speed.ttft.p99, speed.tpot.mean, speed.tpot.p99
            rates = speed.tokens_per_s, speed.fleet_tokens_per_s
            cells = [*(show(time, "s") for time in times), *map(number, rates)]
        return self.sizes() | {
            f"Estimate: {x}": cell for x, cell in zip(labels, cells, strict=True)
        }

    def offer(self, price: float | None = None) -> Offer | None:
        """The estimate's fleet, at this price for one GPU for an hour."""
        return Offer(self.plan, speed, price) if (speed := self.estimate.speed) else None

    @cached_property
    def _changed(self) -> dict[str, "Report"]:
        return {name: Report(plan) for name, plan in what_ifs(self.plan).items()}

    def what_ifs(self) -> Table:
        return side_by_side({name: report.sizes() for name, report in self._changed.items()})

    @property
    def eight_bit_note(self) -> str:
        before, after = self.napkin.corrected, self._changed["8-bit weights"].napkin.corrected
        if not before or not after or dtype_bytes(self.plan.weight_dtype) != 2:
            return ""
        gain = show(after.tokens_per_s.value / before.tokens_per_s.value, "times")
        return (
            "8-bit weights are often said to double throughput. Only the weights' share of the "
            f"traffic halves: with cache reads, a full replica gains {gain}."
        )

    def ranges(self) -> Table:
        """The estimate, with the range that held four in five published figures."""
        rows = [("Cache tokens", "kv_tokens", float(self.estimate.kv_tokens), "")]
        if speed := self.estimate.speed:
            rows += [
                ("Time to first token", "ttft_ms", speed.ttft.mean, "s"),
                ("Time per output token", "tpot_ms", speed.tpot.mean, "s"),
                ("Output tokens a second", "output_tokens_per_s", speed.tokens_per_s, ""),
            ]
        table = [["For one replica", "Estimate", "Likely range", "Median error"]]
        for label, metric, value, unit in rows:
            error = fitted().errors[metric]
            low, high = (
                show(round_significant(value * x, 2), unit) for x in (error.low, error.high)
            )
            table.append(
                [label, show(value, unit), f"{low} to {high}", show(error.median, "share", 2)]
            )
        return table

    @staticmethod
    def range_note() -> str:
        rows = sum(fitted().errors[name].rows for name in ("speed", "workloads", "kv_tokens"))
        return (
            f"Checked on {rows} published figures, each predicted by a fit that had not seen its "
            "publisher. Four in five lay in such a range."
        )

    def latencies(self) -> Table:
        speed = self.estimate.speed
        assert speed
        rows = {
            "First token": speed.ttft,
            "Each token after": speed.tpot,
            "Whole response": speed.run.latency,
        }
        cells = ([label, *(show(time, "s") for time in times)] for label, times in rows.items())
        return [["Time", "Mean", "Median", "p99"], *cells]

    def service(self, price: float | None = None, target: Target | None = None) -> dict[str, str]:
        """What the simulated run says of the fleet."""
        speed = self.estimate.speed
        assert speed
        run = speed.run
        found = {
            "Fleet": fleet_name(self.plan, run.fleet),
            "Output tokens a second, whole fleet": number(speed.fleet_tokens_per_s),
            "Requests a second, whole fleet": number(speed.requests_per_s),
            "Mean requests on a replica": f"{speed.running:,} running, {speed.queued:,} queued",
            "Mean use of its cache": show(run.mean(lambda step: step.cache_use), "share", 2),
        }
        if run.preemptions:
            found["Preemptions for 100 requests"] = number(
                100 * run.preemptions / len(run.finished), 2
            )
        if self.plan.shared_prefix:
            found["Prompt tokens found in the cache"] = show(run.prefix_hits, "share", 2)
        if target := target or self.target:
            share = run.on_target(target)
            times = zip(target[:2], ("to the first token", "a token"), strict=True)
            limits = " and ".join(f"{show(x, 's')} {what}" for x, what in times if x < math.inf)
            good = show(share * speed.requests_per_s, "requests/s")
            found[f"Goodput, within {limits}"] = f"{good} ({share:.0%})"
        return found | (costs(self.offer(price)) if price else {})

    @property
    def bound(self) -> str:
        return BOUNDS[speed.run.bound] if (speed := self.estimate.speed) else ""

    def gaps(self) -> dict[str, Gap]:
        """What lies between the napkin and the estimate. Time is left out if nothing fits."""
        found = {"room": room_gap(self.napkin, self.estimate)}
        if speed := self.estimate.speed:
            return {"time": time_gap(self.napkin, self.estimate, speed)} | found
        return found


def costs(offer: Offer | Quote | None) -> dict[str, str]:
    found = {
        "Cost an hour": offer and offer.per_hour,
        "Cost a million tokens": offer and offer.per_million,
    }
    return {label: show(cost, "$") if cost else NOTHING for label, cost in found.items()}


def side_by_side(columns: dict[str, dict[str, str]]) -> Table:
    labels = next(iter(columns.values()))
    rows = ([label, *(column[label] for column in columns.values())] for label in labels)
    return [["", *columns], *rows]
