"""What AITER's adapters share."""

from __future__ import annotations

from typing import Any

import torch

from attndiff.abi import Format
from attndiff.call import Call
from attndiff.gpu_library import GpuLibrary
from attndiff.query_rows import is_ragged


class Aiter(GpuLibrary):
    label = "AITER"
    module = "aiter"

    def find_triton(self, name: str, module: str) -> Any:
        """Older releases have no `attention` level."""
        return self.find(name, f"aiter.ops.triton.attention.{module}", f"aiter.ops.triton.{module}")

    def native_fp8(self) -> Format:
        """Its kernels read fp8 bytes in the GPU's own encoding, whatever a tensor's dtype says."""
        is_fnuz = self.library.dtypes.fp8 == torch.float8_e4m3fnuz
        return Format.FP8_E4M3_FNUZ if is_fnuz else Format.FP8_E4M3

    def require_packing_in_time(self, call: Call) -> None:
        self.require(
            not ("own_stream" in call.integers and is_ragged(call)),
            "takes packed queries, and packing padded ones would wait for their lengths",
        )
