"""flash-attention 2: its CUDA kernels, or on ROCm those of Composable Kernel or Triton."""

from __future__ import annotations

import math

import torch
from flash_batch import (
    FLASH_NAMES,
    LARGEST_HEAD,
    PACKED_NAMES,
    TRAINING_NAMES,
    is_dense,
    is_right_padded,
    outputs_of,
    require_unshifted_scores,
    store_batch,
    training_keywords,
    varlen_values,
)

from attndiff.adapter import BOTH_PASSES
from attndiff.call import Call
from attndiff.conventions.arguments import Values
from attndiff.conventions.flash import FLASH, FLASH_KVCACHE, FLASH_VARLEN
from attndiff.gpu_library import GpuLibrary, Views
from attndiff.query_rows import QueryRows, is_ragged
from attndiff.versions import flash_attention_backend

PAGE_MULTIPLE = 128 if torch.version.hip else 256
MOST_SPLITS = 128


class FlashAttention(GpuLibrary):
    label = "flash-attention"
    module = "flash_attn"

    def check(self, call: Call) -> None:
        self.require_16_bits(call)
        _, _, page_size, head_dim = call.buffers["k"].shape
        self.require(head_dim <= LARGEST_HEAD, f"takes head sizes up to {LARGEST_HEAD}")
        if head_dim % 8 == 0:  # it pads any other, which makes a copy
            self.require_aligned(call)
        self.require(
            "page_table" not in call.buffers or page_size % PAGE_MULTIPLE == 0,
            f"takes page sizes that are multiples of {PAGE_MULTIPLE}",
        )
        require_unshifted_scores(self, call)


class Forward(FlashAttention):
    operators = BOTH_PASSES
    names = (*FLASH_NAMES, *PACKED_NAMES, *TRAINING_NAMES)

    def check(self, call: Call) -> None:
        super().check(call)
        self.require(not is_right_padded(call), "takes padded keys only in flash_attn_with_kvcache")
        self.require(not call.reals.keys() >= {"softcap", "dropout"}, "has no dropout with softcap")
        self.require(
            "page_table" not in call.buffers or flash_attention_backend() != "triton",
            "takes no pages in this function's Triton kernel",
        )

    def path(self, call: Call) -> str:
        return (FLASH if is_dense(call) else FLASH_VARLEN).function

    def run(self, call: Call, views: Views) -> None:
        own = {"return_attn_probs": call.wants_lse, **training_keywords(call)}
        if is_dense(call):
            store_batch(views, outputs_of(self, call, FLASH, call.values(views), **own))
            return
        rows = QueryRows(call, views, trim=False)
        values = varlen_values(call, views, rows)
        rows.store_packed(outputs_of(self, call, FLASH_VARLEN, values, **own))


class KvCache(FlashAttention):
    operators = ("attention", "cached_attention")
    names = (
        *FLASH_NAMES,
        *("splits", "q_starts", "kv_starts", "k_new", "v_new", "total_len"),
        *("rope_cos", "rope_sin", "rope_interleaved"),
    )

    def check(self, call: Call) -> None:
        super().check(call)
        self.require(
            flash_attention_backend() != "early-ck", "has this function on CK only from 2.7"
        )
        self.require(
            call.integers.get("splits", 0) <= MOST_SPLITS, f"takes up to {MOST_SPLITS} splits"
        )
        if "k_new" in call.buffers:
            # Otherwise it would attend to a prompt's padding, and rotate every query as the first.
            self.require(
                "causal" in call.integers or call.buffers["q"].shape[2] == 1,
                "appends several tokens only under a causal mask",
            )
        if "rope_cos" in call.buffers:
            self.require(
                call.buffers["rope_cos"].shape[1] % 8 == 0, "rotates 16 channels at a time"
            )

    def path(self, call: Call) -> str:
        return FLASH_KVCACHE.function

    def run(self, call: Call, views: Views) -> None:
        values = call.values(views)
        rotation = self._take_step(call, views, values) if "k_new" in views else {}
        if flash_attention_backend() == "ck" and "kv_lens" not in values:
            # Given no lengths, CK takes every cache to be empty.
            batch, _, keys, _ = views["k"].shape
            values["kv_lens"] = views["k"].new_full((batch,), keys, dtype=torch.int32)
        # It takes no query lengths, and lines the last slot up with the last key.
        spare = None
        if is_ragged(call):
            spare = views["q"].shape[2] - views["q_lens"] - views.get("q_starts", 0)
            values["q"] = rolled(views["q"], spare)
        splits = call.integers.get("splits")
        outputs = outputs_of(
            self,
            call,
            FLASH_KVCACHE,
            values,
            num_splits=splits,
            return_softmax_lse=call.wants_lse,
            **rotation,
        )
        if spare is not None:
            outputs = {name: rolled(output, -spare) for name, output in outputs.items()}
        store_batch(views, outputs)

    def _take_step(self, call: Call, views: Views, values: Values) -> dict[str, object]:
        """Returns the keywords of RoPE."""
        k = views["k_new"]
        rows, total, lengths = k.shape[2], call.integers["total_len"], views["kv_lens"]
        capacity = views["k"].shape[2] * (
            views["page_table"].shape[1] if "page_table" in views else 1
        )
        shortest, longest = int(lengths.min()), int(lengths.max())
        is_prompt = total == rows
        # A refusal made here would be a pass that the library had not earned.
        self.require(
            total <= capacity
            and (longest <= rows if is_prompt else rows <= shortest and longest == total),
            "leaves it to the caller to refuse an invalid step",
        )
        if is_prompt:  # whose padding it appends too
            values["kv_lens"] = torch.full_like(lengths, rows)
        step: dict[str, object] = {}
        if "rope_cos" in views:
            step["rotary_interleaved"] = "rope_interleaved" in call.integers
            for name in ("cos", "sin"):
                # It wants a row for every slot. No token stands at the added ones.
                table = views[f"rope_{name}"].to(k.dtype)
                added = (0, 0, 0, max(capacity - len(table), 0))
                step[f"rotary_{name}"] = torch.nn.functional.pad(table, added, value=math.nan)
        return step


def rolled(batch: torch.Tensor, shifts: torch.Tensor) -> torch.Tensor:
    """Moves each sequence's slots to the right by its own shift, and wraps them round."""
    by_slot = batch.transpose(1, 2)
    sequences, slots = (torch.arange(size, device=batch.device) for size in by_slot.shape[:2])
    return by_slot[sequences[:, None], (slots - shifts[:, None]) % len(slots)].transpose(1, 2)
