"""Keys and values in a shuffled pool of pages.

attndiff run smoke --impl examples/python/paged_attention.py:attention --set layout=paged
"""

from __future__ import annotations

import numpy as np
from numpy_attention import Array
from numpy_attention import attention as dense


def attention(
    q: Array,  # [batch, heads, longest q_len, head_dim], padded on the right
    k: Array,  # [pages, kv_heads, page size, head_dim]
    v: Array,
    *,
    page_table: Array,  # [batch, pages a sequence]
    q_lens: Array,
    kv_lens: Array,
    causal: bool,
    scale: float,
) -> Array:
    out = np.zeros(q.shape)
    for sequence, (q_len, kv_len) in enumerate(zip(q_lens, kv_lens)):
        entry, slot = np.divmod(np.arange(kv_len), k.shape[2])
        page = page_table[sequence, entry]
        keys, values = (pool[page, :, slot].swapaxes(0, 1)[None] for pool in (k, v))
        rows = np.s_[sequence : sequence + 1, :, :q_len]
        out[rows] = dense(q[rows], keys, values, causal=causal, scale=scale)
    return out
