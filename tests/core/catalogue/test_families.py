"""Counts are exact against transformers on random configs of every model type.

Set FAMILY_TRIALS to try more than the few that keep the suite quick.
"""

import json
import os
import random
from contextlib import suppress

import pytest

from benchmarks.reference import CannotBuild, by_shapewise, by_transformers
from core.arithmetic import cache, counts, sequence
from core.catalogue.config.families import FAMILIES
from core.catalogue.config.reader import read_config, spec_from_config
from core.catalogue.config.tensors import block_tensors
from core.catalogue.models import model_from_ref, model_ref
from tests.sweeps import sample, trials

TRIALS = int(os.environ.get("FAMILY_TRIALS", trials(8)))
FLAG, COUNT, WIDTH = [True, False], [1, 2, 3], [24, 40, 88]
WINDOW = {"sliding_window": [None, 5, 50]}
KINDS = {"layer_types": "full_attention sliding_attention"}
MODERN = {
    "num_key_value_heads": [None, 1, 2, 4], "head_dim": [None, 8, 20], "intermediate_size": WIDTH,
    "attention_bias": FLAG, "mlp_bias": FLAG,
    "rope_parameters": [None, {"rope_type": "default", "rope_theta": 1e5}],
}  # fmt: skip
QWEN = MODERN | WINDOW | {"use_sliding_window": FLAG, "max_window_layers": [0, 2, 9]}
ROUTED = {"num_experts_per_tok": COUNT, "moe_intermediate_size": WIDTH}
QWEN_MOE = ROUTED | {
    "num_experts": [0, 12, 16], "decoder_sparse_step": COUNT, "mlp_only_layers": [None, [], [1, 3]],
    "shared_expert_intermediate_size": WIDTH,
}  # fmt: skip
DEEPSEEK = MODERN | ROUTED | {"n_shared_experts": COUNT, "first_k_dense_replace": [0, 1, 9]}
LATENT = DEEPSEEK | {
    "q_lora_rank": [None, 24], "kv_lora_rank": WIDTH, "qk_nope_head_dim": [8, 12],
    "qk_rope_head_dim": [4, 16], "v_head_dim": [6, 10],
}  # fmt: skip
LISTED = {"mlp_layer_types": "dense sparse"}
V3 = LATENT | {"n_routed_experts|num_local_experts": [16, 32], "n_group": [1], "topk_group": [1]}
INDEXED = V3 | LISTED | {
    "q_lora_rank": WIDTH, "index_n_heads": COUNT, "index_head_dim": [64, 72], "index_topk": [4, 50],
    "head_dim": [8],
}  # fmt: skip
DELTA = MODERN | {
    "layer_types": "full_attention linear_attention", "full_attention_interval": COUNT,
    "linear_num_key_heads": [1, 2], "linear_num_value_heads": [16, 48],
    "linear_key_head_dim": WIDTH, "linear_value_head_dim": WIDTH, "linear_conv_kernel_dim": [2, 3],
}  # fmt: skip
DELTA_MOE = DELTA | ROUTED | {"num_experts": [12, 16], "shared_expert_intermediate_size": WIDTH}
QWEN4 = {
    "hc_count": [2, 3], "hc_lowrank": WIDTH, "indexer_n_heads": COUNT, "indexer_budget": [8, 64],
    "indexer_head_dim": [24, 40], "indexer_compress_ratio": [2, 8],
}  # fmt: skip
PER_LAYER = {"hidden_size_per_layer_input": [0, 6], "vocab_size_per_layer_input": [30, 41]}
GEMMA4 = MODERN | WINDOW | KINDS | {
    "rope_parameters": [None], "global_head_dim": [16, 24],
    "num_global_key_value_heads": [None, 1, 2],
    "attention_k_eq_v": FLAG, "num_kv_shared_layers": [0, 1, 2], "use_double_wide_mlp": FLAG,
}  # fmt: skip
EXAONE = MODERN | WINDOW | KINDS | {"sliding_window_pattern": COUNT}
LIQUID = MODERN | {"layer_types": "conv full_attention", "conv_bias": FLAG, "conv_L_cache": [2, 4]}
# Text and image positions share the turning features, in the sections that this lists.
SECTIONS = {"head_dim": [8], "rope_parameters": [{"rope_type": "default", "rope_theta": 1e4,
            "mrope_section": [2, 1, 1], "partial_rotary_factor": 1.0}]}  # fmt: skip
