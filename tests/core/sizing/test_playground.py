import math
import re
from dataclasses import replace

import msgspec
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace as changed
from pytest import approx

from core.arithmetic.training import TrainingRun
from core.catalogue.hardware import Gpu, get_gpu
from core.catalogue.models import preset
from core.errors import Refusal
from core.sizing import curves
from core.sizing.budget import memory_by_stage, training_time
from core.sizing.comparison import comparison
from core.sizing.estimate import Estimate
from core.sizing.export import markdown
from core.sizing.gap import Gap, Omission
from core.sizing.napkin import weights_touched, what_ifs
from core.sizing.report import Report
from core.sizing.search import cheapest
from core.sizing.workload import Target
from ui.sizing import figures
from ui.sizing.scenario import packed, unpacked
from ui.sizing.timeline import over_time
from ui.sizing.waterfall import waterfall

H100, L40S = get_gpu("h100-sxm"), get_gpu("l40s")


@pytest.mark.parametrize(
    ("model", "context", "offered"),
    [
        ("llama-3.1-8b", 8192, "32k"),
        ("llama-3.1-8b", 32_768, "128k"),
        ("llama-3-8b", 4096, "8k"),
        ("llama-3-8b", 8192, "2k"),
        ("gpt2", 8192, "1k"),
    ],
)
def test_no_what_if_passes_the_trained_length(plan, model, context, offered):
    other = what_ifs(plan(model, context=context, output_tokens=4000))[f"{offered} context"]
    assert other.output_tokens < other.context <= other.spec.max_context


def test_the_extra_lines_of_a_rate_and_a_prefix(plan):
    report = Report(plan(concurrency=None, request_rate=20, shared_prefix=7000))
    # A full replica ends 2.41 responses a second, so each of its 54 lasts 22.4 s.
    assert "20 × 22.45 s = 449 requests" in str(report.sizing_steps()[3].lines[1])
    assert report.napkin.gpus.value == 9
    lines = " ".join(str(line) for section in report.extras() for line in section.lines)
    assert "7,792 + 400 / 2 = 7,992 tokens" in lines
    assert "= 439 requests" in lines  # (58 GB − 7,000 × 131,072) / (992 × 131,072)
    experts = Report(plan("mixtral-8x7b", tp=2)).extras()
    assert "Experts that the batch touches" in [section.title for section in experts]


def test_the_what_ifs_of_the_worked_case(plan):
    report = Report(plan("llama-3.1-8b"))
    rows = {label: cells for label, *cells in report.what_ifs()}
    assert rows["Napkin: requests a replica"] == ["54", "13", "13", "61", "108"]
    assert rows["Napkin: GPUs"] == ["4", "16", "16", "4", "2"]
    assert "1.14×" in report.eight_bit_note
    usual, corrected = (
        " ".join([*map(str, part.lines), part.remark]) for part in report.throughput()
    )
    assert "11,306 tokens/s" in usual
    assert all(text in corrected for text in ("22.1 ms", "2,445 tokens/s", "6.11", "2.41"))


def test_each_waterfall_ends_at_the_estimate(any_reports):
    for report in any_reports:
        gaps, found = report.gaps(), report.estimate
        ends = {name: g.napkin + sum(x.change for x in g.omissions) for name, g in gaps.items()}
        if found.speed:
            assert ends["time"] == approx(found.speed.tpot.mean), report.plan
        if found.requests_per_replica and report.napkin.fit.value:
            assert ends["room"] == approx(found.at_once), report.plan
            # One bar takes up the rest, so the rest must be no more than rounding.
            rest = sum(x.change for x in gaps["room"].omissions if x.name == "Whole requests")
            assert abs(rest) < 1.001 * found.fleet.ranks + 1e-6 * ends["room"], report.plan


def test_every_chart_and_text_can_be_made_for_any_deployment(any_reports):
    for report in any_reports[::4]:
        plan, found = report.plan, report.estimate
        use = curves.memory_use(report.napkin, found)
        charts = [figures.attention(plan)]
        markup = list(map(waterfall, report.gaps().values()))
        if found.speed:
            charts.append(figures.trade_off(found, found.speed))
            charts.append(figures.roofline(found, found.speed))
            markup += over_time(found.speed.run)
        drawn = str(
            [use, markup, *([*trace.x, *trace.y] for chart in charts for trace in chart.data)]
        )
        assert not re.search(r"\b(nan|inf|None)\b", drawn + markdown(report, "")), plan


