"""Sequences of different lengths, packed end to end.

attndiff run smoke --impl examples/python/ragged_attention.py:attention --set layout=packed
"""

from __future__ import annotations

import numpy as np
from numpy_attention import Array
from numpy_attention import attention as dense


def attention(
    q: Array,  # [1, heads, all queries, head_dim]
    k: Array,  # [1, kv_heads, all keys, head_dim]
    v: Array,
    *,
    cu_seqlens_q: Array,  # [batch + 1]: where each sequence starts
    cu_seqlens_kv: Array,
    causal: bool,
    scale: float,
) -> Array:
    out = np.empty(q.shape)
    for sequence in range(len(cu_seqlens_q) - 1):
        rows = np.s_[:, :, cu_seqlens_q[sequence] : cu_seqlens_q[sequence + 1]]
        keys = np.s_[:, :, cu_seqlens_kv[sequence] : cu_seqlens_kv[sequence + 1]]
        out[rows] = dense(q[rows], k[keys], v[keys], causal=causal, scale=scale)
    return out
