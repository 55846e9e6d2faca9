"""Starts copying parts of calls to the host, with as few operations as will do."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch._utils import _flatten_dense_tensors

from attndiff.abi import Format
from attndiff.auditing.parts import Heads
from attndiff.conventions.arguments import Values
from attndiff.judge_library import (
    Part,
    format_of,
    in_plugin_format,
    layout_of,
    packed_scalar,
    packed_tensor,
)


class HostCopies(NamedTuple):
    """Their values are there once the stream has come so far."""

    calls: list[list[Part]]
    memory: list[Tensor]


def start_copies(calls: list[list[Values]]) -> HostCopies:
    """One transfer for each dtype, since starting one costs more than its bytes do. A part may
    have `v_in_k` in place of V: how many of K's first channels that is."""
    copies = HostCopies([], [])
    # By dtype and whether they are on the host: each tensor, its name, its list and its part.
    groups: dict[tuple[torch.dtype, bool], list[tuple[Tensor, str, list[bytes], Values]]]
    groups = defaultdict(list)
    for parts in calls:
        copies.calls.append(packed := [])
        for part in parts:
            scalars: list[bytes] = []
            tensors: list[bytes] = []
            packed.append(Part(scalars, tensors))
            for name, x in part.items():
                if (kind := type(x)) is int or kind is float:
                    scalars.append(packed_scalar(name, x))
                else:
                    tensor = x.whole if kind is Heads else x
                    groups[tensor.dtype, tensor.is_cpu].append((tensor, name, tensors, part))
    for (dtype, _), group in groups.items():
        pieces = [piece[0] for piece in group]
        if dtype.itemsize == 1:  # not every release of PyTorch joins fp8
            pieces = [x.view(torch.uint8) for x in pieces]
        joined = _flatten_dense_tensors(pieces)  # type: ignore[no-untyped-call]
        copies.memory.append(
            host := in_plugin_format(joined).to("cpu", non_blocking=True, copy=True)
        )
        stored = format_of(dtype if dtype.itemsize == 1 else host.dtype)
        address, size = host.data_ptr(), host.element_size()
        for x, name, tensors, part in group:
            shape = x.shape
            if (heads := part[name]) is x:
                layout, count = _dense(name, stored, shape, shape)
                tensors.append(packed_tensor(address, layout))
            else:
                layout, count = _dense(name, stored, shape, (1, heads.number, *shape[2:]))
                first = heads.outer % shape[0] * shape[1] + heads.first
                start = first * count // (shape[0] * shape[1])
                tensors.append(packed_tensor(address + start * size, layout))
            if name == "k" and "v_in_k" in part:
                layout, _ = _dense("v", stored, shape, (*shape[:-1], part["v_in_k"]))
                tensors.append(packed_tensor(address, layout))
            address += count * size
    return copies


@lru_cache(64)
def _dense(
    name: str, stored: Format, shape: torch.Size, extents: tuple[int, ...]
) -> tuple[tuple[bytes, bytes], int]:
    """The layout of a corner of a contiguous tensor, and the count of all its elements."""
    strides = [1]
    for extent in reversed(shape):
        strides.insert(0, strides[0] * extent)
    return layout_of(name, stored, extents, strides[1:]), strides[0]
