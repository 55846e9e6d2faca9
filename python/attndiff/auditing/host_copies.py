"""Starts copying parts of calls to the host, with as few operations as will do."""

from __future__ import annotations

from collections import defaultdict
from itertools import accumulate, repeat
from operator import mul
from typing import NamedTuple

import torch
from torch import Tensor
from torch._utils import _flatten_dense_tensors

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
    tensors: list[Tensor]
    v_channels: int  # how many of its first channels are V as well
    packed: list[list[bytes]]  # the tensors of its part


def start_copies(parts: list[Columns]) -> HostCopies:
    """One transfer for each dtype, since starting one costs more than its bytes do."""
    packed = [Part([], []) for _ in parts]
    transfers: dict[tuple[torch.dtype, bool], list[_Column]] = defaultdict(list)
    for part, (scalars, tensors) in zip(parts, packed):
        calls = len(part["q"])
        for name, x in part.items():
            if not isinstance(x, list):
                scalars.append([packed_scalar(name, x)] * calls)
            elif not isinstance(x[0], Tensor):
                scalars.append([*map(packed_scalar, repeat(name), x)])
            else:
                v_channels = part.get("v_in_k", 0) if name == "k" else 0
                transfers[x[0].dtype, x[0].is_cpu].append(_Column(name, x, v_channels, tensors))
    memory = [_start_transfer(columns, dtype) for (dtype, _), columns in transfers.items()]
    return HostCopies(packed, memory)


def _start_transfer(columns: list[_Column], dtype: torch.dtype) -> Tensor:
    pieces = [x for column in columns for x in column.tensors]
    if dtype.itemsize == 1:  # not every release of PyTorch joins fp8
        pieces = [x.view(torch.uint8) for x in pieces]
    joined = _flatten_dense_tensors(pieces)  # type: ignore[no-untyped-call]
    host: Tensor = in_plugin_format(joined).to("cpu", non_blocking=True, copy=True)
    stored = format_of(dtype if dtype.itemsize == 1 else host.dtype)
    address, element_size = host.data_ptr(), host.element_size()
    for name, tensors, v_channels, packed in columns:
        shape = tensors[0].shape
        count, *strides = reversed([*accumulate(shape[::-1], mul, initial=1)])
        *places, address = accumulate(repeat(count * element_size, len(tensors)), initial=address)
        packed.append(packed_tensors(name, stored, shape, strides, places))
        if v_channels:
            packed.append(packed_tensors("v", stored, (*shape[:-1], v_channels), strides, places))
    return host
