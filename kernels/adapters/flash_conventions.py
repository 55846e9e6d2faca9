"""The arguments of flash-attention 2, which AITER and PyTorch's varlen_attn share."""

from __future__ import annotations

from typing import Any

import torch

from attndiff.call import Call
from attndiff.gpu_library import Views
from attndiff.query_rows import QueryRows, even_sums, longest_query, prefix_sums
from attndiff.torch_modes import MODE_NAMES

FLASH_NAMES = (
    *("q", "k", "v", "out", "lse", "scale", "misalign"),
    *MODE_NAMES,
    *("causal", "window", "window_right", "softcap", "alibi_slopes"),
    *("q_lens", "kv_lens", "page_table", "max_q_len", "max_kv_len"),
)
PACKED_NAMES = ("cu_seqlens_q", "cu_seqlens_kv")
LARGEST_HEAD = 256


def is_dense(call: Call) -> bool:
    return "max_kv_len" not in call.integers


def is_right_padded(call: Call) -> bool:
    return "kv_lens" in call.buffers and "page_table" not in call.buffers


def by_token(views: Views, *names: str) -> list[torch.Tensor]:
    """As [batch or pages, slots, heads, head_dim]."""
    return [views[name].transpose(1, 2) for name in names]


def score_keywords(call: Call, views: Views) -> dict[str, Any]:
    return {
        "softmax_scale": call.reals["scale"],
        "causal": "causal" in call.integers,
        # Offsets from the query's position, where -1 is no limit.
        "window_size": (call.integers.get("window", 0) - 1, call.integers.get("window_right", -1)),
        "alibi_slopes": views.get("alibi_slopes"),
    }


def varlen_arguments(call: Call, views: Views, rows: QueryRows) -> tuple[object, ...]:
    """Those of flash_attn_varlen_func up to max_seqlen_k."""
    k, v = by_token(views, "k", "v")
    longest = call.integers.get("max_kv_len", k.shape[1])
    if "page_table" in views:
        starts = prefix_sums(views["kv_lens"])
    else:
        starts = even_sums(len(k), longest, k.device) if is_dense(call) else views["cu_seqlens_kv"]
        k, v = k.flatten(0, 1), v.flatten(0, 1)
    return rows.q, k, v, rows.starts, starts, longest_query(call), longest


def our_lse(lse: torch.Tensor) -> torch.Tensor:
    """flash-attention marks a row that sees no key with +inf."""
    return lse.masked_fill(lse == torch.inf, -torch.inf)
