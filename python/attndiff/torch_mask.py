"""Spells causality, windows and padding as a dense mask, for libraries that take nothing else."""

from __future__ import annotations

import torch

from attndiff.call import Call

# The mask is filled a block of rows at a time, so that it alone is large.
_BLOCK_ELEMENTS = 1 << 24


def is_padded(call: Call) -> bool:
    return "kv_lens" in call.buffers


def mask_shape(call: Call) -> tuple[int, int, int, int]:
    batch, _, q_slots, _ = call.buffers["q"].shape
    return (batch if is_padded(call) else 1, 1, q_slots, call.buffers["k"].shape[2])


def build_mask(call: Call, views: dict[str, torch.Tensor], dtype: torch.dtype) -> torch.Tensor:
    """True where a row sees a key if `dtype` is bool; otherwise 0 there, and -inf elsewhere."""
    batch, _, q_slots, kv_slots = shape = mask_shape(call)
    device = views["q"].device
    first, end = _visible_slots(call, views)
    slots = torch.arange(kv_slots, device=device)
    mask = torch.empty(shape, dtype=dtype, device=device)
    step = max(1, _BLOCK_ELEMENTS // max(1, batch * kv_slots))
    for row in range(0, q_slots, step):
        rows = slice(row, row + step)
        visible = (slots >= first[:, rows, None]) & (slots < end[:, rows, None])
        if dtype == torch.bool:
            mask[:, 0, rows] = visible
        else:
            mask[:, 0, rows].fill_(-torch.inf).masked_fill_(visible, 0)
    return mask


def _visible_slots(call: Call, views: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """The first key slot that each query slot sees, and one past the last: [batch, q slots]."""
    batch, _, q_slots, kv_slots = mask_shape(call)
    device = views["q"].device

    def column(name: str, if_absent: int) -> torch.Tensor:
        if name in views:
            return views[name].long()[:, None]
        return torch.full((batch, 1), if_absent, device=device)

    q_len, kv_len = column("q_lens", q_slots), column("kv_lens", kv_slots)
    row = torch.arange(q_slots, device=device) - column("q_starts", 0)
    position = row + kv_len - q_len
    window = call.integers.get("window")
    first = torch.zeros_like(row) if window is None else (position - window + 1).clamp(min=0)
    end = position + 1 if call.integers.get("causal") else kv_len.expand_as(row)

    # A padding row's output is ignored. It sees the sequence's keys so as not to divide 0 by 0.
    is_token = (row >= 0) & (row < q_len)
    kv_start = column("kv_starts", 0)
    return kv_start + first * is_token, kv_start + torch.where(is_token, end, kv_len)
