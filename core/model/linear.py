"""Gated DeltaNet (Yang et al., 2024) and Mamba-2 (Dao and Gu, 2024). `state.py` has their core.

Mamba-2's C, B and x are the q, k and v here, and its groups are the key heads.
"""

from abc import ABC, abstractmethod

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.model.attention import split_heads
from core.model.cache import Cache, Step
from core.model.norm import Norm
from core.model.state import Tokens, one_token, whole_prompt
from core.model.tap import tap
from core.spec import LinearAttention, ModelSpec


class _Recurrent(nn.Module, ABC):
    def __init__(self, spec: ModelSpec, linear: LinearAttention) -> None:
        super().__init__()
        self.sizes, heads = linear, linear.value_heads
        self.w_inputs = nn.Linear(spec.d, linear.channels, bias=linear.bias)
        self.taps = nn.Parameter(torch.randn(linear.channels, linear.conv_kernel))
        self.conv_bias = nn.Parameter(torch.zeros(linear.channels)) if linear.conv_bias else None
        self.w_time = nn.Linear(spec.d, heads, bias=linear.bias)
        self.time_bias = nn.Parameter(torch.zeros(heads))
        self.log_rate = nn.Parameter(torch.zeros(heads))
        self.w_z = nn.Linear(spec.d, linear.values, bias=linear.bias)
        self.w_out = nn.Linear(linear.values, spec.d, bias=linear.bias)

    def new_cache(self, batch: int, slots: int, like: Tensor) -> Cache:
        """The convolution's last inputs, and the state. Neither grows with the sequence."""
        n = self.sizes
        dtype = torch.float32 if n.state_dtype == "fp32" else like.dtype
        state = like.new_zeros(batch, n.value_heads, n.key_dim, n.value_dim, dtype=dtype)
        return Cache(like.new_zeros(batch, n.conv_kernel - 1, n.channels), state)

    def forward(self, x: Tensor, step: Step, cache: Cache | None) -> Tensor:
        n = self.sizes
        recent, state = (cache or self.new_cache(len(x), 0, x)).stores
        if not step.decoding:
            recent.zero_()
            state.zero_()
        qkv = tap("state_qkv", self.convolve(self.w_inputs(x), recent), "B S 2*H_k*d_k+H_v*d_v")
        q, k, v = qkv.split_with_sizes([n.keys, n.keys, n.values], dim=-1)
        q = tap("state_q", split_heads(q, n.key_dim), "B H_k S d_k")
        k = tap("state_k", split_heads(k, n.key_dim), "B H_k S d_k")
        v = tap("state_v", split_heads(v, n.value_dim), "B H_v S d_v")
        q, k = (t.repeat_interleave(n.value_heads // n.key_heads, dim=1) for t in (q, k))

        # Each token says how much time passes in each head, and so how far its state fades.
        time = F.softplus(self.w_time(x).float() + self.time_bias).mT
        log_decay = tap("state_decay", -self.log_rate.exp()[:, None] * time, "B H_v S")
        q, k, strength = self.address(x, q.float(), k.float(), time)
        tokens = Tokens(q, k, v.float(), log_decay[..., None], strength[..., None])
        run = one_token if step.decoding else whole_prompt
        read, after = run(state.float(), tokens, delta=n.rule == "delta")
        tap("state", state.copy_(after), "B H_v d_k d_v")
        read = tap("state_read", read.to(x.dtype), "B H_v S d_v")

        gate = F.silu(self.w_z(x))
        merged = tap("state_merged", self.merge(read, v, gate), "B S H_v*d_v")
        return tap("attn_output", self.w_out(merged), "B S d")

    def convolve(self, x: Tensor, recent: Tensor) -> Tensor:
        """Mix each feature with the same feature of the last few tokens."""
        inputs = torch.cat((recent, x), dim=1)
        recent.copy_(inputs[:, x.shape[1] :])
        y = (inputs.unfold(1, self.sizes.conv_kernel, 1) * self.taps).sum(dim=-1)
        return F.silu(y if self.conv_bias is None else y + self.conv_bias)

    @abstractmethod
    def address(self, x: Tensor, q: Tensor, k: Tensor, time: Tensor) -> tuple[Tensor, ...]:
        """The queries and keys to use, and how strongly each token writes."""

    @abstractmethod
    def merge(self, read: Tensor, v: Tensor, gate: Tensor) -> Tensor: ...


class GatedDelta(_Recurrent):
    def __init__(self, spec: ModelSpec, linear: LinearAttention) -> None:
        super().__init__(spec, linear)
        self.w_strength = nn.Linear(spec.d, linear.value_heads, bias=False)
        self.norm = Norm(linear.value_dim, spec.numerics.eps)

    def address(self, x: Tensor, q: Tensor, k: Tensor, time: Tensor) -> tuple[Tensor, ...]:
        """Keys have length one, so a write of full strength replaces what that key held."""
        q, k = (t * (t.square().sum(dim=-1, keepdim=True) + 1e-6).rsqrt() for t in (q, k))
        return q * self.sizes.key_dim**-0.5, k, self.w_strength(x).float().sigmoid().mT

    def merge(self, read: Tensor, v: Tensor, gate: Tensor) -> Tensor:
        normed: Tensor = self.norm(read)
        return normed.transpose(1, 2).flatten(2) * gate


class Mamba2(_Recurrent):
    def __init__(self, spec: ModelSpec, linear: LinearAttention) -> None:
        super().__init__(spec, linear)
        self.skip = nn.Parameter(torch.ones(linear.value_heads))
        self.norm = Norm(linear.values // linear.key_heads, spec.numerics.eps, learned=False)
        self.gain = nn.Parameter(torch.ones(linear.values))

    def address(self, x: Tensor, q: Tensor, k: Tensor, time: Tensor) -> tuple[Tensor, ...]:
        """The more time a token takes, the more it erases and the more it writes."""
        return q, k, time

    def merge(self, read: Tensor, v: Tensor, gate: Tensor) -> Tensor:
        gated = (read + self.skip[:, None, None] * v).transpose(1, 2).flatten(2) * gate
        groups: Tensor = self.norm(gated.reshape(*gated.shape[:2], self.sizes.key_heads, -1))
        return groups.flatten(2) * self.gain
