"""Copies of the worker's host buffers on another device, from which every change comes back."""

from __future__ import annotations

from functools import cache

import torch
from torch.utils.dlpack import from_dlpack, to_dlpack  # type: ignore[attr-defined]

from attndiff.abi import GUARD_BYTES
from attndiff.call import Buffer, Call, host_bytes

_PIECE_WORDS = 1 << 20


class Staged:
    """Holds each buffer with its guard bands. Buffers that overlap on the host overlap here too.

    Only pieces whose checksum has changed are copied back, which spares an honest kernel's inputs.
    """

    def __init__(self, call: Call, device: torch.device) -> None:
        self._device = device
        self._regions: dict[int, torch.Tensor] = {}  # by their addresses on the host
        self._pieces: list[tuple[torch.Tensor, torch.Tensor]] = []  # on the host, and here
        for first, end in _guarded_ranges(call):
            host = torch.frombuffer(host_bytes(first, end - first), dtype=torch.int32)
            copy = host.to(device, copy=True)
            self._regions[first] = copy.view(torch.uint8)
            self._pieces += zip(*(torch.split(words, _PIECE_WORDS) for words in (host, copy)))
        self.uploaded = self._checksums()

    def span(self, buffer: Buffer) -> torch.Tensor:
        first = max(first for first in self._regions if first <= buffer.span_address)
        span = self._regions[first][buffer.span_address - first :][: buffer.span_bytes]
        # A storage and a version counter of its own, as if it had been allocated alone.
        return from_dlpack(to_dlpack(span))

    def copy_back(self, on_host: list[int]) -> None:
        """`on_host` are the checksums of what the host holds."""
        if self._device.type == "cuda":
            torch.cuda.synchronize()
        for (host, copy), before, after in zip(self._pieces, on_host, self._checksums()):
            if after != before:
                host.copy_(copy)

    def _checksums(self) -> list[int]:
        weights = _weights(self._device)
        sums = [(copy * weights[: len(copy)]).sum() for _, copy in self._pieces]
        return torch.stack(sums).tolist() if sums else []


@cache
def _weights(device: torch.device) -> torch.Tensor:
    """With 64 random bits for each 32-bit word, any change escapes once in 2**32 times at most."""
    generator = torch.Generator().manual_seed(0)
    weights = torch.randint(-(2**63), 2**63 - 1, (_PIECE_WORDS,), generator=generator, device="cpu")
    return weights.to(device)


def _guarded_ranges(call: Call) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for buffer in sorted(call.buffers.values(), key=lambda buffer: buffer.span_address):
        if buffer.span_bytes == 0:
            continue
        first = buffer.span_address - GUARD_BYTES
        end = buffer.span_address + buffer.span_bytes + GUARD_BYTES
        end += -end % 4
        if ranges and first <= ranges[-1][1]:
            first, earlier_end = ranges.pop()
            end = max(end, earlier_end)
        ranges.append((first, end))
    return ranges