WIDE = {
    "hidden_size": [64], "num_attention_heads": [8], "num_key_value_heads": [2, 4],
    "intermediate_size": WIDTH, "rope_parameters": SECTIONS["rope_parameters"],
}  # fmt: skip
CHOICES = {
    "gpt2": {"n_inner": [None, *WIDTH], "add_cross_attention": FLAG},
    "gpt_neox": {"intermediate_size": WIDTH, "attention_bias": FLAG, "use_parallel_residual": FLAG},
    "opt": {"ffn_dim": WIDTH, "word_embed_proj_dim": [None, 24], "enable_bias": FLAG,
            "do_layer_norm_before": FLAG, "layer_norm_elementwise_affine": FLAG,
            "_remove_final_layer_norm": FLAG},
    "falcon": {"ffn_hidden_size": [None, *WIDTH], "num_kv_heads": [None, 2], "alibi": FLAG,
               "num_ln_in_parallel_attn": [None, 1, 2], "bias": [None, *FLAG],
               "new_decoder_architecture": FLAG, "multi_query": FLAG, "parallel_attn": FLAG},
    "llama": MODERN,
    "mistral": MODERN | WINDOW | KINDS,
    "mixtral": MODERN | WINDOW | {"num_local_experts|num_experts": [4, 6], **ROUTED},
    "phi3": MODERN | WINDOW,
    "olmo2": MODERN,
    "qwen2": QWEN | KINDS,
    "qwen3": QWEN | KINDS,
    "qwen2_moe": QWEN | QWEN_MOE | KINDS | {"qkv_bias": FLAG},
    "qwen3_moe": QWEN | {key.replace("num_experts", "num_experts|num_local_experts")
                         if key == "num_experts" else key: v for key, v in QWEN_MOE.items()},
    "qwen3_next": DELTA | QWEN_MOE,
    "gemma": MODERN,
    "gemma2": MODERN | WINDOW | KINDS,
    "gemma3_text": MODERN | WINDOW | KINDS | {"sliding_window_pattern": COUNT,
                                              "rope_parameters": [None]},
    "deepseek_v2": LATENT | {"n_routed_experts|num_experts": [9, 16]},
    "deepseek_v3": V3,
    "glm4_moe": DEEPSEEK | {"n_routed_experts|num_local_experts": [9, 16], "use_qk_norm": FLAG},
    "gpt_oss": MODERN | WINDOW | KINDS | ROUTED | {"num_local_experts|num_experts": [4, 6]},
    "llama4_text": MODERN | ROUTED | {
        "num_local_experts": [4, 6], "intermediate_size_mlp": WIDTH, "use_qk_norm": FLAG,
        "interleave_moe_layer_step": COUNT, "moe_layers": [None, [], [0, 2]],
        "attention_chunk_size": [None, 5], "no_rope_layer_interval": COUNT,
        "no_rope_layers": [None, [], [1, 0, 0, 1]],
        "layer_types": "full_attention chunked_attention"},
    "ministral": MODERN | WINDOW | KINDS,
    "ministral3": MODERN | WINDOW,
    "olmo3": MODERN | WINDOW | KINDS | {"rope_parameters": [None]},
    "olmoe": MODERN | {"num_experts": [4, 6], "num_experts_per_tok": COUNT},
    "cohere": MODERN | {"use_qk_norm": FLAG},
    "cohere2": EXAONE | {"head_dim": [None]},
    "exaone4": EXAONE,
    "exaone_moe": EXAONE | ROUTED | LISTED | {
        "num_experts": [9, 16], "num_shared_experts": COUNT, "first_k_dense_replace": [0, 2]},
    "glm4": MODERN,
    "glm4v_text": WIDE,
    "glm4v_moe_text": DEEPSEEK | SECTIONS | {"n_routed_experts": [9, 16]},
    "glm4_moe_lite": {k: v for k, v in V3.items() if k not in ("head_dim", "first_k_dense_replace")}
    | LISTED,
    "mistral4": V3 | {"rope_parameters": [None]},
    "seed_oss": MODERN | {"attention_out_bias": FLAG},
    "smollm3": MODERN | WINDOW | {"use_sliding_window": FLAG, "no_rope_layer_interval": COUNT},
    "apertus": MODERN | {"hidden_act": ["xielu", "relu"]},
    "ernie4_5": MODERN | {"use_bias": FLAG},
    "ernie4_5_moe": MODERN | {
        "use_bias": FLAG, "moe_intermediate_size": WIDTH, "moe_k": COUNT, "moe_num_experts": [7, 9],
        "moe_num_shared_experts": [0, 1, 3], "moe_layer_start_index": [0, 2],
        "moe_layer_end_index": [-1, 2], "moe_layer_interval": COUNT},
    "hunyuan_v1_dense": MODERN,
    "hunyuan_v1_moe": MODERN | {"num_experts": [4, 6], "moe_topk": COUNT},
    "hy_v3": MODERN | ROUTED | LISTED | {"num_experts": [9, 16], "num_shared_experts": COUNT},
    "minimax_m2": MODERN | {"num_local_experts": [9, 16], "num_experts_per_tok": COUNT},
    "minimax_m3_vl_text": MODERN | LISTED | {
        "num_local_experts": [4, 6], "num_experts_per_tok": COUNT, "index_head_dim": [8, 128],
        "dense_intermediate_size": WIDTH, "shared_intermediate_size": WIDTH, "rotary_dim": [4],
        "index_n_heads": [1, 4], "layer_types": "full_attention indexed_attention"},
    "mimo_v2_flash": MODERN | WINDOW | KINDS | ROUTED | LISTED | {
        "n_routed_experts": [9, 16], "v_head_dim": [6, 10], "sliding_window_size": [None, 7],
        "rope_parameters": [None]},
    "laguna": MODERN | WINDOW | KINDS | ROUTED | LISTED | {
        "num_experts": [9, 16], "shared_expert_intermediate_size": WIDTH, "rope_parameters": [None],
        "gating": [True, "per-head", "per-element"], "num_attention_heads_per_layer": "8 16"},
    "step3p5": MODERN | WINDOW | KINDS | ROUTED | {
        "moe_num_experts": [9, 16], "share_expert_dim": WIDTH, "moe_layers_enum": ["0,2", "1"],
        "attention_other_setting": [{"num_attention_heads": 16}], "rope_parameters": [None]},
    "qwen2_vl_text": WIDE | WINDOW | {"use_sliding_window": FLAG, "max_window_layers": [0, 2]},
    "qwen2_5_vl_text": WIDE | WINDOW | {"use_sliding_window": FLAG, "max_window_layers": [0, 2]},
    "qwen3_vl_text": MODERN,
    "qwen3_vl_moe_text": MODERN | QWEN_MOE | {"tie_word_embeddings": [False]},
    "qwen3_5_text": DELTA,
    "qwen3_5_moe_text": DELTA_MOE,
    "qwen4_text": DELTA | QWEN4,
    "qwen4_moe_text": DELTA_MOE | QWEN4,
    "gemma3n_text": MODERN | WINDOW | KINDS | PER_LAYER | {
        "rope_parameters": [None], "hidden_size_per_layer_input": [6], "laurel_rank": COUNT,
        "num_kv_shared_layers": [0, 1], "altup_num_inputs": [2, 3], "intermediate_size": "24 40"},
    "gemma4_text": GEMMA4 | PER_LAYER | {
        "enable_moe_block": FLAG, "num_experts": [4, 6], "top_k_experts": COUNT,
        "moe_intermediate_size": WIDTH},
    "gemma4_unified_text": GEMMA4,
    "deepseek_v32": INDEXED,
    "glm_moe_dsa": INDEXED | {"index_topk_freq": COUNT, "index_skip_topk_offset": [1, 3],
                              "indexer_types": "full full shared"},
    "deepseek_v4": ROUTED | {
        "n_routed_experts": [9, 16], "head_dim": [16, 32], "q_lora_rank": WIDTH, "o_groups": [2, 4],
        "o_lora_rank": WIDTH, "hc_mult": [2, 3], "sliding_window": [5, 50], "mlp_bias": FLAG,
        "index_n_heads": COUNT, "index_head_dim": [64, 72], "compress_ratios": "0 4 128",
        "compress_rate_csa": [2, 8], "compress_rate_hca": [16, 32]},
    "kimi_linear": LATENT | LISTED | {
        "num_experts": [9, 16], "layer_types": "full_attention linear_attention",
        "linear_attn_config": [{"num_heads": 3, "head_dim": 10, "short_conv_kernel_size": 3}]},
    "nemotron_h": MODERN | ROUTED | {
        "n_routed_experts": [9, 16],
        "moe_latent_size": [None, 12], "moe_shared_expert_intermediate_size": WIDTH,
        "mamba_num_heads": [8, 16], "mamba_head_dim": [6, 10], "ssm_state_size": WIDTH,
        "n_groups|mamba_n_groups": [1, 2], "conv_kernel|mamba_d_conv": [2, 3], "use_bias": FLAG,
        "use_conv_bias": FLAG},
    "granite": MODERN,
    "granite4_vision_text": MODERN,
    "granite_swa": MODERN | WINDOW | KINDS,
    "granitemoe_swa": MODERN | WINDOW | KINDS | {
        "num_local_experts": [4, 6], "shared_intermediate_size": [0, 24]},
    "cohere2_moe": EXAONE | {
        "num_experts": [4, 6], "num_shared_experts": [0, 2], "first_k_dense_replace": [0, 1],
        "prefix_dense_intermediate_size": [None, 56], "prefix_dense_sliding_window_pattern": COUNT},
    "muse_glimmer_text": MODERN | WINDOW | KINDS,
    "mistral_large4_text": INDEXED | {
        "q_lora_rank": [None], "no_rope_layer_interval": COUNT, "index_topk_freq": COUNT,
        "kv_source_layers": [[0, 1, 2, 1], [0, 1, 0, 3]]},
    "granitemoe": MODERN | {"num_local_experts": [4, 6], "num_experts_per_tok": COUNT},
    "granitemoehybrid": MODERN | {
        "num_local_experts": [0, 4, 6], "num_experts_per_tok": COUNT, "mamba_n_heads": [2, 4],
        "shared_intermediate_size": WIDTH, "layer_types": "mamba attention", "mamba_expand": COUNT,
        "mamba_n_groups": [1, 2], "mamba_d_state": WIDTH, "mamba_d_conv": [2, 3],
        "mamba_conv_bias": FLAG, "mamba_proj_bias": FLAG},
    "afmoe": MODERN | WINDOW | KINDS | ROUTED | {
        "attention_bias": [False], "num_experts": [9, 16], "num_shared_experts": COUNT,
        "num_dense_layers": [0, 2], "global_attn_every_n_layers": COUNT},
    "minimax": MODERN | {"num_local_experts": [4, 6], "num_experts_per_tok": COUNT,
                         "layer_types": "full_attention linear_attention", "block_size": [128]},
    "falcon_h1": MODERN | {
        "mamba_d_ssm": [None, 256], "mamba_n_heads": [2, 4], "mamba_expand": COUNT,
        "mamba_n_groups": [1, 2], "mamba_d_state": WIDTH, "mamba_d_conv": [2, 3],
        "mamba_conv_bias": FLAG, "mamba_rms_norm": FLAG},
    "glm5_next_text": {k: v for k, v in INDEXED.items() if k != "first_k_dense_replace"} | {
        "qk_rope_head_dim": [0], "index_topk": [16, 64], "index_kpool": [2, 8], "hc_mult": [2, 3],
        "layer_types": "full_attention linear_attention", "rope_parameters": [None],
        "linear_attn_config": [{"num_heads": 3, "head_dim": 10, "short_conv_kernel_size": 3}]},
    "qwen4_exp_text": DELTA_MOE | QWEN4 | {
        "ple_layer_ids": [[1], [1, 2]], "ple_embed_dim": [48, 96], "ngram_size": [2, 3],
        "heads_per_ngram": [2, 3], "ngram_vocab_size_base": [50, 97],
        "ple_conv_kernel_size": [2, 3], "make_ngram_vocab_size_divisible_by": [1, 16]},
    "lfm2": LIQUID | {"block_auto_adjust_ff_dim": FLAG, "block_multiple_of": [8, 32],
                      "block_ffn_dim_multiplier": [None, 1.5], "block_ff_dim": [90]},
    "lfm2_moe": LIQUID | ROUTED | {"num_experts": [4, 6], "num_dense_layers": [0, 2]},
}  # fmt: skip
SPELLINGS = {
    "gpt2": {"hidden_size": "n_embd", "num_hidden_layers": "n_layer",
             "num_attention_heads": "n_head", "max_position_embeddings": "n_positions"},
    "falcon": {"hidden_size": "n_embed"},
}  # fmt: skip


