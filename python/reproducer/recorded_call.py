"""Reads tensors.safetensors, and lays each recorded call out in memory as the kernel first saw it.

The file opens with any safetensors library too. Its `manifest` metadata describes the calls.
"""

from __future__ import annotations

import importlib
import json
import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import plugin_abi as abi
from numpy.typing import NDArray

FORMAT_VERSION = "1"
# NaN in fp16, bf16 and fp32. Outputs start as the first, and guard bands hold the second.
OUTPUT_POISON, POISON = 0x7FA5, 0x7F97
_NUMPY = {"F64": "f8", "F32": "f4", "F16": "f2", "BF16": "u2", "I64": "i8", "I32": "i4", "I8": "i1"}
_MAP_NORESERVE = 0x4000


class CannotRunError(Exception):
    """The kernel cannot be tried here, which says nothing of whether it is right."""


class FaultError(Exception):
    """The kernel ran, and did what none may."""


def load(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The manifest and the arrays. NumPy has no bf16 or fp8, so those come as their bits."""
    raw = np.fromfile(path, np.uint8)
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header = json.loads(raw[8:start].tobytes())
    metadata = header.pop("__metadata__")
    if (version := metadata["format_version"]) != FORMAT_VERSION:
        raise CannotRunError(f"{path} has format {version}; this script reads {FORMAT_VERSION}")
    arrays = {}
    for name, entry in header.items():
        first, end = (start + offset for offset in entry["data_offsets"])
        dtype = _NUMPY.get(entry["dtype"], "u1")
        arrays[name] = raw[first:end].view(dtype).reshape(entry["shape"])
    return json.loads(metadata["manifest"]), arrays


class Buffer:
    """`data` between two guard bands. Only `live` is filled: a pool may start with unused pages."""

    def __init__(self, entry: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        self.name: str = entry["name"]
        size, idle = entry["bytes"], entry["idle_bytes"]
        guarded = size + size % 2 + 2 * abi.GUARD_BYTES
        memory = mmap.mmap(-1, guarded, mmap.MAP_PRIVATE | _MAP_NORESERVE)
        self.whole = np.frombuffer(memory, np.uint8)
        self.first_filled = idle - idle % 2 if idle > 1 << 28 else 0
        self.whole[self.first_filled :].view(np.uint16)[:] = POISON
        self.data = self.whole[abi.GUARD_BYTES : abi.GUARD_BYTES + size]
        self.live = self.data[idle:]
        self._arrays = arrays

    def fill(self, prefix: str) -> None:
        if prefix + self.name in self._arrays:
            self.live[:] = self._arrays[prefix + self.name].reshape(-1).view(np.uint8)
        else:
            self.live[: self.live.size // 2 * 2].view(np.uint16)[:] = OUTPUT_POISON

    def guards_intact(self) -> bool:
        before = self.whole[self.first_filled : abi.GUARD_BYTES]
        bands = np.concatenate([before, self.whole[-abi.GUARD_BYTES :]])
        return bool((bands.view(np.uint16) == POISON).all())


@dataclass
class Tensor:
    buffer: Buffer
    byte_offset: int
    format: int
    access: int
    shape: list[int]
    strides: list[int]  # in elements

    def as_numpy(self) -> NDArray[Any]:
        name, shape, strides = self._view()
        if name.startswith("float8"):
            importlib.import_module("ml_dtypes")  # which makes its types known to NumPy
        dtype = np.dtype("u2" if self.format == abi.Format.BF16 else name)
        byte_strides = [stride * dtype.itemsize for stride in strides]
        return np.ndarray(shape, dtype, self.buffer.data, self.byte_offset, byte_strides)

    def as_torch(self, whole: Any) -> Any:
        """A view of `whole`: the bytes of the buffer and its guard bands, on any device."""
        import torch

        name, shape, strides = self._view()
        flat = whole.view(getattr(torch, name))
        offset = (abi.GUARD_BYTES + self.byte_offset) // flat.element_size()
        return flat.as_strided(shape, strides, offset)

    def _view(self) -> tuple[str, tuple[int, ...], tuple[int, ...]]:
        stored = abi.Format(self.format)
        return (stored.type_name, *abi.array_layout(stored, self.shape, self.strides))


class Call:
    def __init__(self, entry: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        self.operator: str = entry["operator"]
        self.code_path: str = entry["code_path"]  # as the kernel reported it
        self.scalars: dict[str, int | float] = entry["scalars"]
        self._has_earlier: bool = entry.get("has_earlier", False)
        self.buffers = [Buffer(buffer, arrays) for buffer in entry["buffers"]]
        self.tensors = {
            name: Tensor(**{**tensor, "buffer": self.buffers[tensor["buffer"]]})
            for name, tensor in entry["tensors"].items()
        }

    def rounds(self) -> Iterator[None]:
        """Fills the buffers each time that the prepared call is to be made. The last is judged."""
        for prefix in ("earlier.", "") if self._has_earlier else ("",):
            for buffer in self.buffers:
                buffer.fill(prefix)
            yield


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """bf16 bits as fp32; any other array as it is."""
    return (array.astype(np.uint32) << 16).view(np.float32) if array.dtype == np.uint16 else array
