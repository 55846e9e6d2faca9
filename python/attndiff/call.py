"""One call of an operator, copied out of the C structs."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from attndiff import abi

_BOUNDARY_BYTES = 256


@dataclass(frozen=True)
class Buffer:
    """A strided tensor in the worker's memory. Its address is 0 until the call is run.

    Its span starts at the boundary before it, so that a copy of the span is as misaligned as it is.
    """

    address: int
    format: abi.Format
    access: abi.Access
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def lead_bytes(self) -> int:
        """From the start of the span to the first element."""
        return 0 if 0 in self.shape else self.address % _BOUNDARY_BYTES

    @property
    def span_address(self) -> int:
        return self.address - self.lead_bytes

    @property
    def span_bytes(self) -> int:
        """To the end of the last element, with the gaps between them."""
        if 0 in self.shape:
            return 0
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        return self.lead_bytes + (last + 1) * self.format.itemsize

    def host_span(self) -> memoryview:
        return host_bytes(self.span_address, self.span_bytes)


@dataclass(frozen=True)
class Call:
    operator: str
    integers: dict[str, int]
    reals: dict[str, float]
    buffers: dict[str, Buffer]
    stream: int = 0  # 0 is the default stream

    @property
    def is_backward(self) -> bool:
        return "d_out" in self.buffers

    @property
    def wants_lse(self) -> bool:
        """A backward call is given one instead."""
        return "lse" in self.buffers and not self.is_backward

    def values(self, views: Mapping[str, Any]) -> dict[str, Any]:
        """Its scalars and these views of its buffers, by name."""
        return {**self.integers, **self.reals, **views}


def host_bytes(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")


def read_call(raw: abi.Call) -> Call:
    scalars = raw.scalars[: raw.scalar_count]
    return Call(
        operator=raw.op.decode(),
        integers={s.name.decode(): s.integer for s in scalars if s.type == abi.ScalarType.INTEGER},
        reals={s.name.decode(): s.real for s in scalars if s.type == abi.ScalarType.REAL},
        buffers={t.name.decode(): _read_buffer(t) for t in raw.tensors[: raw.tensor_count]},
        stream=raw.stream or 0,
    )


def _read_buffer(raw: abi.Tensor) -> Buffer:
    stored = abi.Format(raw.format)
    shape, strides = abi.array_layout(stored, raw.shape[: raw.rank], raw.strides[: raw.rank])
    return Buffer(raw.data or 0, stored, abi.Access(raw.access), shape, strides)
