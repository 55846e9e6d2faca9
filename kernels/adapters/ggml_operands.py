"""A call's tensors as ggml takes them: the harness's own where it can, and otherwise copies."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

from attndiff.abi import Access, Format
from attndiff.call import Buffer, Call
from attndiff.derived import MASK_SOURCES, Derived
from attndiff.errors import UnsupportedError
from attndiff.numpy_arrays import values_of, view_of
from attndiff.numpy_mask import dense_mask_shape, fill_mask
from attndiff.visibility import has_lengths, hiding_limits

# ggml derives ALiBi's slopes from this number, and multiplies the whole mask by them.
MAX_BIAS = 8.0


@dataclasses.dataclass(frozen=True)
class Needs:
    mask_format: Format
    mask_rows: int  # the mask's rows are padded to a multiple of this
    keys: int  # and the keys to a multiple of this, as llama.cpp pads its cache
    visible_key: bool  # whether each row must see a key or a sink


class Operands:
    def __init__(self, call: Call, needs: Needs) -> None:
        self._needs = needs
        self._memory: list[NDArray[Any]] = []
        q, kv_slots = call.buffers["q"], call.buffers["k"].shape[2]
        padded_slots = _round_up(kv_slots, needs.keys)
        self.copies: dict[str, Buffer] = {}
        if q.format != Format.FP32:
            self.copies["q"] = _by_token(Format.FP32, q.shape)
        if padded_slots > kv_slots:
            for name in "kv":
                batch, heads, _, row = call.buffers[name].shape
                shape = (batch, heads, padded_slots, row)
                self.copies[name] = _by_token(call.buffers[name].format, shape)
        has_bias = "mask" in call.buffers or "alibi_slopes" in call.buffers
        if has_bias or needs.keys > 1 or has_lengths(call) or hiding_limits(call):
            batch, heads, rows, _ = dense_mask_shape(call, by_head=False)
            shape = (batch, heads, _round_up(rows, needs.mask_rows), padded_slots)
            self.copies["mask"] = _contiguous(needs.mask_format, shape)

    def buffers(self, call: Call) -> dict[str, Buffer]:
        return {**call.buffers, **self.copies}

    def allocate(self) -> None:
        for name, buffer in self.copies.items():
            self._memory.append(np.zeros(buffer.span_bytes, np.uint8))
            self.copies[name] = dataclasses.replace(buffer, address=self._memory[-1].ctypes.data)

    def filler(self) -> Callable[[Call], None]:
        """Brings the copies up to date with a call."""
        mask = Derived(MASK_SOURCES, lambda call, _: self._fill_mask(call))

        def fill(call: Call) -> None:
            self._fill_tokens(call)
            if "mask" in self.copies:
                mask.get(call, {name: view_of(buffer) for name, buffer in call.buffers.items()})

        return fill

    def _fill_tokens(self, call: Call) -> None:
        if "q" in self.copies:
            view_of(self.copies["q"])[...] = values_of(call.buffers["q"])
        for name in self.copies.keys() & {"k", "v"}:
            given = view_of(call.buffers[name])
            view_of(self.copies[name])[:, :, : given.shape[2]] = given

    def _fill_mask(self, call: Call) -> None:
        padded = view_of(self.copies["mask"])
        padded[...] = -np.inf
        mask = padded[:, :, : call.buffers["q"].shape[2], : call.buffers["k"].shape[2]]
        slopes = None
        if "alibi_slopes" in call.buffers:
            wanted = view_of(call.buffers["alibi_slopes"])
            if not np.array_equal(wanted, _own_slopes(len(wanted))):
                raise UnsupportedError("ggml makes its own ALiBi slopes, and these are others")
            slopes = np.ones(1)
        fill_mask(mask, self._needs.mask_format, call, slopes)
        has_sinks = "sinks" in call.buffers
        if self._needs.visible_key and not has_sinks and np.isneginf(mask.max(axis=-1)).any():
            raise UnsupportedError("ggml_soft_max_ext() takes no row that sees no key")


def _own_slopes(heads: int) -> NDArray[Any]:
    whole, head = 1 << heads.bit_length() - 1, np.arange(heads)
    steps = np.where(head < whole, head + 1, head - whole + 0.5)
    return np.exp2(-MAX_BIAS * steps / whole).astype(np.float32)


def _round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _contiguous(stored: Format, shape: tuple[int, ...]) -> Buffer:
    strides = tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))
    return Buffer(0, stored, Access.IN, shape, strides)


def _by_token(stored: Format, shape: tuple[int, ...]) -> Buffer:
    """A token's heads lie together, as in llama.cpp."""
    _, heads, slots, row = shape
    return Buffer(0, stored, Access.IN, shape, (slots * heads * row, row, heads * row, 1))
