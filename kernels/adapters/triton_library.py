"""What the adapters of the engines' Triton kernels share. With no GPU, Triton interprets them."""

from __future__ import annotations

import ast
import os
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from attndiff.abi import Format
from attndiff.adapter import Plan
from attndiff.call import Call
from attndiff.gpu_library import GpuLibrary
from attndiff.settings import Settings

# The interpreter takes milliseconds for each tile, and a larger case would look like a hang.
INTERPRETED_ROWS = 1 << 11
INTERPRETED_KEYS = 1 << 15
# What a launcher learns if it asks about the GPU under the interpreter.
INTERPRETED_GPU = SimpleNamespace(
    gcnArchName="interpreter", major=9, minor=0, multi_processor_count=132
)


class TritonLibrary(GpuLibrary):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.launched: dict[str, None] = {}
        self._note_launches()

    def do_without_gpu(self) -> None:
        # Triton reads the first as it is imported. vLLM turns Triton off without the second.
        os.environ.update(TRITON_INTERPRET="1", CUDA_VISIBLE_DEVICES="")
        cuda: Any = torch.cuda
        cuda.get_device_properties = lambda *_: INTERPRETED_GPU
        cuda.get_device_capability = lambda *_: (INTERPRETED_GPU.major, INTERPRETED_GPU.minor)

    def path(self, call: Call) -> str:
        """The kernels that the last call launched, since each launcher chooses for itself."""
        return "+".join(self.launched)

    def prepare(self, call: Call) -> Plan:
        if not self.arrays.on_gpu:
            self._require_interpretable(call)
        self.launched.clear()
        return super().prepare(call)

    def processors(self) -> int:
        return int(torch.cuda.get_device_properties(self.arrays.device).multi_processor_count)

    def file_of(self, module: str) -> Path:
        file = Path(self.library.__path__[0], *module.split(".")[1:]).with_suffix(".py")
        self.require(file.is_file(), f"has no {module} in this release")
        return file

    def excerpt(self, module: str, *names: str) -> SimpleNamespace:
        """Those of a module's constants and functions that it has, without running the rest.

        A back end's module imports the whole engine, and may define a kernel only on ROCm.
        """
        file = self.file_of(module)
        found: list[ast.stmt] = []
        for outer in ast.parse(file.read_bytes()).body:
            for node in outer.body if isinstance(outer, ast.If) else [outer]:
                target = node.targets[0] if isinstance(node, ast.Assign) else node
                if getattr(target, "id", getattr(target, "name", "")) in names:
                    found.append(node)
        triton = import_module("triton")
        scope = {"__name__": module, "torch": torch, "triton": triton, "tl": triton.language}
        scope["next_power_of_2"] = triton.next_power_of_2
        exec(compile(ast.Module(found, []), file, "exec", dont_inherit=True), scope)
        return SimpleNamespace(**{name: scope[name] for name in names if name in scope})

    def _require_interpretable(self, call: Call) -> None:
        formats = {buffer.format for buffer in call.buffers.values()}
        self.require(
            Format.BF16 not in formats,
            "needs a GPU for bf16, which Triton's interpreter multiplies as integers",
        )
        rounds_cache = call.operator == "cache_write" and "kv_format" in call.integers
        self.require(
            not (rounds_cache or call.integers.keys() & {"q_format", "out_format"}),
            "needs a GPU to round to fp8, which Triton's interpreter does wrongly",
        )
        batch, heads, tokens, _ = call.buffers["out" if "out" in call.buffers else "k_new"].shape
        sequences = call.buffers["kv_lens"].shape[0] if "kv_lens" in call.buffers else 0
        self.require(
            batch * heads * tokens <= INTERPRETED_ROWS
            and sequences * heads * call.integers.get("max_kv_len", 0) <= INTERPRETED_KEYS,
            "needs a GPU for a case this large, which Triton's interpreter would take minutes over",
        )

    def _note_launches(self) -> None:
        interface = import_module("triton.runtime.jit").KernelInterface
        launcher = interface.__getitem__

        def noted(kernel: Any, grid: object) -> Any:
            function = kernel
            while hasattr(function, "fn"):  # through autotuners and heuristics
                function = function.fn
            self.launched[function.__name__] = None
            return launcher(kernel, grid)

        interface.__getitem__ = noted
