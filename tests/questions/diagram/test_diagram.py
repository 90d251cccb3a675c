"""The Shapes drill without a browser: the layout, a round of blanks, and the what-ifs."""

import pytest

from core.catalogue.models import preset
from core.tracing.shapes import PHASES, traced
from questions.diagram.blanks import GIVE_UP, Blanks
from questions.diagram.diagram import Diagram
from questions.diagram.what_if import WhatIf, changes
from questions.generators.registry import rebuild
from questions.generators.tensors.drill import Pass
from questions.marking.grading import grade
from questions.progress.history import replay
from questions.study.cards_from_misses import of_what_if
from tests.sweeps import sample
from ui.shapes.diagram import diagram_html

# One model for each way that a block can be put together.
VARIED = [
    "llama-3-8b", "gpt2", "opt-350m", "olmo-2-7b", "falcon-40b", "gemma-3-1b", "deepseek-v3",
    "deepseek-v2-lite", "llama-4-maverick", "qwen3-next-80b-a3b", "nemotron-3-nano-30b-a3b",
    "granite-4.0-h-tiny", "command-r7b",
]  # fmt: skip


def diagram_of(model="llama-3-8b", phase="prefill", layer=0):
    spec = preset(model)
    return Diagram(Pass(spec, 4, 2048, phase), spec.layers[layer])


@pytest.fixture
def saved():
    class Log(list):
        def __call__(self, *events):
            self.extend(events)
            return True

    return Log()


@pytest.mark.parametrize(
    ("model", "phase"),
    [(model, phase) for model in sample(VARIED, 6) for phase in sample(PHASES, 1, model)],
)
def test_every_kind_of_layer_can_be_drawn_filled_in_and_changed(model, phase, saved):
    spec = preset(model)
    run = Pass(spec, 4, 2048, phase)
    left_out = {"qkv", "norm_statistic", "q_rope"}
    if spec.latent and phase == "decode":
        left_out |= {"k", "k_repeated", "v_repeated", "k_transposed"}
    if spec.norm_layout.startswith("parallel"):
        left_out.add("stream_mid")
    for layer in set(spec.layers):
        diagram = Diagram(run, layer)
        tensors = {t for t in traced(*run) if t.layer in ("", layer.kind)}
        drawn = {node.tensor for node in diagram.nodes.values()}
        assert drawn == {tensor for tensor in tensors if tensor.name not in left_out}

        blanks = Blanks(diagram, "all", "round")
        assert diagram_html(blanks).count("<form") == len(drawn)
        for slot, node in diagram.nodes.items():
            blanks.answer(slot, ", ".join(node.tensor.symbols), 1, saved)
            assert rebuild(saved[-1].question).shape == node.tensor.shape
        assert blanks.status == f"Finished: {len(drawn)} of {len(drawn)} right."

        for name in changes(run, layer):
            what_if = WhatIf(diagram, name, "round")
            what_if.answer([], 1, saved)
            assert what_if.change.lesson[:30] in diagram_html(what_if)
    assert len({event.id for event in saved}) == len(saved)


def test_levels_grow_and_a_new_round_has_other_blanks():
    diagram = diagram_of()
    few, half, every = (set(Blanks(diagram, x, "a").questions) for x in ("few", "half", "all"))
    assert {"scores"} < few < half < every == set(diagram.nodes)
    assert len({diagram.nodes[slot].tensor.symbols for slot in few}) == 5
    assert set(Blanks(diagram, "few", "b").questions) != few


def test_a_blank_keeps_its_shape_out_of_the_page():
    assert "2048, 2048" not in diagram_html(Blanks(diagram_of(), "all", "a"))


def test_only_the_first_readable_answer_is_saved(saved):
    blanks = Blanks(diagram_of(), "all", "a")
    for text in (" ", "[B, H, S", "[B, H, S, d_h]", "[B, H_kv, S, d_h]"):
        blanks.answer("k", text, 3, saved)
    blanks.answer("no such slot", "[B]", 3, saved)
    (event,) = saved
    assert (event.item, event.verdict, event.slips) == ("shape-gqa", "wrong", ("h-for-h-kv",))
    assert grade(rebuild(event.question), event.typed).slugs == event.slips


def test_an_answer_that_was_not_saved_is_not_marked():
    blanks = Blanks(diagram_of(), "few", "a")
    blanks.answer("scores", "[B, H, S, S]", 1, lambda event: False)
    assert blanks.is_open("scores")


