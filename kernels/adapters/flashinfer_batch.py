"""FlashInfer's batch wrappers: paged prefill and decode, with and without sinks, and ragged."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import torch
from flashinfer_pages import head_shape, paged_arguments, split_keywords

from attndiff.abi import Format
from attndiff.adapter import BOOLEAN
from attndiff.call import Call
from attndiff.errors import TooLargeError
from attndiff.gpu_library import GpuLibrary, Views
from attndiff.query_rows import QueryRows
from attndiff.torch_arrays import dtype_of
from attndiff.torch_modes import MODE_NAMES

WORKSPACE_BYTES = 512 << 20
HEAD_SIZES = (64, 128, 256)
DECODE_GROUP_SIZES = (1, 2, 3, 4, 6, 8, 16)
PAGED_NAMES = (
    *("q", "k", "v", "out", "lse", "scale", "misalign", "splits"),
    *MODE_NAMES,
    *("causal", "window", "softcap", "sinks", "kv_format", "k_scale", "v_scale"),
    *("q_lens", "kv_lens", "page_table", "max_q_len", "max_kv_len"),
)


class FlashInfer(GpuLibrary):
    label = "FlashInfer"
    module = "flashinfer"
    _made_for: object = None

    def check(self, call: Call) -> None:
        self.require_16_bits(call)
        self.require_aligned(call)
        self.require_fp8_scaled_by_tensor(call, (Format.FP8_E4M3, Format.FP8_E5M2))
        sizes = call.buffers["k"].shape[3], call.buffers["v"].shape[3]
        if sizes != (192, 128):
            self.require(sizes[0] == sizes[1], "takes unequal head sizes only as 192 and 128")
            self.require_one_of(sizes[0], HEAD_SIZES, "head sizes")
        self.require(
            "own_stream" not in call.integers,
            "plans each call on the host from its lengths, so it cannot take them late",
        )
        self.require(
            not ("sinks" in call.buffers and "softcap" in call.reals), "has no softcap with sinks"
        )
        self.require(
            "splits" not in call.integers or "page_table" in call.buffers,
            "splits keys by their pages, so a split count needs the paged layout",
        )

    def most_splits(self, call: Call) -> int:
        """It splits into whole pages of about 128 keys or more, until the GPU is full."""
        if "max_kv_len" not in call.integers or self.options.get("backend") == "fa3":
            return 1
        _, kv_heads, page_size, _ = call.buffers["k"].shape
        page_size = 1 if "cu_seqlens_kv" in call.buffers else page_size
        count = math.ceil(call.integers["max_kv_len"] / (max(128 // page_size, 1) * page_size))
        if not self.arrays.on_gpu:
            return count
        blocks_each = 16 if self.options.get("tensor_cores") == "false" else 2
        processors = torch.cuda.get_device_properties(self.arrays.device).multi_processor_count
        return min(count, math.ceil(blocks_each * processors / kv_heads))

    def run(self, call: Call, views: Views) -> None:
        rows = QueryRows(call, views)
        k, v = views["k"].transpose(1, 2), views["v"].transpose(1, 2)
        keywords = self._plan_keywords(call)
        wrapper = self._wrapper(call, keywords)
        try:
            self.call(wrapper.plan, *self._plan_arguments(call, views, rows), **keywords)
        except RuntimeError as error:
            if "AlignedAllocator" not in str(error):
                raise
            raise TooLargeError(f"needs a workspace of over {WORKSPACE_BYTES >> 20} MiB") from None
        arguments: list[object] = [k[0], v[0]] if "cu_seqlens_kv" in views else [(k, v)]
        if "sinks" in views:
            arguments += [views["sinks"], call.reals["scale"]]
        scales = {name: views[name].item() for name in ("k_scale", "v_scale") if name in views}
        result = self.call(
            wrapper.run, rows.q, *arguments, out=rows.output(), return_lse="lse" in views, **scales
        )
        if "lse" in views:
            result, base_2 = result
            rows.store("lse", base_2 * math.log(2))
        rows.store("out", result)

    def _plan_keywords(self, call: Call) -> dict[str, Any]:
        return {
            "sm_scale": call.reals["scale"],
            "window_left": call.integers.get("window", 0) - 1,
            "logits_soft_cap": call.reals.get("softcap"),
            "q_data_type": dtype_of(call.buffers["q"]),
            "kv_data_type": dtype_of(call.buffers["k"]),
            **split_keywords(call),
        }

    def _wrapper(self, call: Call, plan: dict[str, Any]) -> Any:
        keywords = self._variant(call)
        if "sinks" in call.buffers:
            keywords.update(
                {key: plan[key] for key in ("q_data_type", "kv_data_type", "window_left")}
            )
            keywords.update(
                head_dim_qk=call.buffers["k"].shape[3], head_dim_vo=call.buffers["v"].shape[3]
            )
        # As in an engine, one wrapper is planned again and again.
        if self._made_for != (self.path(call), keywords):
            kind = self.find(self.path(call), "flashinfer", "flashinfer.attention")
            self._made = self.call(kind, self._workspace, kv_layout="NHD", **keywords)
            self._made_for = (self.path(call), keywords)
        return self._made

    @cached_property
    def _workspace(self) -> torch.Tensor:
        """It must start as zeros, and is then used again as an engine does."""
        return torch.zeros(WORKSPACE_BYTES, dtype=torch.uint8, device=self.arrays.device)

    @abstractmethod
    def _variant(self, call: Call) -> dict[str, Any]:
        """The wrapper's keywords that choose its kernel."""

    @abstractmethod
    def _plan_arguments(self, call: Call, views: Views, rows: QueryRows) -> tuple[object, ...]:
        """Those that plan() takes by position, since their names have changed."""


