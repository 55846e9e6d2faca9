"""Merges partial attention states, as split-KV decoding and cascade attention do.

attndiff run --case "operator=merge-states empty_parts=all lse=true" --impl merge_states.py:merge
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def merge(
    part_outs: NDArray[Any], part_lses: NDArray[Any], *, return_lse: bool
) -> NDArray[Any] | tuple[NDArray[Any], NDArray[Any]]:
    """The parts are the first dimension. An empty one has a log-sum-exp of -inf."""
    lses = part_lses.astype(np.float64)
    lse: NDArray[Any] = np.logaddexp.reduce(lses, axis=0)
    weights = np.exp(lses - np.where(np.isneginf(lse), 0, lse))
    # An empty part's output may hold anything, and a weight of 0 would not hide a NaN.
    outs = np.where(np.isneginf(lses)[..., None], 0, part_outs)
    out: NDArray[Any] = (weights[..., None] * outs).sum(axis=0)
    return (out, lse) if return_lse else out