def random_config(model_type, rng):
    depth, heads = rng.choice([1, 4, 4, 7]), rng.choice([4, 8, 32])
    config = {
        "hidden_size": heads * rng.choice([8, 12]) + rng.choice([0, 0, 0, 2]),
        "num_hidden_layers": depth,
        "num_attention_heads": heads,
    }
    optional = {"vocab_size": [50, 77], "max_position_embeddings": [30, 900]}
    for keys, values in (optional | {"tie_word_embeddings": FLAG} | CHOICES[model_type]).items():
        if rng.random() < (0.5 if keys.endswith("_types") else 0.8):
            pattern = isinstance(values, str)
            if pattern:
                values = [int(word) if word.isdigit() else word for word in values.split()]
            value = rng.choices(values, k=depth) if pattern else rng.choice(values)
            config[rng.choice(keys.split("|"))] = value
    if "kv_lora_rank" in CHOICES[model_type]:
        config["num_key_value_heads"] = heads  # It has no use, but transformers trips on another.
    if model_type == "nemotron_h":
        config["hybrid_override_pattern"] = rng.choice(["M*-", "ME*EM-", "*E"])
    if model_type == "qwen4_exp_text":  # It has no defaults for these.
        needed = {key: values[0] for key, values in QWEN4.items() if key.startswith("indexer")}
        config = needed | config | {"indexer_kv_heads": 1, "eos_token_id": 1}
    if model_type == "deepseek_v2":  # It has no default, so a config without it is refused.
        config.setdefault("num_experts_per_tok", 2)
    if config.get("enable_moe_block"):
        config["use_double_wide_mlp"] = False  # The two together are refused.
    for usual, other in SPELLINGS.get(model_type, {}).items():
        if usual in config and rng.random() < 0.6:
            config[other] = config.pop(usual)
    return config | {"model_type": model_type, "pad_token_id": 0}


