"""The interface to an array library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Callable

from attndiff.abi import Access, Copies, Memory
from attndiff.call import Call
from attndiff.errors import UsageError
from attndiff.tracing import Profiler

MODIFIED_INPUT = "inputs must not be modified: work on a copy"
# The inputs that the library must be given itself. Lengths and masks are often translated for it.
_BULK_INPUTS = (
    *("q", "k", "v", "k_new", "v_new"),
    *("k_cache", "cache", "window_cache", "logits", "part_outs"),
)
_SHAPES = {"out": "[batch, heads, q_len, V's head_dim]", "lse": "one LSE a row"}


class Arrays(ABC):
    """Shows the worker's buffers as one library's arrays, on one device."""

    version: str
    memory: Memory = Memory.HOST  # where the worker must put the buffers
    gpu: str | None = None  # the GPU's name, only if host buffers are uploaded to it
    architecture = ""  # the GPU's, where the library knows it
    rocm_backend = ""  # whose attention kernels it has chosen, likewise
    buffers = ""  # whether it shares or stages the worker's, and why
    # Hears the address and the size of whatever the worker writes to its buffers.
    on_write: Callable[[int, int], None] | None = None
    # The addresses of the buffers that the library has worked on since `prepare`: in place, or as
    # copies from which every change comes back. Any other buffer is taken to be out of sight.
    lent: frozenset[int] = frozenset()
    profiler: Profiler | None = None  # the library's own, in place of the GPU runtime's tracer

    def traced(self) -> AbstractContextManager[None]:
        """Goes around each call of the implementation, to tell its kernels from ours."""
        return nullcontext()

    def copies(self, call: Call) -> Copies:
        """What the worker cannot see of this call."""
        copies = Copies.BACK
        for name, buffer in call.buffers.items():
            if buffer.address in self.lent or buffer.span_bytes == 0:
                continue
            if buffer.access == Access.IN and name in _BULK_INPUTS:
                copies |= Copies.INPUTS
            elif buffer.access != Access.IN and name != "lse":
                copies |= Copies.OUTPUTS
        return copies

    @abstractmethod
    def views(self, call: Call) -> AbstractContextManager[dict[str, Any]]:
        """Every buffer by name. What was written has reached the worker once the block ends.

        That holds after an exception too, or a refusal could hide that it had written to a cache.
        """

    @abstractmethod
    def store(self, result: object, out: Any, source: str, name: str = "out") -> None:
        """Checks what `source` returned, and rounds it into `out`, the view of that name."""

    def in_mode(self, run: Callable[[Call], None]) -> Callable[[Call], None]:
        """`run` for one case in the `stream` or `graph` mode."""
        raise NotImplementedError("streams and graphs need PyTorch tensors")

    @abstractmethod
    def tidy(self) -> None:
        """Gives back cached memory after a case."""

    @abstractmethod
    def device_fault(self) -> str | None:
        """What has left the device unusable to this process, if anything."""


def wrong_type(source: str, result: object, expected: str) -> UsageError:
    found = "None" if result is None else f"a value of type {type(result).__name__}"
    return UsageError(f"{source} returned {found}; expected the output as a {expected}")


def check_output(source: str, name: str, result: Any, expected: Any, is_float: bool) -> None:
    if (shape := list(result.shape)) != list(expected.shape):
        meaning = _SHAPES.get(name) or f"for {name} that of {name[1:].lstrip('_')}"
        raise UsageError(
            f"{source} returned shape {shape}; expected {list(expected.shape)}, which is {meaning}"
        )
    if not is_float:
        raise UsageError(f"{source} returned {result.dtype} values; expected floating-point ones")