class Prefill(FlashInfer):
    names = (*PAGED_NAMES, "v_head_dim", "cu_seqlens_q", "cu_seqlens_kv")
    choices: ClassVar = {"backend": ("auto", "fa2", "fa3")}

    def check(self, call: Call) -> None:
        super().check(call)
        backend = self.options["backend"]
        self.require("splits" not in call.integers or backend == "fa2", "takes splits only in fa2")
        self.require(
            "kv_format" not in call.integers or backend != "fa3",
            "takes an fp8 cache in fa3 only with fp8 queries",
        )
        self.require(
            not ("sinks" in call.buffers and "cu_seqlens_q" in call.buffers),
            "has no ragged wrapper with sinks",
        )
        if backend == "fa3" and self.arrays.on_gpu:
            self.require(torch.cuda.get_device_capability()[0] == 9, "runs fa3 only on Hopper")

    def path(self, call: Call) -> str:
        if "sinks" in call.buffers:
            return "BatchAttentionWithAttentionSinkWrapper"
        kind = "Ragged" if "cu_seqlens_q" in call.buffers else "Paged"
        return f"BatchPrefillWith{kind}KVCacheWrapper"

    def _variant(self, call: Call) -> dict[str, Any]:
        return {"backend": self.options["backend"]}

    def _plan_arguments(self, call: Call, views: Views, rows: QueryRows) -> tuple[object, ...]:
        if "cu_seqlens_kv" in views:
            return rows.starts, views["cu_seqlens_kv"], *head_shape(call)
        return rows.starts, *paged_arguments(call, views)

    def _plan_keywords(self, call: Call) -> dict[str, Any]:
        return {
            **super()._plan_keywords(call),
            "causal": "causal" in call.integers,
            "head_dim_vo": call.integers.get("v_head_dim"),
        }


class Decode(FlashInfer):
    names = PAGED_NAMES
    choices: ClassVar = {"tensor_cores": BOOLEAN}

    def check(self, call: Call) -> None:
        super().check(call)
        self.require(call.buffers["q"].shape[2] == 1, "decodes one query for each sequence")
        if self.options["tensor_cores"] == "false":
            self.require(
                "sinks" not in call.buffers and "splits" not in call.integers,
                "decodes with sinks or a split count only on tensor cores",
            )
            heads, kv_heads, _ = head_shape(call)
            self.require_one_of(heads // kv_heads, DECODE_GROUP_SIZES, "groups of heads")

    def path(self, call: Call) -> str:
        kind = "AttentionSink" if "sinks" in call.buffers else "PagedKVCache"
        return f"BatchDecodeWith{kind}Wrapper"

    def _variant(self, call: Call) -> dict[str, Any]:
        if "sinks" in call.buffers:
            return {"backend": "fa2"}
        return {"use_tensor_cores": self.options["tensor_cores"] == "true"}

    def _plan_arguments(self, call: Call, views: Views, rows: QueryRows) -> tuple[object, ...]:
        return paged_arguments(call, views)
