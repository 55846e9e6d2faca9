"""Starts copying parts of calls to the host, with as few operations as will do."""

from __future__ import annotations

from collections import defaultdict
from itertools import accumulate, repeat
from operator import mul
from typing import NamedTuple

import torch
from torch import Tensor
from torch._utils import _flatten_dense_tensors

from attndiff.auditing.parts import Pieces
from attndiff.auditing.series import Columns
from attndiff.judge_library import (
    Part,
    format_of,
    in_plugin_format,
    packed_scalar,
    packed_tensors,
)


class HostCopies(NamedTuple):
    """Their values are there once the stream has come so far."""

    parts: list[Part]
    memory: list[Tensor]


class _Column(NamedTuple):
    name: str
    pieces: Pieces
    v_channels: int  # how many of its first channels are V as well
    packed: list[list[bytes]]  # the tensors of its part


def start_copies(parts: list[Columns]) -> HostCopies:
    """One transfer for each dtype, since starting one costs more than its bytes do."""
    packed = [Part([], []) for _ in parts]
    transfers: dict[tuple[torch.dtype, bool], list[_Column]] = defaultdict(list)
    for part, (scalars, tensors) in zip(parts, packed):
        calls = len(part["k"])
        for name, x in part.items():
            if isinstance(x, (int, float)):
                scalars.append([packed_scalar(name, x)] * calls)
            elif isinstance(x[0], int):
                scalars.append([*map(packed_scalar, repeat(name), x)])
            else:
                pieces = x if isinstance(x, Pieces) else _all_of(x)
                first, v_channels = pieces.wholes[0], part.get("v_in_k", 0) if name == "k" else 0
                transfers[first.dtype, first.is_cpu].append(
                    _Column(name, pieces, v_channels, tensors)
                )
    memory = [_start_transfer(columns, dtype) for (dtype, _), columns in transfers.items()]
    return HostCopies(packed, memory)


def _all_of(column: list[Tensor]) -> Pieces:
    """As they lie once they are copied."""
    shape = column[0].shape
    strides = (*accumulate(shape[:0:-1], mul, initial=1),)[::-1]
    return Pieces(column, shape, strides, [0] * len(column))


def _start_transfer(columns: list[_Column], dtype: torch.dtype) -> Tensor:
    wholes = [x for column in columns for x in column.pieces.wholes]
    if dtype.itemsize == 1:  # not every release of PyTorch joins fp8
        wholes = [x.view(torch.uint8) for x in wholes]
    joined = _flatten_dense_tensors(wholes)  # type: ignore[no-untyped-call]
    host: Tensor = in_plugin_format(joined).to("cpu", non_blocking=True, copy=True)
    stored = format_of(dtype if dtype.itemsize == 1 else host.dtype)
    address, element_size = host.data_ptr(), host.element_size()
    for name, (tensors, shape, strides, starts), v_channels, packed in columns:
        count = tensors[0].numel()
        places = [address + (i * count + start) * element_size for i, start in enumerate(starts)]
        address += len(starts) * count * element_size
        packed.append(packed_tensors(name, stored, shape, strides, places))
        if v_channels:
            packed.append(packed_tensors("v", stored, (*shape[:-1], v_channels), strides, places))
    return host
