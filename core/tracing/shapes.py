"""Shapes from a real forward pass, for processes that must not import torch.

The pass runs in one warm child (`core.tracing.child`), and its results are cached here.
"""

import math
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Final, Literal

from core.child import Limits, WarmChild
from core.errors import Refusal
from core.spec import MAX_CONTEXT, ModelSpec

MAX_BATCH: Final = 2**20
PHASES: Final = ("prefill", "decode")
LIMITS: Final = Limits(answer=5)
"""A trace takes about a tenth of a second."""
LORA_TARGETS: Final = {
    "q": ("d", "H*d_h"),
    "k": ("d", "H_kv*d_h"),
    "v": ("d", "H_kv*d_h"),
    "o": ("H*d_h", "d"),
    "up": ("d", "d_ff"),
    "down": ("d_ff", "d"),
}
"""The matrices that `traced_lora` can adapt, with their input and output widths."""


@dataclass(frozen=True)
class Traced:
    name: str
    layer: str
    """The `Layer.kind` it was seen in, or "" outside the blocks."""
    symbols: tuple[str, ...]
    """One expression for each axis, over the symbols of `axis_sizes`."""
    shape: tuple[int, ...]
    element_bytes: int
    """As a 16-bit deployment holds it: 2, but 8 for ids, 4 for statistics and 1 for a mask."""
    code: str
    where: str
    about: str

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.element_bytes


@dataclass(frozen=True)
class Request:
    job: Literal["prefill", "decode", "weights", "lora", "shard", "backward"]
    spec: ModelSpec
    batch: int = 1
    seq: int = 1
    source: int = 0
    rank: int = 1
    target: str = "q"
    tp: int = 1


_tracer: Final = WarmChild("core.tracing.child", "The process that traces the model", LIMITS)


def traced(
    spec: ModelSpec, batch: int, seq: int, phase: str, source: int = 0
) -> tuple[Traced, ...]:
    """Every tensor from ids to logits, in order, through one layer of each kind.

    In decode, `seq` counts the keys attended to, the new token's included; a windowed layer that
    has dropped some has W_s in place of S. With a `source` length, each block also attends to an
    encoder's output.
    """
    if phase not in PHASES:
        raise Refusal(f"The phase must be prefill or decode, not {phase[:40]!r}.")
    _check_lengths(batch, seq)
    _check("The source length", source, MAX_CONTEXT, least=0)
    return _ask(Request("decode" if phase == "decode" else "prefill", spec, batch, seq, source))


def weight_shapes(spec: ModelSpec) -> tuple[Traced, ...]:
    """The tables, and each matrix as [in, out], of one layer of each kind."""
    return _ask(Request("weights", spec))


def traced_lora(
    spec: ModelSpec, batch: int, seq: int, rank: int, target: str = "q"
) -> tuple[Traced, ...]:
    """An adapter on one of `LORA_TARGETS`. Its symbols include r, the rank."""
    _check_lengths(batch, seq)
    _check("The rank", rank, spec.d)
    if target not in LORA_TARGETS:
        raise Refusal(f"LoRA can adapt {', '.join(LORA_TARGETS)}, not {target[:40]!r}.")
    if spec.latent and target in ("q", "k", "v", "o"):
        raise Refusal("Latent attention has no plain W_q, W_k, W_v and W_o to adapt.")
    return _ask(Request("lora", spec, batch, seq, rank=rank, target=target))


def traced_shard(spec: ModelSpec, batch: int, seq: int, tp: int) -> tuple[Traced, ...]:
    """One device's matrices, then its tensors in prefill, for a layer split `tp` ways.

    Its symbols include tp. `attn_output` and `ffn_output` are partial sums, before the all-reduce.
    """
    _check_lengths(batch, seq)
    _check("tp", tp, spec.heads)
    widths = [spec.d_ff] if spec.count_ffn("dense") else []
    if spec.experts:
        widths += [spec.experts.d_ff, spec.experts.shared_d_ff]
    uneven_kv = spec.kv_heads % tp and tp % spec.kv_heads
    if uneven_kv or any(size % tp for size in (spec.heads, *widths)):
        raise Refusal(f"{spec.name}'s heads and FFN width do not divide among {tp} devices.")
    return _ask(Request("shard", spec, batch, seq, tp=tp))


def traced_backward(spec: ModelSpec, batch: int, seq: int, tp: int) -> tuple[Traced, ...]:
    """One device's gradients, for a dense FFN split `tp` ways. Its symbols include tp.

    `grad_ffn_input` is a partial sum, before the all-reduce.
    """
    _check_lengths(batch, seq)
    _check("tp", tp, spec.d_ff)
    if spec.d_ff % tp:
        raise Refusal(f"{spec.name}'s FFN width does not divide among {tp} devices.")
    return _ask(Request("backward", spec, batch, seq, tp=tp))


def axis_sizes(
    spec: ModelSpec, batch: int, seq: int, source: int = 0, kind: str = ""
) -> dict[str, int]:
    """The value of every symbol that this model's shapes can use, in a layer of this `kind`."""
    sizes = {
        "B": batch, "S": seq, "d": spec.d, "L": spec.n_layers, "H": spec.heads,
        "H_kv": spec.kv_heads, "d_h": spec.head_dim, "d_ff": spec.d_ff, "V": spec.vocab,
    }  # fmt: skip
    optional = {"S_src": source, "d_embed": spec.embed_dim}
    if spec.count_attention("window", "chunked"):
        optional["W_s"] = spec.window
    if spec.positions == "learned":
        optional["S_max"] = spec.max_context + spec.position_offset
    if e := spec.experts:
        optional |= {"E": e.count, "k": e.active, "d_e": e.d_ff, "d_shared": e.shared_d_ff}
    if c := spec.latent:
        optional |= {"d_q": c.q_rank, "d_c": c.kv_rank, "d_r": c.rope_dim}
        optional |= {"d_n": c.nope_dim, "d_v": c.v_dim}
    if (n := spec.linear) and kind.startswith("linear"):
        # Elsewhere, people write d_k and d_v for d_h.
        optional |= {"H_k": n.key_heads, "d_k": n.key_dim, "H_v": n.value_heads, "d_v": n.value_dim}
    return sizes | {symbol: size for symbol, size in optional.items() if size}


def is_warm() -> bool:
    """Whether a trace would be quick. The child takes a few seconds to import torch."""
    return _tracer.is_warm


def warm_up_soon() -> None:
    """For a page that needs no shape yet, and would be drawn later if torch were loading."""
    timer = threading.Timer(1.5, warm_up)
    timer.daemon = True
    timer.start()


def warm_up() -> None:
    """Start the child, so that it is warm by the time it is needed. Does not wait."""
    with suppress(Refusal):  # Whoever needs it will be told why.
        _tracer.start()


def _check(what: str, value: int, most: int, least: int = 1) -> None:
    if not least <= value <= most:
        raise Refusal(f"{what} must be between {least} and {most:,}, not {str(value)[:40]}.")


def _check_lengths(batch: int, seq: int) -> None:
    _check("The batch", batch, MAX_BATCH)
    _check("The sequence length", seq, MAX_CONTEXT)


@lru_cache(maxsize=512)
def _ask(request: Request) -> tuple[Traced, ...]:
    request.spec.check_runnable()
    return tuple(_tracer.ask(request))
