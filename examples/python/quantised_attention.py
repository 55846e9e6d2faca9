"""An int8 or fp8 cache. NumPy needs ml_dtypes for fp8.

attndiff run smoke --impl examples/python/quantised_attention.py:attention --set kv_dtype=int8
"""

from __future__ import annotations

import numpy as np
from numpy_attention import Array
from numpy_attention import attention as dense


def attention(
    q: Array,
    k: Array,  # codes
    v: Array,
    *,
    k_scale: Array | None,  # None where the cache is not quantised
    v_scale: Array | None,
    causal: bool,
    scale: float,
) -> Array:
    return dense(q, decoded(k, k_scale), decoded(v, v_scale), causal=causal, scale=scale)


def decoded(codes: Array, scales: Array | None) -> Array:
    """One scale covers the tensor, a head, or 32 channels of one token."""
    if scales is None:
        return codes
    if scales.shape[-1] > 1:
        scales = np.repeat(scales, 32, axis=-1)[..., : codes.shape[-1]]
    return np.multiply(codes.astype(np.float32), scales)
