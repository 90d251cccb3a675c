"""Run the model on the meta device, where tensors have shapes but no data, and note every tap.

This is the child behind `core.tracing.shapes`.
"""

import ast
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from traceback import walk_stack
from typing import Final

import torch
from torch import Tensor, nn

from core.errors import Refusal
from core.model.attention import SelfAttention
from core.model.backward import ffn_backward
from core.model.ffn import FeedForward
from core.model.lora import Lora
from core.model.tap import listening
from core.model.transformer import Transformer
from core.spec import Layer, ModelSpec
from core.tracing.shapes import LORA_TARGETS, Request, Traced, axis_sizes

_ROOT: Final = Path(__file__).parents[2]
_ABOUT: Final = tomllib.loads(Path(__file__).with_name("about.toml").read_text("utf-8"))
_IN_DECODE: Final = {"k": "k_new", "v": "v_new", "k_cache": "k", "v_cache": "v"}
_MATRICES: Final = {
    "embedding": ("W_embed", "V d_embed"),
    "w_in": ("W_in", "d_embed d"),
    "position_table": ("W_pos", "S_max d"),
    "attention.w_qkv": ("W_qkv", "d (H+2*H_kv)*d_h"),
    "attention.w_gate": ("W_output_gate", "d H*d_h"),
    "attention.w_q_down": ("W_q_down", "d d_q"),
    "attention.w_q": ("W_q", "d_q H*(d_n+d_r)"),
    "attention.w_kv_down": ("W_kv_down", "d d_c+d_r"),
    "attention.w_kv_up": ("W_kv_up", "d_c H*(d_n+d_v)"),
    "attention.w_o": ("W_o", "H*d_v d"),
    "ffn.w_router": ("W_router", "d E"),
    "ffn.w_gate": ("W_gate", "d d_ff"),
    "ffn.w_up": ("W_up", "d d_ff"),
    "ffn.w_down": ("W_down", "d_ff d"),
    "ffn.shared.w_gate": ("W_shared_gate", "d d_shared"),
    "ffn.shared.w_up": ("W_shared_up", "d d_shared"),
    "ffn.shared.w_down": ("W_shared_down", "d_shared d"),
    "w_out": ("W_out", "d d_embed"),
    "head": ("W_head", "d_embed V"),
}
"""Each module's weight, by its path in the model or in a block."""


def _rewrite(axes: str, words: dict[str, str]) -> str:
    return re.sub(r"[A-Za-z_]+", lambda word: words.get(word[0], word[0]), axes)


class _Recorder:
    """Turns taps into rows, in the symbols that suit this model and phase."""

    def __init__(self, spec: ModelSpec, seq: int = 1, decoding: bool = False) -> None:
        self.spec, self.seq, self.decoding = spec, seq, decoding
        self.layer: Layer | None = None
        self.rows: dict[tuple[str, str], Traced] = {}

    def __call__(self, name: str, tensor: Tensor, axes: str) -> None:
        tapped_at = sys._getframe(2)
        origin = _origin(tapped_at.f_code.co_filename, tapped_at.f_lineno)
        self.add(name, tensor, axes, origin)

    def normed(self, block: nn.Module, name: str, _: object, __: object, tensor: Tensor) -> None:
        """A hook, since a tap in the middle of a block's residual lines would hide them."""
        frame = next(f for f, _ in walk_stack(sys._getframe()) if f.f_locals.get("self") is block)
        self.add(name, tensor, "B S d", _origin(frame.f_code.co_filename, frame.f_lineno))

    def add(self, name: str, tensor: Tensor, axes: str, origin: tuple[str, str]) -> None:
        about, kind = _ABOUT[name], self.layer.kind if self.layer else ""
        if self.decoding and name in _IN_DECODE:
            about, name = _ABOUT.get(f"{name}_new", about), _IN_DECODE[name]
        if name == "norm_statistic" and not kind:
            return
        symbols = tuple(_rewrite(axes, self.words(name)).split())
        row = Traced(name, kind, symbols, tuple(tensor.shape), tensor.itemsize, *origin, about)
        self.rows.setdefault((kind, name), row)

    def words(self, name: str) -> dict[str, str]:
        spec = self.spec
        dropped = self.layer and spec.tokens_kept(self.layer.attention, self.seq) < self.seq
        words = {"S_cache": "W_s" if dropped else "S", "S_k": "S"}
        if self.decoding:
            words |= {"S": "1", "S_k": words["S_cache"]}
        if self.layer and self.layer.attention == "linear":
            pass  # Its d_k and d_v are sizes of its own.
        elif not spec.latent:
            words |= {"d_k": "d_h", "d_v": "d_h"}
        elif self.decoding and name in ("k_repeated", "v_repeated", "k_transposed", "head_output"):
            words |= {"d_k": "d_c+d_r", "d_v": "d_c"}
        else:
            words |= {"d_k": "d_n+d_r", "d_q": "d_q" if spec.latent.q_rank else "d"}
        if not spec.embed_dim:
            words["d_embed"] = "d"
        if spec.experts and spec.experts.d_ff == spec.d_ff:
            words["d_e"] = "d_ff"
        return words

    def enter(self, layer: Layer | None) -> None:
        self.layer = layer


