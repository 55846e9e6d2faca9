"""The decode and the extend of SGLang's Triton back end."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import torch
from paged_batch import (
    FP8_NAMES,
    PAGED_NAMES,
    PagedBatch,
    has_v_in_k,
    require_causal,
    require_paged,
    require_slots,
)
from triton_library import TritonLibrary

from attndiff.abi import Format
from attndiff.call import Call
from attndiff.conventions.sglang import DECODE, EXTEND, OPS, flat_mask
from attndiff.conventions.steps import ROUNDS_Q
from attndiff.gpu_library import Views

NAMES = (*PAGED_NAMES, *FP8_NAMES, "v_head_dim", "window", "softcap", "sinks", "lse")
MOST_SPLITS_ON_GFX942 = 256


class Sglang(TritonLibrary):
    label = "SGLang"
    module = "sglang"

    def check(self, call: Call) -> None:
        require_paged(self, call)
        require_slots(self, call)


class Decode(Sglang):
    names = (*NAMES, "splits")

    @cached_property
    def backend(self) -> Any:
        names = ("_mla_decode_kv_splits_cap", "_MLA_DECODE_MIN_BLOCK_KV")
        return self.excerpt("sglang.srt.layers.attention.triton_backend", *names)

    def check(self, call: Call) -> None:
        super().check(call)
        self.require(call.integers["max_q_len"] == 1, "decodes one query for each sequence")
        self.require(
            not call.buffers.keys() >= {"sinks", "lse"}, "leaves the sink out of its log-sum-exp"
        )
        if "kv_format" in call.integers:
            self.require(call.buffers["q"].shape[1] == call.buffers["k"].shape[1], ROUNDS_Q)
            fp8 = Format.FP8_E4M3_FNUZ if torch.version.hip else Format.FP8_E5M2
            self.require_fp8_scaled_by_tensor(call, (Format.FP8_E4M3, fp8))
            self.require("own_stream" not in call.integers, "takes a cache's scales on the host")

    def most_splits(self, call: Call) -> int:
        count = 16 if torch.version.hip else 8  # --triton-attention-num-kv-splits
        if has_v_in_k(call) and hasattr(self.backend, "_mla_decode_kv_splits_cap"):
            longest = call.integers["max_kv_len"]
            count = self.backend._mla_decode_kv_splits_cap(count, self.processors(), longest)
        return min(count, MOST_SPLITS_ON_GFX942) if self.arrays.architecture == "gfx942" else count

    def run(self, call: Call, views: Views) -> None:
        batch = PagedBatch(self, call, views)
        sequence, seen = batch.as_decodes()
        # The kernel has no window: the engine lists only the keys in it.
        counts = seen.clamp(max=call.integers.get("window", batch.max_kv_len))
        most = call.integers.get("splits") or self.most_splits(call)
        out = batch.output()
        tokens, heads, channels = out.shape
        splits = torch.full_like(seen, most)
        if "splits" not in call.integers:
            self.find("get_num_kv_splits_triton", f"{OPS}.metadata")[(1,)](
                # The engine pads a graph's batch with sequences of one key.
                *(splits, seen.clamp(min=1), tokens, 1, heads, views["k"].shape[1]),
                *(most, self.processors()),
                MAX_NUM_SEQ=max(256, 1 << (tokens - 1).bit_length()),
            )
            self.launched.clear()
        lse = batch.scratch(tokens, heads) if "lse" in views else None
        self.call_by(
            DECODE,
            batch.slot_values(batch.slot_lists(seen - counts, counts, sequence), out=out, lse=lse),
            attn_logits=batch.scratch(tokens, heads, most, channels),
            attn_lse=batch.scratch(tokens, heads, most),
            num_kv_splits=splits,
            max_kv_splits=most,
            has_mla=(has_v_in_k(call) and is_latent_width(call)) or None,
            page_size=batch.page_size if batch.page_size > 1 else None,
        )
        batch.store("out", out)
        if lse is not None:
            batch.store("lse", lse)


class Extend(Sglang):
    names = (*NAMES, "tree_mask")

    def check(self, call: Call) -> None:
        super().check(call)
        self.require("kv_format" not in call.integers, ROUNDS_Q)
        self.require(call.integers.get("window") != 1, "reads a window of one key as none")
        if "window" in call.integers:
            require_causal(self, call)

    def run(self, call: Call, views: Views) -> None:
        batch = PagedBatch(self, call, views)
        # It lists only the past keys in the window.
        counts = batch.past_lens.clamp(max=call.integers.get("window", batch.max_kv_len + 1) - 1)
        out = batch.output()
        lse = batch.scratch(*out.shape[:2]) if "lse" in views else None
        new = {f"{name}_new": batch.new_tokens(name) for name in "kv"}
        lists = batch.slot_lists(batch.past_lens - counts, counts)
        values = batch.slot_values(lists, out=out, lse=lse, **new)
        mask, mask_starts = flat_mask(values) if "tree_mask" in views else (None, None)
        page_size = batch.page_size if batch.page_size > 1 else None
        self.call_by(EXTEND, values, custom_mask=mask, mask_indptr=mask_starts, page_size=page_size)
        batch.store("out", out)
        if lse is not None:
            batch.store("lse", lse)


def is_latent_width(call: Call) -> bool:
    """Whether the kernel loads V's channels of K apart from the rest, and can use them twice."""
    return (call.buffers["k"].shape[3], call.buffers["v"].shape[3]) in ((576, 512), (288, 256))
