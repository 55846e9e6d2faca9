"""FlashInfer's MLA over pages, as SGLang calls it for decodes, draft tokens and extends."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, ClassVar

import torch
from paged_batch import PAGED_NAMES, PagedBatch, require_latent, require_paged

from attndiff.call import Call
from attndiff.gpu_library import GpuLibrary, Views
from attndiff.torch_modes import MODE_NAMES

WORKSPACE_BYTES = 384 << 20
LATENT, ROTARY = 512, 64


class Mla(GpuLibrary):
    label = "FlashInfer"
    module = "flashinfer"
    # It plans each call on the host from the lengths, so it cannot take them late.
    names = (*(name for name in PAGED_NAMES if name not in MODE_NAMES), "v_head_dim", "lse")
    choices: ClassVar = {"backend": ("auto", "fa2", "fa3")}

    @cached_property
    def wrapper(self) -> Any:
        workspace = torch.zeros(WORKSPACE_BYTES, dtype=torch.uint8, device=self.arrays.device)
        wrapper = self.find("BatchMLAPagedAttentionWrapper", "flashinfer.mla")
        return wrapper(workspace, backend=self.options["backend"])

    def check(self, call: Call) -> None:
        require_paged(self, call)
        require_latent(self, call)
        self.require_aligned(call)
        sizes = call.buffers["k"].shape[3], call.buffers["v"].shape[3]
        self.require(sizes == (LATENT + ROTARY, LATENT), "takes MLA's 576 and 512 channels")

    def path(self, call: Call) -> str:
        return "BatchMLAPagedAttentionWrapper"

    def most_splits(self, call: Call) -> int:
        """A split holds 32 keys or more, and each has a multiprocessor to itself."""
        count = math.ceil(call.integers["max_kv_len"] / 32)
        if not self.arrays.on_gpu:
            return count
        return min(
            count, torch.cuda.get_device_properties(self.arrays.device).multi_processor_count
        )

    def run(self, call: Call, views: Views) -> None:
        require_latent(self, call)
        batch = PagedBatch(self, call, views)
        q, cache = batch.q, views["k"][:, 0]
        self.wrapper.plan(
            *(batch.starts, *batch.page_lists(), batch.kv_lens, q.shape[1], LATENT, ROTARY),
            *(batch.page_size, "causal" in call.integers, call.reals["scale"], q.dtype, q.dtype),
        )
        result = self.call(
            self.wrapper.run,
            *(*torch.split(q, LATENT, dim=-1), *torch.split(cache, LATENT, dim=-1)),
            out=batch.output(),
            return_lse="lse" in views,
        )
        if "lse" in views:
            result, base_2 = result
            batch.store("lse", base_2 * math.log(2))
        batch.store("out", result)