class _Untap(ast.NodeTransformer):
    """Drops the tap, whose label would give the answer away."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return node.args[1] if ast.unparse(node.func) == "tap" else node


@cache
def _statements(file: str) -> list[ast.stmt]:
    tree = _Untap().visit(ast.parse(Path(file).read_text("utf-8")))
    simple = (ast.Assign, ast.AnnAssign, ast.Return, ast.Expr)
    return sorted((n for n in ast.walk(tree) if isinstance(n, simple)), key=lambda n: n.lineno)


def _assigns(statement: ast.stmt, target: str) -> bool:
    return any(
        isinstance(getattr(node, "ctx", None), ast.Store) and ast.unparse(node) == target
        for node in ast.walk(statement)
    )


def _located(file: str, statement: ast.stmt) -> tuple[str, str]:
    return ast.unparse(statement), f"{Path(file).relative_to(_ROOT).as_posix()}:{statement.lineno}"


@cache
def _origin(file: str, line: int) -> tuple[str, str]:
    """The statement that made a tensor: the tap's own, or for a bare tap the last assignment."""
    *earlier, own = (node for node in _statements(file) if node.lineno <= line)
    if isinstance(own, ast.Expr) or (
        isinstance(own, ast.Return) and isinstance(own.value, ast.Name)
    ):
        tensor = ast.unparse(own.value or own)
        own = next((node for node in reversed(earlier) if _assigns(node, tensor)), own)
    return _located(file, own)


@cache
def _definition(module: str, attribute: str) -> tuple[str, str]:
    file = str(sys.modules[module].__file__)
    return _located(file, next(n for n in _statements(file) if _assigns(n, f"self.{attribute}")))


def _one_of_each(spec: ModelSpec) -> Transformer:
    kinds = tuple(dict.fromkeys(spec.layers))
    return Transformer(replace(spec, layers=kinds)).to("meta", torch.bfloat16)


def _forward(spec: ModelSpec, batch: int, seq: int, decoding: bool, source: int) -> list[Traced]:
    if source and spec.latent:
        raise Refusal("The torch model has no cross-attention for a latent-attention model.")
    model = _one_of_each(replace(spec, cross_attention=bool(source)))
    recorder = _Recorder(spec, seq, decoding)
    for block in model.blocks:
        block.register_forward_pre_hook(lambda block, _: recorder.enter(block.layer))
        block.register_forward_hook(lambda *_: recorder.enter(None))
        for name in {"attn_norm", "ffn_norm"} & {*block.norms}:
            hook = partial(recorder.normed, block, f"{name}ed")
            block.get_submodule(name).register_forward_hook(hook)
    ids = torch.zeros(batch, 1 if decoding else seq, dtype=torch.long)
    encoded = torch.zeros(batch, source, spec.d, dtype=torch.bfloat16) if source else None
    caches = model.new_caches(batch, seq)
    with listening(recorder):
        if decoding:
            model.decode(ids, seq - 1, caches, encoded)
        else:
            model(ids, caches, encoded)
    return list(recorder.rows.values())


def _matrices(owner: nn.Module, path: str) -> Iterator[tuple[str, Tensor, str]]:
    module = owner.get_submodule(path.rpartition(".")[2])
    name, axes = _MATRICES[path]
    weight = module.get_parameter("weight")
    weight = weight if isinstance(module, nn.Embedding) else weight.mT  # type: ignore[assignment]
    if isinstance(owner, SelfAttention) and name == "W_qkv":
        parts = weight.split_with_sizes(owner.widths, dim=-1)
        yield from zip(("W_q", "W_k", "W_v"), parts, ("d H*d_h", *["d H_kv*d_h"] * 2), strict=True)
    yield name, weight, axes if weight.dim() == 2 else "E " + _rewrite(axes, {"d_ff": "d_e"})