def test_a_waterfalls_bars_start_where_the_one_before_ended():
    gap = Gap("Room", "", 60, [Omission("More", 40, ""), Omission("Less", -25, "")])
    bars = re.findall(r"left: ([\d.]+)%; width: ([\d.]+)%", waterfall(gap))
    assert [tuple(map(float, bar)) for bar in bars] == [(0, 60), (60, 40), (75, 25), (0, 75)]


def test_decode_is_under_the_slope_and_prefill_under_the_roof(plan):
    found = Estimate(plan())
    peak, points = curves.roofline(found, found.speed)
    decode, prefill = points["Decode"], points["Prefill"]
    assert decode.flops_per_byte < 295 < prefill.flops_per_byte
    assert 0.5 < decode.flops_per_s / (decode.flops_per_byte * 3.35e12) < 1
    assert 0.4 < prefill.flops_per_s / peak < 1


def test_attention_takes_its_share():
    shares = curves.attention_shares(preset("llama-3-8b"), 8192, skip_masked=False)
    assert all(share == approx(n / (n + 26_624)) for n, share in shares.items())
    assert min(shares) < 8192 < 2 * 26_624 < max(shares)


def test_every_remedy_fits(any_reports):
    stuck = [report for report in any_reports if report.shortfall]
    assert sum(len(report.remedies) for report in stuck) > 30
    for report in stuck:
        assert not any(Report(fixed).shortfall for fixed in report.remedies.values()), report.plan


def test_remedies_are_the_smallest(plan):
    assert list(Report(plan("llama-3.1-405b")).remedies) == [
        "tp 4 with int4 weights",
        "tp 8 with 2 pipeline stages",
        "tp 16",
    ]
    shorter = [*Report(plan(gpu="l4", context=131072)).remedies.values()][-1]
    assert shorter.context == 2 * 10**9 // 131_072  # The napkin's 24 − 6 − 16 GB is the tighter.


@pytest.mark.parametrize("target", [Target(2, 0.05), Target(0.3, 0.02), Target(60, 1, "p99")])
def test_the_search_agrees_with_trying_every_fleet(plan, target):
    load, prices = plan(concurrency=24, context=4096, output_tokens=1500), {H100: 2.5, L40S: 1.0}
    best = cheapest(load, target, prices, least_bits=16).offers[0]
    assert Estimate(best.plan).speed.run.miss(target) <= 1
    for gpu, price in prices.items():
        for tp in (1, 2, 4, 8):
            for replicas in range(1, math.ceil(best.per_hour / price / tp)):
                speed = Estimate(replace(load, gpu=gpu, tp=tp, replicas=replicas)).speed
                assert speed.run.miss(target) > 1
    # Each of the 24 clients gets its 1,500 tokens in the time that one request takes.
    hourly_tokens = 24 * 1500 * 3600 / best.speed.run.latency.mean
    assert best.per_million == approx(best.per_hour / hourly_tokens * 1e6, rel=0.02)


def test_the_search_invents_no_price_and_no_miracle(plan):
    offers = cheapest(plan(), Target(2, 0.05), {H100: None, L40S: 1000.0}).offers
    assert [offer.per_million is None for offer in offers] == [False, False, True, True]
    assert cheapest(plan(), Target(2, 1e-4), {H100: 1.0}) == ([], 0)


def test_the_search_finds_the_layout_that_a_model_needs(plan):
    h200 = {get_gpu("h200"): 1.0}
    load = plan("deepseek-v3", concurrency=3000, output_tokens=7000)
    assert cheapest(load, Target(5, 0.1), h200).offers[0].plan.dp_attention
    large = cheapest(plan("llama-3.1-405b"), Target(9, 1), {H100: 1.0}, 16).offers[0]
    assert large.plan.pp > 1
    # Only workers that do nothing else keep long prompts out of a stream's slowest tokens.
    load = plan("llama-3.1-8b", context=32_000, concurrency=None, request_rate=20, spread=0.5)
    assert cheapest(load, Target(6, 0.02, "p99"), h200, 16).offers[0].plan.prefill_replicas


def test_a_comparison_marks_what_changed(plan):
    rows = {name: cells for name, *cells in comparison(Report(plan()), Report(plan(kv="fp8")))}
    assert rows["Cache precision"] == ["bf16", "fp8", "changed"]
    assert rows["Weights"] == ["16 GB", "16 GB", ""]
    assert "Context" not in rows


def compared(pinned, now, prices=(None, None)):
    return {name: cells for name, *cells in comparison(Report(pinned), Report(now), prices)}


