"""Spells positions, padding, ALiBi and the case's mask as tables by query slot, and as one dense
mask for libraries that take nothing else. Nothing here keeps a graph from being captured."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from attndiff.call import Call
from attndiff.errors import UnsupportedError
from attndiff.torch_modes import is_graph
from attndiff.visibility import is_padded

# The mask is filled a block of rows at a time, so that it alone is large.
_BLOCK_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class QuerySlots:
    """What each query slot stands for. All are [batch or 1, q slots], and count in key slots."""

    sequence: torch.Tensor
    row: torch.Tensor  # within its sequence
    is_token: torch.Tensor
    kv_start: torch.Tensor  # its sequence's first key
    position: torch.Tensor  # the key that it lines up with
    first: torch.Tensor  # the first key that it sees
    end: torch.Tensor  # one past the last


def mask_shape(call: Call) -> tuple[int, int, int, int]:
    batch, heads, q_slots, _ = call.buffers["q"].shape
    given = call.buffers["mask"].shape if "mask" in call.buffers else (1, 1)
    return (
        batch if is_padded(call) else min(batch, given[0]),
        heads if "alibi_slopes" in call.buffers else given[1],
        q_slots,
        call.buffers["k"].shape[2],
    )


def build_mask(call: Call, views: dict[str, torch.Tensor], dtype: torch.dtype) -> torch.Tensor:
    """True where a row sees a key if `dtype` is bool; otherwise its bias, and -inf elsewhere."""
    batch, heads, q_slots, kv_slots = shape = mask_shape(call)
    may_round = "alibi_slopes" in views and dtype != torch.float32
    if may_round and is_graph(call):
        raise UnsupportedError(f"ALiBi must go in a {dtype} mask, which a graph cannot check")
    if "d_mask" in call.buffers:  # which autograd would sum in the mask's dtype
        views = {**views, "mask": views["mask"].float()}
    slots = read_slots(call, views)
    mask = torch.empty(shape, dtype=dtype, device=views["q"].device)
    key = torch.arange(kv_slots, device=mask.device)
    step = max(1, _BLOCK_ELEMENTS // max(1, batch * heads * kv_slots))
    for first_row in range(0, q_slots, step):
        rows = slice(first_row, first_row + step)
        visible, bias = _block(views, slots, key, rows)
        if dtype == torch.bool:
            mask[:, :, rows] = visible
            continue
        exact = bias.where(visible, -torch.inf)
        mask[:, :, rows] = exact
        # Our rounding would be taken for the library's error.
        if may_round and (mask[:, :, rows] != exact).any():
            raise UnsupportedError(f"ALiBi must go in a {dtype} mask, which would round it")
    return mask


def _block(
    views: dict[str, torch.Tensor], slots: QuerySlots, key: torch.Tensor, rows: slice
) -> tuple[torch.Tensor, torch.Tensor]:
    """Which keys these rows see, and in fp32 what is added to their scores."""
    at = (slice(None), None, rows, None)
    visible = (key >= slots.first[at]) & (key < slots.end[at])
    bias = torch.zeros((), device=visible.device)
    if "alibi_slopes" in views:
        distance = (slots.position[at] - key).abs() * slots.is_token[at]
        bias = -views["alibi_slopes"][:, None, None] * distance
    if "mask" in views:
        head = torch.arange(views["mask"].shape[1], device=key.device)[:, None, None]
        given = mask_entry(
            views["mask"], slots.sequence[at], head, slots.row[at], key - slots.kv_start[at]
        )
        if given.dtype == torch.bool:
            return visible & given, bias
        bias = bias + given.float()
    return visible, bias


def mask_entry(mask: torch.Tensor, *indices: torch.Tensor) -> torch.Tensor:
    """The case's mask goes by position in the sequence, and a dimension of 1 is broadcast."""
    return mask[tuple(index.clamp(0, size - 1) for index, size in zip(indices, mask.shape))]


def read_slots(call: Call, views: dict[str, torch.Tensor]) -> QuerySlots:
    batch, _, q_slots, kv_slots = mask_shape(call)
    device = views["q"].device
    slot = torch.arange(q_slots, device=device)[None]
    if "cu_seqlens_q" in views:
        q_edges, kv_edges = views["cu_seqlens_q"].long(), views["cu_seqlens_kv"].long()
        sequence = torch.bucketize(slot, q_edges[1:-1], right=True)
        q_start, q_len = q_edges[sequence], q_edges.diff()[sequence]
        kv_start, kv_len = kv_edges[sequence], kv_edges.diff()[sequence]
    else:
        sequence = torch.arange(batch, device=device)[:, None].repeat(1, q_slots)

        def of_sequence(name: str, if_absent: int) -> torch.Tensor:
            if name in views:
                return views[name].long()[sequence]
            return torch.full_like(sequence, if_absent)

        q_start, q_len = of_sequence("q_starts", 0), of_sequence("q_lens", q_slots)
        kv_start, kv_len = of_sequence("kv_starts", 0), of_sequence("kv_lens", kv_slots)

    row = slot - q_start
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
    first, end = first * is_token, end.where(is_token, kv_len)
    return QuerySlots(
        sequence, row, is_token, kv_start, kv_start + position, kv_start + first, kv_start + end
    )