def _weights(spec: ModelSpec) -> list[Traced]:
    model, recorder = _one_of_each(spec), _Recorder(spec)
    for full_path, _ in model.named_modules():
        in_block = re.match(r"blocks\.(\d+)\.", full_path)
        path = full_path[in_block.end() :] if in_block else full_path
        if path in _MATRICES:
            recorder.enter(model.blocks[int(in_block[1])].layer if in_block else None)
            parent, _dot, attribute = full_path.rpartition(".")
            owner = model.get_submodule(parent)
            for name, weight, axes in _matrices(owner, path):
                recorder.add(name, weight, axes, _definition(type(owner).__module__, attribute))
    return list(recorder.rows.values())


def _relabelled(rows: list[Traced], words: dict[str, str]) -> list[Traced]:
    return [replace(r, symbols=tuple(_rewrite(axis, words) for axis in r.symbols)) for r in rows]


def _lora(request: Request) -> list[Traced]:
    spec, widths = request.spec, LORA_TARGETS[request.target]
    sizes = axis_sizes(spec, request.batch, request.seq)
    d_in, d_out = (torch.Size(sizes[s] for s in width.split("*")).numel() for width in widths)
    adapter = Lora(nn.Linear(d_in, d_out), request.rank, request.rank).to(torch.bfloat16)
    with listening(recorder := _Recorder(spec)):
        adapter(torch.zeros(request.batch, request.seq, d_in, dtype=torch.bfloat16))
        adapter.merged()
    return _relabelled(list(recorder.rows.values()), {"d_in": widths[0], "d_out": widths[1]})


def _shard(request: Request) -> list[Traced]:
    """A device's share of a layer is the same layer, with fewer heads and a narrower FFN."""
    spec, tp = request.spec, request.tp
    experts = spec.experts and replace(
        spec.experts, d_ff=spec.experts.d_ff // tp, shared_d_ff=spec.experts.shared_d_ff // tp
    )
    heads, kv_heads = spec.heads // tp, max(spec.kv_heads // tp, 1)
    part = replace(spec, heads=heads, kv_heads=kv_heads, d_ff=spec.d_ff // tp, experts=experts)
    rows = _weights(part) + _forward(part, request.batch, request.seq, False, 0)
    words = {symbol: f"{symbol}/tp" for symbol in ("H", "H_kv", "d_ff", "d_e", "d_shared")}
    if tp > spec.kv_heads:
        words["H_kv"] = "1"
    split = [row for row in rows if row.layer and not row.layer.startswith("linear")]
    return _relabelled(split, words)


def _backward(request: Request) -> list[Traced]:
    spec = request.spec
    ffn = FeedForward(spec, spec.d_ff // request.tp).to(torch.bfloat16)
    x = torch.zeros(request.batch, request.seq, spec.d, dtype=torch.bfloat16)
    grad_output = torch.ones_like(ffn(x))
    with listening(recorder := _Recorder(spec)):
        ffn_backward(ffn, x, grad_output)
    return _relabelled(list(recorder.rows.values()), {"d_ff": "d_ff/tp"})


def _trace(request: Request) -> list[Traced]:
    match request.job:
        case "weights":
            return _weights(request.spec)
        case "lora":
            return _lora(request)
        case "shard":
            return _shard(request)
        case "backward":
            return _backward(request)
        case phase:
            lengths = request.batch, request.seq
            return _forward(request.spec, *lengths, phase == "decode", request.source)


def prepare() -> None:
    """torch loads its meta kernels on first use, which takes longer than any trace."""
    torch.zeros(1, device="meta").softmax(dim=0).square()


def answer(request: Request) -> Iterator[list[Traced]]:
    try:
        with torch.device("meta"), torch.no_grad():
            yield _trace(request)
    except Refusal:
        raise
    except (RuntimeError, ValueError, ArithmeticError) as error:
        said = f"The torch model cannot run these dimensions: {str(error).splitlines()[0][:200]}"
        if "overflow" in str(error).lower():
            said = "A tensor would take more than 2⁶³ bytes. Use a smaller batch or sequence."
        raise Refusal(said) from None
