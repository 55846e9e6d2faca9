"""flash-attention 2: its CUDA kernels, or on ROCm those of Composable Kernel."""

from __future__ import annotations

import math

import torch
from flash_conventions import (
    FLASH_NAMES,
    LARGEST_HEAD,
    PACKED_NAMES,
    by_token,
    is_dense,
    is_right_padded,
    our_lse,
    score_keywords,
    varlen_arguments,
)

from attndiff.call import Call
from attndiff.gpu_library import GpuLibrary, Views
from attndiff.query_rows import QueryRows, is_ragged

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


class Forward(FlashAttention):
    names = (*FLASH_NAMES, *PACKED_NAMES)

    def check(self, call: Call) -> None:
        super().check(call)
        self.require(not is_right_padded(call), "takes padded keys only in flash_attn_with_kvcache")

    def path(self, call: Call) -> str:
        return "flash_attn_func" if is_dense(call) else "flash_attn_varlen_func"

    def run(self, call: Call, views: Views) -> None:
        keywords = score_keywords(call, views)
        keywords.update(softcap=call.reals.get("softcap"), return_attn_probs=True)
        function = getattr(self.library, self.path(call))
        if is_dense(call):
            out, lse, _ = self.call(function, *by_token(views, "q", "k", "v"), **keywords)
            store_batch(views, out, lse)
            return
        rows = QueryRows(call, views, trim=False)
        arguments = varlen_arguments(call, views, rows)
        out, lse, _ = self.call(
            function, *arguments, block_table=views.get("page_table"), **keywords
        )
        rows.store("out", out)
        if "lse" in views:
            self.require(lse.dim() == 2, "pads this function's log-sum-exp in this release")
            rows.store("lse", our_lse(lse).T)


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
        return "flash_attn_with_kvcache"

    def run(self, call: Call, views: Views) -> None:
        q, k, v = by_token(views, "q", "k", "v")
        keywords = score_keywords(call, views)
        if "k_new" in views:
            keywords.update(self._step(call, views))
        elif "kv_starts" in views:
            starts = views["kv_starts"]
            keywords.update(cache_leftpad=starts, cache_seqlens=starts + views["kv_lens"])
        else:
            keywords.update(cache_seqlens=views.get("kv_lens"))
        # It takes no query lengths, and lines the last slot up with the last key.
        spare = None
        if is_ragged(call):
            spare = q.shape[1] - views["q_lens"] - views.get("q_starts", 0)
            q = rolled(q, spare)
        out, lse = self.call(
            self.library.flash_attn_with_kvcache,
            *(q, k, v),
            block_table=views.get("page_table"),
            softcap=call.reals.get("softcap"),
            num_splits=call.integers.get("splits"),
            return_softmax_lse=True,
            **keywords,
        )
        if spare is not None:
            out, lse = rolled(out, -spare), rolled(lse.mT, -spare).mT
        store_batch(views, out, lse)

    def _step(self, call: Call, views: Views) -> dict[str, object]:
        k, v = by_token(views, "k_new", "v_new")
        rows, total, lengths = k.shape[1], call.integers["total_len"], views["kv_lens"]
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
        past = torch.zeros_like(lengths) if is_prompt else lengths - rows
        step: dict[str, object] = {"k": k, "v": v, "cache_seqlens": past}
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
    sequences, slots = (torch.arange(size, device=batch.device) for size in batch.shape[:2])
    return batch[sequences[:, None], (slots - shifts[:, None]) % len(slots)]


def store_batch(views: Views, out: torch.Tensor, lse: torch.Tensor) -> None:
    views["out"].copy_(out.transpose(1, 2))
    if "lse" in views:
        views["lse"].copy_(our_lse(lse))