def test_a_round_is_restored_from_its_events(saved):
    blanks = Blanks(diagram_of(), "all", "a")
    blanks.answer("scores", "4x32x2048x2048", 1, saved)
    blanks.answer("logits", GIVE_UP, 1, saved)
    assert [event.verdict for event in saved] == ["right", "wrong"]
    again, other = Blanks(diagram_of(), "all", "a"), Blanks(diagram_of(), "all", "b")
    again.restore(saved)
    other.restore(saved)
    assert (again.attempts, other.attempts) == (blanks.attempts, {})


def test_typed_markup_stays_text(saved):
    blanks = Blanks(diagram_of(), "few", "a")
    blanks.answer("scores", '"><img src=x>', 1, saved)
    assert "<img" not in diagram_html(blanks)


PER_HEAD = (
    "q_split q k v q_rotated k_rotated k_cache v_cache k_repeated v_repeated k_transposed scores "
    "weights head_output"
)


@pytest.mark.parametrize(
    ("model", "phase", "change", "changed"),
    [
        ("llama-3-8b", "prefill", "double-heads", PER_HEAD),
        ("llama-2-7b", "prefill", "gqa", "k_flat v_flat k v k_rotated k_cache v_cache"),
        ("llama-3-8b", "prefill", "mha", "k_flat v_flat k v k_rotated k_cache v_cache"),
        ("llama-2-7b", "decode", "double-s", "k_cache v_cache k_transposed scores mask weights"),
        ("gemma-3-1b", "decode", "double-s", ""),  # Its first layer's window is already full.
    ],
)
def test_what_changes(model, phase, change, changed, saved):
    what_if = WhatIf(diagram_of(model, phase), change, "a")
    what_if.answer(changed.split(), 1, saved)
    assert [event.verdict for event in saved] == ["right"]


def test_only_what_was_cached_keeps_its_shape_in_decode():
    what_if = WhatIf(diagram_of(), "decode", "a")
    kept = {slot for slot, changed in what_if.changed.items() if not changed}
    assert kept == {"k_cache", "v_cache", "k_repeated", "v_repeated", "k_transposed"}


def test_a_what_if_is_saved_once_under_the_tensor_misjudged(saved):
    what_if = WhatIf(diagram_of(), "double-heads", "a")
    picked = [slot for slot in PER_HEAD.split() if slot != "head_output"]
    what_if.answer(picked, 1, saved)
    what_if.answer(PER_HEAD.split(), 1, saved)
    (event,) = saved
    assert (event.item, event.verdict) == ("shape-double-heads", "wrong")
    assert rebuild(event.question).shape == (4, 64, 2048, 64)
    again = WhatIf(diagram_of(), "double-heads", "a")
    again.restore(saved)
    assert again.picked == set(picked)


def test_every_tensor_misjudged_is_a_miss_and_a_right_what_if_puts_none_right(saved):
    picked = [slot for slot in PER_HEAD.split() if slot not in ("q", "scores")]
    WhatIf(diagram_of(), "double-heads", "a").answer(picked, 1, saved)
    WhatIf(diagram_of(), "double-heads", "b").answer(PER_HEAD.split(), 1, saved)
    assert [event.verdict for event in saved] == ["wrong", "wrong", "right"]
    waiting = [miss for miss in replay(saved).misses if not miss.rights]
    assert [rebuild(miss.question).shape for miss in waiting] == [
        (4, 64, 2048, 64),
        (4, 64, 2048, 2048),
    ]


def test_a_card_made_of_a_what_if_lists_the_shapes_that_change():
    card = of_what_if(WhatIf(diagram_of(), "double-heads", "a")).card()
    assert "H goes to 64" in card.question and "[4, 2048, 128256]" not in card.answer
    assert "[4, 32, 2048, 2048] becomes [4, 64, 2048, 2048]" in card.answer


def test_only_real_changes_are_offered():
    def offered(*which):
        return list(changes((diagram := diagram_of(*which)).run, diagram.layer))

    assert offered("gemma-2b", "decode") == [
        "double-heads", "gqa", "mha", "double-s",
    ]  # fmt: skip
    assert offered("deepseek-v3") == offered("qwen3.5-27b") == ["double-s", "decode"]
