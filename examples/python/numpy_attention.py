"""attndiff run smoke --impl examples/python/numpy_attention.py:attention"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def attention(
    q: NDArray[np.floating],  # this annotation is what asks for NumPy arrays
    k: NDArray[np.floating],
    v: NDArray[np.floating],
    *,
    causal: bool,
    window: int | None,
    sinks: NDArray[np.floating] | None,
    scale: float,
) -> NDArray[np.floating]:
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
    out: NDArray[np.floating] = np.exp(scores - total) @ v
    return out
