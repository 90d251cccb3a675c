"""The torch model is a real one: it computes what transformers does, cached or not."""

import copy

import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoConfig, AutoModelForCausalLM, Mistral4ForCausalLM

from benchmarks.survey import default_config
from core.arithmetic import cache, counts, flops
from core.catalogue.config.families import FAMILIES
from core.catalogue.config.reader import spec_from_config
from core.errors import Refusal
from core.model import state
from core.model.lora import Lora
from core.model.transformer import Transformer
from tests.core.catalogue.test_published import LING_MINI
from tests.core.model.tiny import BASE, CONFIGS, randomise, some_ids, tiny_model, tiny_spec
from tests.core.model.weights import converted
from tests.sweeps import sample

every_case = pytest.mark.parametrize("case", CONFIGS)


def source_for(spec):
    return torch.randn(2, 7, spec.d) if spec.cross_attention else None


COUNTED_ONLY = {
    "deepseek_v32", "deepseek_v4", "glm_moe_dsa", "gemma3n_text", "gemma4_text", "kimi_linear",
    "qwen4_text", "qwen4_moe_text", "minimax_m3_vl_text", "mimo_v2_flash", "laguna", "step3p5",
    "lfm2", "lfm2_moe", "smollm3", "apertus", "hunyuan_v1_dense", "hunyuan_v1_moe", "nemotron-nas",
    "cohere2_moe", "granite_swa", "muse_glimmer_text", "mistral_large4_text", "afmoe", "minimax",
    "falcon_h1", "glm5_next_text", "qwen4_exp_text", "bailing_moe_v2",
}  # fmt: skip


def test_every_rule_has_a_case_or_is_only_counted():
    covered = {model_type for model_type, _ in CONFIGS.values()} | COUNTED_ONLY
    assert {FAMILIES[name].rule for name in covered} == {each.rule for each in FAMILIES.values()}


@pytest.mark.parametrize("model_type", sorted(COUNTED_ONLY))
def test_a_model_whose_logits_were_never_compared_is_not_run(model_type):
    blocks = [{"attention": {"n_heads_in_group": 2}, "ffn": {"ffn_mult": n}} for n in (2, 9, 2, 2)]
    without_defaults = {
        "nemotron-nas": BASE | {"block_configs": blocks},
        "bailing_moe_v2": LING_MINI | {"model_type": model_type},
        "qwen4_exp_text": default_config("qwen4_exp_text"),
    }
    own = without_defaults.get(model_type, {})
    with pytest.raises(Refusal, match="cannot run it, which has"), torch.device("meta"):
        Transformer(spec_from_config({"model_type": model_type} | own, "it"))


@every_case
def test_logits_match_transformers(case):
    model_type, settings = CONFIGS[case]
    config = AutoConfig.for_model(model_type, **copy.deepcopy(settings))
    build = (
        Mistral4ForCausalLM._from_config if case == "mistral4" else AutoModelForCausalLM.from_config
    )
    theirs = randomise(build(config, attn_implementation="eager"))
    spec = tiny_spec(case)
    ours = Transformer(spec).requires_grad_(False)
    missing, unused = ours.load_state_dict(converted(theirs, spec), strict=False)
    assert [name for name in missing if not name.endswith(".balance")] == unused == []

    ids, source = some_ids(), source_for(spec)
    more = {} if source is None else {"encoder_hidden_states": source}
    expected = theirs(ids, use_cache=False, **more).logits
    torch.testing.assert_close(ours(ids, source=source), expected, atol=2e-4, rtol=1e-4)


@every_case
@pytest.mark.parametrize("prompt", sample([1, 7], 1))
def test_cached_decoding_matches_a_full_pass(case, prompt):
    model, ids = tiny_model(case), some_ids()
    source = source_for(model.spec)
    caches = model.new_caches(*ids.shape)
    steps = [model(ids[:, :prompt], caches, source)]
    steps += [model.decode(ids[:, [at]], at, caches, source) for at in range(prompt, ids.shape[1])]
    torch.testing.assert_close(torch.cat(steps, 1), model(ids, None, source), atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("case", ["qwen3_5", "nemotron_h"])
def test_a_state_carries_a_prompt_from_chunk_to_chunk(case, monkeypatch):
    model, ids = tiny_model(case), some_ids()
    whole = model(ids)
    monkeypatch.setattr(state, "CHUNK", 4)
    torch.testing.assert_close(model(ids), whole, atol=2e-4, rtol=1e-4)


def test_prefill_scores_only_the_last_position():
    model, ids = tiny_model("llama-3"), some_ids()
    torch.testing.assert_close(model.prefill(ids), model(ids)[:, -1:])


@every_case
def test_formulas_match_the_parameters_and_cache_held(case):
    model = tiny_model(case)
    buffers = sum(extra.params for extra in model.spec.extras)  # ERNIE counts its routers'.
    held = sum(p.numel() for p in model.parameters()) + buffers
    assert int(counts.params_total(model.spec)) == held
    fixed = int(cache.fixed_state(model.spec, "fp32"))
    for context in (3, 13):
        held = sum(store.nbytes for layer in model.new_caches(1, context) for store in layer.stores)
        assert int(cache.kv_per_request(model.spec, context, "fp32")) + fixed == held


@pytest.mark.parametrize("case", [case for case in CONFIGS if "cross" not in case])
def test_formulas_match_the_flops_counted(case):
    model, ids = tiny_model(case), some_ids()
    with FlopCounterMode(display=False) as counter:
        model(ids)
    spec = model.spec
    attention = spec.attending_layers * flops.attention_per_token(spec, ids.shape[1]).value
    counted = counter.get_flop_counts()
    # A state's own arithmetic is in no formula: in a real model it is under 1% of the rest.
    linear = [i for i, layer in enumerate(spec.layers) if layer.attention == "linear"]
    states = sum(counted[f"Transformer.blocks.{i}.attention"][torch.ops.aten.bmm] for i in linear)
    assert ids.numel() * (flops.matmuls_per_token(spec).value + attention) == (
        counter.get_total_flops() - states
    )


def test_lora_starts_as_the_frozen_matrix_and_merges_exactly():
    frozen, x = nn.Linear(6, 10, bias=False), torch.randn(2, 3, 6)
    adapter = Lora(frozen, rank=4, alpha=8)
    torch.testing.assert_close(adapter(x), frozen(x))
    nn.init.normal_(adapter.b)
    torch.testing.assert_close(adapter(x), x @ adapter.merged().T)
    trained = sum(p.numel() for p in adapter.parameters() if p.requires_grad)
    assert trained == counts.lora_matrix(4, 6, 10).value
