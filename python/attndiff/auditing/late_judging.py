"""Judges a GPU's calls without making the program wait for the GPU or for the oracle.

A part of each call is copied to pinned memory on the call's own stream, and then a flag. The
library's threads watch the flags, so nothing here asks the GPU anything, which would spoil a graph
that another thread is capturing. The whole call stays on the GPU until its part has been judged.
"""

from __future__ import annotations

import ctypes
import time
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from attndiff.auditing.host_copies import HostCopies, start_copies
from attndiff.auditing.parts import is_paged, sample_of
from attndiff.auditing.request import ALL_ROWS
from attndiff.conventions.arguments import Values
from attndiff.judge_library import Judgement, Outcome, Part, packed_scalar

if TYPE_CHECKING:
    from attndiff.auditing.auditor import Auditor, SeenCall

_MOST_PENDING = 512
_MOST_HELD_BYTES = 1 << 30
_NAP_SECONDS = 1e-4
_NAPS_BEFORE_ASKING = 10_000


class _Held(NamedTuple):
    call: SeenCall
    whole: Values
    size: int  # in bytes


class _Batch(NamedTuple):
    """Calls that were copied together."""

    calls: list[_Held]
    copies: HostCopies
    judgements: list[Judgement]
    size: int  # with that of the copies


class LateJudging:
    def __init__(self, auditor: Auditor) -> None:
        self._auditor = auditor
        self._uncopied: list[_Held] = []
        self._device: torch.device | None = None  # of all those
        self._pending: deque[_Batch] = deque()
        self._pending_bytes = self._pending_calls = self._batches = 0
        # Ordinary tensors can be written in inference mode too, but not the other way round.
        with torch.inference_mode(False):
            pinned = torch.cuda.is_available()
            flags = torch.zeros(_MOST_PENDING, dtype=torch.int32, device="cpu", pin_memory=pinned)
            self._flags = torch.split(flags, 1)
        self._ones: dict[torch.device, Tensor] = {}

    def submit(self, call: SeenCall, values: Values, device: torch.device) -> None:
        """`copy` must follow before the program goes on."""
        if device != self._device:
            self.copy()
            self._device = device
        size = 2 * values["q"].nbytes + (0 if is_paged(values) else 2 * values["k"].nbytes)
        self._uncopied.append(_Held(call, _lasting(values), size))

    def drain(self) -> None:
        self.copy()
        while self._pending:
            self._retire()

    def copy(self) -> None:
        calls, self._uncopied = self._uncopied, []
        if not calls:
            return
        pending = self._pending
        while pending and (
            all(judgement.outcome for judgement in pending[0].judgements)
            or self._pending_calls + len(calls) > _MOST_PENDING
            or (self._pending_bytes > _MOST_HELD_BYTES and len(pending) > 1)
        ):
            self._retire()
        try:
            copies = start_copies([_sample_of(held) for held in calls])
        except (TypeError, RuntimeError) as error:
            for held in calls:
                self._auditor.count_unreadable(held.call.source, held.call.place, error)
            return
        size = sum(held.size for held in calls) + sum(x.nbytes for x in copies.memory)
        # Kept at once, as the library uses its memory even if Ctrl-C cuts this short.
        batch = self._last_batch = _Batch(calls, copies, [Judgement() for _ in calls], size)
        flag = self._flags[self._batches % _MOST_PENDING]
        address = flag.data_ptr()
        ctypes.c_int32.from_address(address).value = 0
        flag.copy_(self._one_on(calls[0].whole["q"].device), non_blocking=True)
        self._batches += 1
        for held, parts, judgement in zip(calls, copies.calls, batch.judgements):
            held.call.judge.judge_later(parts, address, judgement)
        pending.append(batch)
        self._pending_bytes += size
        self._pending_calls += len(calls)

    def _one_on(self, device: torch.device) -> Tensor:
        if device not in self._ones:
            self._ones[device] = torch.ones(1, dtype=torch.int32, device=device)
            _wait_for(device)  # another stream may read it next
        return self._ones[device]

    def _retire(self) -> None:
        calls, copies, judgements, size = self._pending[0]
        naps = 0
        while not all(judgement.outcome for judgement in judgements):
            time.sleep(_NAP_SECONDS)
            naps += 1
            if naps % _NAPS_BEFORE_ASKING == 0:
                _wait_for(calls[0].whole["q"].device)  # which raises if the GPU has failed
        self._pending.popleft()
        self._pending_bytes -= size
        self._pending_calls -= len(calls)
        for held, judgement in zip(calls, judgements):
            self._auditor.count(held.call, judgement)
        for held, parts, judgement in zip(calls, copies.calls, judgements):
            if judgement.outcome == Outcome.WRONG and not self._auditor.has_stored:
                self._store(held, parts, judgement)

    def _store(self, bad: _Held, parts: list[Part], judgement: Judgement) -> None:
        """The whole call if its parts still give the same verdict, and otherwise the worst part."""
        judge = bad.call.judge
        try:
            again = start_copies([_sample_of(bad)])
            _wait_for(bad.whole["q"].device)
            if judge.judge_parts(again.calls[0]).text == judgement.text:
                self._auditor.judge_now(bad.call, bad.whole, ALL_ROWS)
        finally:
            if not self._auditor.has_stored:
                store = packed_scalar("store", 1)
                judge.judge_parts([Part([*scalars, store], tensors) for scalars, tensors in parts])
                self._auditor.has_stored = True


def _wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def _sample_of(held: _Held) -> list[Values]:
    """The turn rises by one from step to step. Without layers, it must have no short period."""
    place = held.call.place
    turn = place["layer"] + place["step"] if "layer" in place else place["call"] * 0x9E3779B1 >> 16
    return sample_of({**held.whole, **place}, turn)


def _lasting(values: Values) -> Values:
    """An engine writes its next lengths and queries over these. Its cache mostly only grows."""
    if "kv_lens" not in values and "cu_seqlens_q" not in values:
        return values
    kept = ("k", "v", "k_scale", "v_scale") if "kv_lens" in values else ()
    return {
        name: x.clone() if isinstance(x, Tensor) and name not in kept else x
        for name, x in values.items()
    }