def test_every_family_is_randomised():
    assert set(CHOICES) == set(FAMILIES) - {
        "nemotron-nas",
        "bailing_moe_v2",
    }  # Not in transformers.


def checked_configs(model_type):
    """Random configs that transformers can run, with its sizes for them."""
    rng, found = random.Random(model_type), 0
    for _ in range(60 * TRIALS):
        config = random_config(model_type, rng)
        with suppress(CannotBuild):
            yield config, by_transformers(config)
            if (found := found + 1) == TRIALS:
                return
    pytest.fail(f"transformers accepted only {found} random configs.")


@pytest.mark.parametrize("model_type", sample(CHOICES, 30))
def test_counts_match_transformers(model_type):
    for number, (config, theirs) in enumerate(checked_configs(model_type)):
        # Only a nested config may leave out any size; the others test the defaults directly.
        nested = json.dumps({"model_type": "any-wrapper", "text_config": config})
        wrapped = number % 2 and model_type not in SPELLINGS
        spec = read_config(nested) if wrapped else spec_from_config(config, "")
        assert by_shapewise(spec) == theirs, config

        assert model_from_ref(model_ref(spec)) == spec
        assert sequence.cache_bytes(spec, 777) == cache.kv_per_request(spec, 777).value
        named = sum(tensor.params for tensor in block_tensors(spec) if tensor.part == "experts")
        assert named == counts.routed_expert_weights(spec)
