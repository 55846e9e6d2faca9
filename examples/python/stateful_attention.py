"""A prompt and then further steps, each of which appends to one cache in place.

attndiff run --case 'operator=cached-attention batch=2 lengths=ragged decodes=3' \
    --impl examples/python/stateful_attention.py:attention
"""

from __future__ import annotations

import numpy as np
from numpy_attention import Array
from numpy_attention import attention as dense


def attention(
    q: Array,  # [batch, heads, rows, head_dim]
    k: Array,  # the cache: [batch, kv_heads, capacity, head_dim]
    v: Array,
    *,
    k_new: Array,  # [batch, kv_heads, rows, head_dim]
    v_new: Array,
    kv_lens: Array,  # each sequence's tokens once this step is done
    total_len: int,
    causal: bool,
    scale: float,
) -> Array:
    rows = q.shape[2]
    is_prompt = total_len == rows  # only a prompt may be padded

    # An exception refuses the step. It must come before the cache is touched.
    if max(kv_lens.max(), total_len) > k.shape[2]:
        raise ValueError("the step does not fit in the cache")
    if is_prompt and kv_lens.max() > rows:
        raise ValueError("a prompt has no past")
    if not is_prompt and (kv_lens.min() < rows or kv_lens.max() != total_len):
        raise ValueError("after the prompt, every row must be a token")

    out = np.zeros(q.shape)
    for sequence, end in enumerate(kv_lens):
        past = 0 if is_prompt else end - rows
        new = np.s_[sequence : sequence + 1, :, : end - past]
        keys, values = (cache[sequence : sequence + 1, :, :end] for cache in (k, v))
        keys[:, :, past:], values[:, :, past:] = k_new[new], v_new[new]
        out[new] = dense(q[new], keys, values, causal=causal, scale=scale)
    return out
