"""attndiff run training --quick --impl examples/python/training_attention.py:attention

A backward pass of one's own. Without `d_out` it is the forward pass, which shows the dropout mask.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def attention(
    q: Array,
    k: Array,
    v: Array,
    d_out: Array | None = None,
    *,
    out: Array,  # this and lse are None in the forward pass
    lse: Array,
    causal: bool,
    scale: float,
    dropout: float = 0.0,
    dropout_seed: int = 0,
) -> Array | tuple[Array, Array, Array]:
    batch, heads, q_len = q.shape[:3]
    kv_heads, kv_len = k.shape[1:3]
    k, v = (np.repeat(x.astype(np.float64), heads // kv_heads, axis=1) for x in (k, v))
    scores = scale * (q @ k.swapaxes(-1, -2))
    if causal:
        scores[..., np.arange(kv_len - q_len, kv_len)[:, None] < np.arange(kv_len)] = -np.inf
    if d_out is None:
        lse = np.logaddexp.reduce(scores, axis=-1)
    weights = np.exp(scores - np.where(np.isneginf(lse), 0, lse)[..., None])
    # Both passes must draw the same mask.
    kept = (np.random.default_rng(dropout_seed).random(scores.shape) >= dropout) / (1 - dropout)
    if d_out is None:
        output: Array = (weights * kept) @ v
        return output

    def summed_over_groups(x: Array) -> Array:
        total: Array = x.reshape(batch, kv_heads, -1, *x.shape[2:]).sum(axis=2)
        return total

    d_weights = kept * (d_out @ v.swapaxes(-1, -2))
    mean = (d_out.astype(np.float64) * out).sum(axis=-1, keepdims=True)
    d_scores = scale * weights * (d_weights - mean)
    dk = summed_over_groups(d_scores.swapaxes(-1, -2) @ q)
    dv = summed_over_groups((weights * kept).swapaxes(-1, -2) @ d_out)
    return d_scores @ k, dk, dv
