"""Spells positions, padding, ALiBi and the case's mask as one dense mask, without PyTorch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attndiff.abi import Format
from attndiff.call import Call
from attndiff.errors import UnsupportedError
from attndiff.numpy_arrays import stored_exactly, values_of, view_of
from attndiff.visibility import has_lengths

# The names that a dense mask can stand for.
MASK_NAMES = (
    *("causal", "top_left", "window", "window_right", "chunk", "mask", "alibi_slopes"),
    *("q_lens", "kv_lens", "q_starts", "kv_starts", "cu_seqlens_q", "cu_seqlens_kv"),
    *("max_q_len", "max_kv_len"),
)
# The mask is filled a block of rows at a time, so that it alone is large.
_BLOCK_ELEMENTS = 1 << 20


@dataclass(frozen=True)
class _Slots:
    """What each query slot, or each key slot, holds. All are [batch or 1, slots]."""

    sequence: NDArray[Any]
    index: NDArray[Any]  # in its sequence
    length: NDArray[Any]  # of its sequence

    @property
    def is_token(self) -> NDArray[Any]:
        return (self.index >= 0) & (self.index < self.length)


def dense_mask_shape(call: Call, by_head: bool) -> tuple[int, int, int, int]:
    batch, heads, q_slots, _ = call.buffers["q"].shape
    given = call.buffers["mask"].shape if "mask" in call.buffers else (1, 1)
    return (
        batch if has_lengths(call) else given[0],
        heads if by_head else given[1],
        q_slots,
        call.buffers["k"].shape[2],
    )


def fill_mask(mask: NDArray[Any], stored: Format, call: Call, slopes: NDArray[Any] | None) -> None:
    """True where a row sees a key if `stored` is bool; otherwise its bias, and -inf elsewhere.

    `slopes` are ALiBi's, one for each of the mask's heads.
    """
    queries, keys = _read_slots(call, "q", "q"), _read_slots(call, "k", "kv")
    given = values_of(call.buffers["mask"]) if "mask" in call.buffers else None
    key = keys.index[:, None, None, :]
    step = max(1, _BLOCK_ELEMENTS // max(1, mask[:, :, :1].size))
    for first in range(0, mask.shape[2], step):
        rows = np.s_[:, None, first : first + step, None]
        row, sequence = queries.index[rows], queries.sequence[rows]
        shift = (
            0 if "top_left" in call.integers else keys.length[:, None, None] - queries.length[rows]
        )
        visible = keys.is_token[:, None, None] & (keys.sequence[:, None, None] == sequence)
        visible = visible & _is_in_reach(call, row + shift, key)
        bias = np.zeros((), np.float32)
        if slopes is not None:
            bias = -slopes[:, None, None].astype(np.float64) * np.abs(row + shift - key)
        if given is not None:
            # It goes by position in the sequence, and a dimension of 1 is broadcast.
            where = (sequence, np.arange(given.shape[1])[:, None, None], row, key)
            part = given[tuple(i.clip(0, size - 1) for i, size in zip(where, given.shape))]
            visible, bias = (visible & part, bias) if part.dtype == bool else (visible, bias + part)
        # A padding row's output is ignored. It sees one slot so as not to divide 0 by 0.
        is_token = queries.is_token[rows]
        visible = np.where(is_token, visible, np.arange(mask.shape[3]) == 0)
        block = visible
        if stored != Format.BOOL:
            exact = np.where(visible, np.where(is_token, bias, 0), -np.inf)
            # The budget allows for ALiBi's terms in fp32, where every kernel rounds them.
            may_round = slopes is not None and stored == Format.FP32
            block = exact if may_round else stored_exactly(exact, stored, "the mask")
        mask[:, :, first : first + step] = block


def require_no_packed_nan(call: Call) -> None:
    """Only our mask keeps packed sequences apart, and no library promises that it hides a NaN."""
    sums = call.buffers.get("cu_seqlens_kv")
    if sums is None or sums.shape[0] <= 2:
        return
    tokens = view_of(sums)[-1]
    if any(np.isnan(values_of(call.buffers[name])[:, :, :tokens]).any() for name in "kv"):
        raise UnsupportedError("packed sequences go under one mask, which a NaN would pass through")


def _is_in_reach(call: Call, position: NDArray[Any], key: NDArray[Any]) -> NDArray[Any]:
    in_reach = np.ones((), bool)
    ahead = 0 if "causal" in call.integers else call.integers.get("window_right")
    if ahead is not None:
        in_reach = key <= position + ahead
    if window := call.integers.get("window"):
        in_reach = in_reach & (key > position - window)
    if chunk := call.integers.get("chunk"):
        in_reach = in_reach & (key // chunk == position // chunk)
    return in_reach


def _read_slots(call: Call, tensor: str, side: str) -> _Slots:
    def read(name: str, if_absent: int) -> NDArray[Any]:
        buffer = call.buffers.get(name)
        return view_of(buffer).astype(np.int64) if buffer else np.array([if_absent])

    batch, _, count, _ = call.buffers[tensor].shape
    slot = np.arange(count)[None]
    if f"cu_seqlens_{side}" in call.buffers:
        sums = read(f"cu_seqlens_{side}", 0)
        sequence = np.searchsorted(sums[1:-1], slot, side="right")
        return _Slots(sequence, slot - sums[sequence], np.diff(sums)[sequence])
    outer = dense_mask_shape(call, by_head=False)[0] if batch > 1 else 1
    index, length = slot - read(f"{side}_starts", 0)[:, None], read(f"{side}_lens", count)[:, None]
    return _Slots(*np.broadcast_arrays(np.arange(outer)[:, None], index, length))
