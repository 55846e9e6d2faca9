"""What the adapters of flash-attention 2, and of functions like its own, have in common."""

from __future__ import annotations

import torch

from attndiff.adapter import BACKWARD_NAMES, DROPOUT_NAMES
from attndiff.call import Call
from attndiff.conventions.arguments import Values, as_packed
from attndiff.conventions.convention import Convention
from attndiff.conventions.flash import shifts_scores
from attndiff.gpu_library import GpuLibrary, Views
from attndiff.query_rows import QueryRows, even_sums, prefix_sums
from attndiff.torch_modes import MODE_NAMES

FLASH_NAMES = (
    *("q", "k", "v", "out", "lse", "scale", "misalign"),
    *MODE_NAMES,
    *("causal", "window", "window_right", "softcap", "alibi_slopes"),
    *("q_lens", "kv_lens", "page_table", "max_q_len", "max_kv_len"),
)
PACKED_NAMES = ("cu_seqlens_q", "cu_seqlens_kv")
TRAINING_NAMES = (*BACKWARD_NAMES, *DROPOUT_NAMES)
LARGEST_HEAD = 256


def is_dense(call: Call) -> bool:
    return "max_kv_len" not in call.integers


def is_right_padded(call: Call) -> bool:
    return "kv_lens" in call.buffers and "page_table" not in call.buffers


def require_unshifted_scores(library: GpuLibrary, call: Call) -> None:
    library.require(
        not (
            shifts_scores(call.values(call.buffers)) and (call.wants_lse or "sinks" in call.buffers)
        ),
        "shifts each causal row's ALiBi terms, which changes its log-sum-exp and a sink's weight",
    )


def training_keywords(call: Call) -> dict[str, object]:
    """Both libraries draw dropout from PyTorch's generator."""
    deterministic = "deterministic" in call.integers if call.is_backward else None
    return {"dropout_p": call.reals.get("dropout"), "deterministic": deterministic}


def by_token(views: Views, *names: str) -> list[torch.Tensor]:
    """As [batch or pages, slots, heads, head_dim]."""
    return [views[name].transpose(1, 2) for name in names]


def varlen_values(call: Call, views: Views, rows: QueryRows) -> Values:
    """With the prefix sums of the keys, which are packed unless they are paged."""
    values = rows.values()
    if "page_table" in views:
        values["cu_seqlens_kv"] = prefix_sums(views["kv_lens"])
    elif is_dense(call):
        batch, _, keys, _ = views["k"].shape
        values.update(max_kv_len=keys, cu_seqlens_kv=even_sums(batch, keys, views["k"].device))
        values.update((name, as_packed(views[name].transpose(1, 2).flatten(0, 1))) for name in "kv")
    return values


def outputs_of(
    library: GpuLibrary, call: Call, convention: Convention, values: Values, **own: object
) -> Values:
    outputs = convention.outputs(library.call_by(convention, values, **own), values)
    library.require(
        "lse" in outputs or not call.wants_lse,
        "has another form of the log-sum-exp in this release or back end",
    )
    return outputs


def store_batch(views: Views, outputs: Values) -> None:
    for name in outputs.keys() & views.keys():
        views[name].copy_(outputs[name])
