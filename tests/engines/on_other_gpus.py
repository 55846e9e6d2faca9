"""Adapters that take the interpreter for the GPU that a case's count of query heads stands for."""

from importlib import import_module

import sglang_attention
import vllm_attention
from triton_library import INTERPRETED_GPU

GPU_BY_HEADS = {2: "gfx942", 4: "gfx950", 6: "gfx1100"}


def pretend(adapter, call):
    INTERPRETED_GPU.multi_processor_count = 304
    adapter.arrays.architecture = GPU_BY_HEADS[call.buffers["q"].shape[1]]


class Unified(vllm_attention.Unified):
    """Its path is the count of segments that the real launcher ran."""

    segments = 0

    def prepare(self, call):
        pretend(self, call)
        vars(self).pop("small_batch_programs", None)
        module = import_module("vllm.v1.attention.ops.triton_unified_attention")
        module.is_gfx1100 = self.arrays.architecture == "gfx1100"
        module.reduce_segments.pre_run_hooks[:] = [self.note]
        return super().prepare(call)

    def note(self, **arguments):
        self.segments = arguments["NUM_SEGMENTS_PER_SEQ"]

    def path(self, call):
        return str(self.segments)


class Decode(sglang_attention.Decode):
    """It declines with its count of splits, which would take long to interpret."""

    def check(self, call):
        pretend(self, call)
        self.require(False, f"would take {self.most_splits(call)}")
