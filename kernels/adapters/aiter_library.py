"""What AITER's adapters share."""

from __future__ import annotations

import re
from typing import Any, Callable, ClassVar

import torch

from attndiff.abi import Format
from attndiff.conventions.aiter import triton_modules
from attndiff.gpu_library import GpuLibrary
from attndiff.settings import Settings

# On any other GPU, the paged kernels compile to a failed assertion.
PAGED_ARCHITECTURES = ("gfx90a", "gfx942", "gfx950")
_UNKNOWN_KEYWORD = re.compile(
    r"(?:Unknown keyword argument .* Schema|.* expected at most .* Declaration): aiter::(\w+)"
)


class Aiter(GpuLibrary):
    label = "AITER"
    module = "aiter"
    architectures: ClassVar[tuple[str, ...]] = ()  # empty for any

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if self.architectures and (found := self.architecture()) not in self.architectures:
            self.require(False, f"has this kernel for {', '.join(self.architectures)}, not {found}")

    def find_triton(self, name: str, module: str) -> Any:
        return self.find(name, *triton_modules(module))

    def architecture(self) -> str:
        return str(self.find("get_gfx", "aiter.jit.utils.chip_info")())

    def native_fp8(self) -> Format | None:
        """Its kernels read fp8 bytes in the GPU's own encoding, whatever a tensor's dtype says.

        On a GPU with no fp8 of its own, it names none, or its Triton kernels name the other.
        """
        named = self.library.dtypes.fp8
        if named != self.find("e4m3_dtype", "aiter.ops.triton.utils.types"):
            return None
        return Format.FP8_E4M3_FNUZ if named == torch.float8_e4m3fnuz else Format.FP8_E4M3

    def call(self, function: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
        try:
            return super().call(function, *arguments, **keywords)
        except UnboundLocalError as error:
            # Its mha.py fails as it names the module to build, before any kernel has run.
            self.require("filter_fwd" not in str(error), "cannot build a kernel for pages")
            raise
        except RuntimeError as error:
            # Its compiled functions are PyTorch operators, in wrappers that accept any keyword.
            if found := _UNKNOWN_KEYWORD.match(str(error)):
                declared = str(error)[found.end() :]
                for name, value in keywords.items():
                    self.require(
                        value is None or re.search(rf" {name}[,=)]", declared) is not None,
                        f"has no '{name}' in this release's {found[1]}",
                    )
            raise
        except ValueError as error:
            self.require(
                "window_size_right is not supported" not in str(error),
                "has no window_right in its Triton kernels",
            )
            raise
