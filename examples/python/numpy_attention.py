"""attndiff run smoke --impl examples/python/numpy_attention.py:attention"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def attention(
    q: Array,  # this annotation is what asks for NumPy arrays
    k: Array,
    v: Array,
    *,
    causal: bool,
    window: int | None = None,
    sinks: Array | None = None,
    scale: float,
) -> Array:
    heads, q_len = q.shape[1:3]
    kv_heads, kv_len = k.shape[1:3]
    k, v = (np.repeat(x.astype(np.float64), heads // kv_heads, axis=1) for x in (k, v))
    scores = scale * (q.astype(np.float64) @ k.swapaxes(-1, -2))

    # The last query lines up with the last key.
    distance = np.arange(kv_len - q_len, kv_len)[:, None] - np.arange(kv_len)
    if causal:
        scores[..., distance < 0] = -np.inf
    if window is not None:
        scores[..., distance >= window] = -np.inf

    total = np.logaddexp.reduce(scores, axis=-1, keepdims=True)
    if sinks is not None:
        total = np.logaddexp(total, sinks[:, None, None])
    total[np.isneginf(total)] = 0  # a row that sees no key is zero
    out: Array = np.exp(scores - total) @ v
    return out