def test_a_smaller_fleet_of_busier_replicas_does_not_read_as_faster(plan):
    rows = compared(plan(replicas=8), plan(replicas=4), (2.5, 2.0))

    def rates(label):
        return [int(cell.replace(",", "")) for cell in rows[f"Estimate: tokens/s{label}"][:2]]

    each, fleet = rates(" a replica"), rates(", whole fleet")
    assert each[0] < each[1] and fleet[0] > fleet[1]
    assert fleet == approx([8 * each[0], 4 * each[1]], rel=0.001)
    assert rows["Cost an hour"] == ["$20.00", "$8.00", "changed"]
    assert float(rows["Cost a million tokens"][0][1:]) == approx(20e6 / 3600 / fleet[0], rel=0.01)


def test_idle_replicas_add_no_tokens(plan):
    alone, idle = (Report(plan(concurrency=3, replicas=n)).offer(1.0) for n in (3, 8))
    assert (idle.speed.fleet_tokens_per_s, idle.per_hour) == (alone.speed.fleet_tokens_per_s, 8)


def test_a_comparison_sees_an_edit_under_the_same_name(plan):
    before = plan()
    gpu, spec = changed(H100, bandwidth_gb_s=1600), before.spec.with_kv_heads(4)
    rows = compared(before, replace(before, gpu=gpu, spec=spec))
    assert rows["GPU: bandwidth, GB/s"] == ["3,350", "1,600", "changed"]
    assert rows["Model: H_kv"] == ["8", "4", "changed"]
    assert "GPU: memory, GB" not in rows


def test_a_fixed_fleet_does_not_hide_what_the_load_needs(plan):
    free, fixed = (Report(plan(concurrency=2000, replicas=n)) for n in (None, 7))
    waiting = 7 * fixed.estimate.speed.queued
    assert waiting == approx(2000 - 7 * free.estimate.requests_per_replica, rel=0.01)
    assert "needs 38 GPUs" in fixed.answer()  # 2,000 / 54
    assert (
        f"need {free.estimate.gpus} GPUs. Your fleet of 7 GPUs leaves {waiting:,}" in fixed.answer()
    )


@pytest.mark.parametrize(("batch", "experts_read"), [(1, 2), (2, 3.5), (8, 7.2), (2949, 8)])
def test_a_batch_reads_every_expert_that_any_token_picks(batch, experts_read):
    # Mixtral: 47 billion in all and 13 billion active, so an expert is 34/6 billion.
    read = weights_touched(preset("mixtral-8x7b"), batch, "bf16")
    assert read.value == approx(2 * (13e9 + (experts_read - 2) * 34e9 / 6), rel=0.001)


def test_the_corrected_step_of_a_full_replica_reads_nearly_all_the_experts(plan):
    rough = Report(plan("qwen3-30b-a3b", gpu="h200", context=512)).napkin
    assert rough.fit.value > 1000
    read = 2 * 31e9 + rough.fit.value * rough.per_request.value
    assert rough.corrected.step.value == approx(read / 4.8e12)
    assert rough.throughput.step.value == approx(2 * 3.4e9 / 4.8e12)


def test_a_link_rebuilds_any_deployment(any_plans, plan):
    own = changed(L40S, name="A & B=1%", bandwidth_gb_s=1234.5, fp8_tflops=None, source="")
    custom = replace(plan("gemma-2-9b"), gpu=own, spec=preset("gemma-2-9b").as_mha())
    for deployment in [*any_plans, custom]:
        assert unpacked(packed(deployment)) == deployment


def test_the_export_holds_the_working_and_keeps_names_as_text(plan):
    name = "<img src=x> **b** [a](b) | `c`"
    report = Report(replace(plan(), spec=replace(plan().spec, name=name)))
    html = MarkdownIt().enable("table").render(markdown(report, "http://localhost/size?a=1"))
    assert html.count("&lt;img src=x&gt; **b** [a](b) | `c`") == 2
    assert "floor(58 GB / 1.074 GB) = 54 requests" in html
    assert html.count("<table>") == 7


def test_a_training_budget():
    run = TrainingRun(preset("llama-3-8b"), 4096, gpus=24)
    assert round(training_time(run, 2e12, H100, 0.5).terms()["GPU_days"].value) == 2247
    assert round(training_time(replace(run, lora_rank=16), 2e12, H100, 0.5).value) == 62
    states = [sum(part.value for part in m.parts[:3]) for m in memory_by_stage(run).values()]
    assert states == approx([8_030_261_248 * x for x in (16, 4 + 12 / 24, 2 + 14 / 24, 16 / 24)])


def test_a_mistyped_gpu_family_is_refused():
    with pytest.raises(Refusal, match=r"family 'hoper'\. Choose from other, hopper"):
        changed(H100, family="hoper")
    with pytest.raises(msgspec.ValidationError, match="family 'Hopper'"):
        msgspec.convert(msgspec.to_builtins(H100) | {"family": "Hopper"}, Gpu)
