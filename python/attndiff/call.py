"""One call of an operator, copied out of the C structs."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass

from attndiff import abi


@dataclass(frozen=True)
class Buffer:
    """A strided tensor in the worker's memory. Its address is 0 until the call is run."""

    address: int
    format: abi.Format
    access: abi.Access
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def span_bytes(self) -> int:
        """From the first element to the end of the last, with the gaps between them."""
        if 0 in self.shape:
            return 0
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        return (last + 1) * self.format.itemsize

    def host_bytes(self) -> memoryview:
        return memoryview((ctypes.c_char * self.span_bytes).from_address(self.address)).cast("B")


@dataclass(frozen=True)
class Call:
    operator: str
    integers: dict[str, int]
    reals: dict[str, float]
    buffers: dict[str, Buffer]


def read_call(raw: abi.Call) -> Call:
    scalars = raw.scalars[: raw.scalar_count]
    return Call(
        operator=raw.op.decode(),
        integers={s.name.decode(): s.integer for s in scalars if s.type == abi.ScalarType.INTEGER},
        reals={s.name.decode(): s.real for s in scalars if s.type == abi.ScalarType.REAL},
        buffers={t.name.decode(): _read_buffer(t) for t in raw.tensors[: raw.tensor_count]},
    )


def _read_buffer(raw: abi.Tensor) -> Buffer:
    return Buffer(
        address=raw.data or 0,
        format=abi.Format(raw.format),
        access=abi.Access(raw.access),
        shape=tuple(raw.shape[: raw.rank]),
        strides=tuple(raw.strides[: raw.rank]),
    )
