"""Spells positions, padding, ALiBi and the case's mask as one dense mask, for libraries that take
nothing else."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from attndiff.call import Call
from attndiff.errors import UnsupportedError
from attndiff.visibility import is_padded

# The mask is filled a block of rows at a time, so that it alone is large.
_BLOCK_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class _Slots:
    """What each slot stands for in its sequence. All broadcast against [batch, heads, q, kv]."""

    row: torch.Tensor
    is_token: torch.Tensor
    position: torch.Tensor  # the key that the row lines up with
    first: torch.Tensor  # the first key that it sees
    end: torch.Tensor  # one past the last
    key: torch.Tensor


def mask_shape(call: Call) -> tuple[int, int, int, int]:
    batch, heads, q_slots, _ = call.buffers["q"].shape
    given = call.buffers["mask"].shape if "mask" in call.buffers else (1, 1)
    return (
        batch if is_padded(call) else given[0],
        heads if "alibi_slopes" in call.buffers else given[1],
        q_slots,
        call.buffers["k"].shape[2],
    )


def build_mask(call: Call, views: dict[str, torch.Tensor], dtype: torch.dtype) -> torch.Tensor:
    """True where a row sees a key if `dtype` is bool; otherwise its bias, and -inf elsewhere."""
    batch, heads, q_slots, kv_slots = shape = mask_shape(call)
    slots = _read_slots(call, views)
    mask = torch.empty(shape, dtype=dtype, device=views["q"].device)
    step = max(1, _BLOCK_ELEMENTS // max(1, batch * heads * kv_slots))
    for first_row in range(0, q_slots, step):
        rows = slice(first_row, first_row + step)
        visible, bias = _block(views, slots, rows)
        if dtype == torch.bool:
            mask[:, :, rows] = visible
            continue
        exact = torch.where(visible, bias, -torch.inf)
        mask[:, :, rows] = exact
        # Our rounding would be taken for the library's error.
        if "alibi_slopes" in views and (mask[:, :, rows] != exact).any():
            raise UnsupportedError(f"ALiBi must go in a {dtype} mask, which would round it")
    return mask


def _block(
    views: dict[str, torch.Tensor], slots: _Slots, rows: slice
) -> tuple[torch.Tensor, torch.Tensor]:
    """Which keys these rows see, and in fp32 what is added to their scores."""
    visible = (slots.key >= slots.first[:, :, rows]) & (slots.key < slots.end[:, :, rows])
    bias = torch.zeros((), device=visible.device)
    if "alibi_slopes" in views:
        distance = (slots.position[:, :, rows] - slots.key).abs() * slots.is_token[:, :, rows]
        bias = -views["alibi_slopes"][:, None, None] * distance
    if "mask" in views:
        # It goes by position in the sequence, and a dimension of 1 is broadcast.
        given = views["mask"]
        sequences, heads, queries, keys = given.shape
        given = given[
            torch.arange(sequences, device=given.device)[:, None, None, None],
            torch.arange(heads, device=given.device)[:, None, None],
            slots.row[:, :, rows].clamp(0, queries - 1),
            slots.key.clamp(0, keys - 1),
        ]
        if given.dtype == torch.bool:
            return visible & given, bias
        bias = bias + given.float()
    return visible, bias


def _read_slots(call: Call, views: dict[str, torch.Tensor]) -> _Slots:
    _, _, q_slots, kv_slots = mask_shape(call)
    device = views["q"].device

    def by_sequence(name: str, if_absent: int) -> torch.Tensor:
        values = views[name].long() if name in views else torch.tensor(if_absent, device=device)
        return values.reshape(-1, 1, 1, 1)

    q_len, kv_len = by_sequence("q_lens", q_slots), by_sequence("kv_lens", kv_slots)
    row = torch.arange(q_slots, device=device)[:, None] - by_sequence("q_starts", 0)
    position = row if "top_left" in call.integers else row + kv_len - q_len
    first, end = torch.zeros_like(position), kv_len
    if window := call.integers.get("window"):
        first = first.maximum(position - window + 1)
    reach = 0 if "causal" in call.integers else call.integers.get("window_right")
    if reach is not None:
        end = end.minimum(position + reach + 1)
    if chunk := call.integers.get("chunk"):
        chunk_start = position - position % chunk
        first, end = first.maximum(chunk_start), end.minimum(chunk_start + chunk)

    # A padding row's output is ignored. It sees the sequence's keys so as not to divide 0 by 0.
    is_token = (row >= 0) & (row < q_len)
    key = torch.arange(kv_slots, device=device) - by_sequence("kv_starts", 0)
    return _Slots(row, is_token, position, first * is_token, end.where(is_token, kv_len), key)
