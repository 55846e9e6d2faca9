"""Which of a GPU's calls may wait for the last layer of their step before they are read.

A model in Python is bound by the host's time. Between two attention calls it pushes our code out of
the processor's caches, so reading and copying a whole step at once takes less time. But a
call's tensors must not change while it waits, as a cache does in the next step.
"""

from __future__ import annotations

from attndiff.auditing.listeners import Layer, Source
from attndiff.conventions.arguments import Values

# An engine's call has these, and buffers that serve each layer in turn.
_OF_ENGINES = {"kv_lens", "cu_seqlens_q", "token_wise"}

_Caller = tuple[Source, Layer]


class Deferral:
    """Learns from the steps so far."""

    def __init__(self) -> None:
        self._last: _Caller | None = None
        self._step = -1
        self._may_wait: dict[_Caller | None, bool] = {}
        self._caller_of_keys: dict[int, _Caller] = {}
        self._is_given_up = False

    def allows(self, source: Source, layer: Layer) -> bool:
        return self._may_wait.get((source, layer), False) and not self._is_given_up

    def note(self, source: Source, layer: Layer, step: int, values: Values) -> None:
        """To be told of each call in turn."""
        if step == self._step:
            self._may_wait.setdefault(self._last, True)
        else:
            self._may_wait[self._last] = False
            self._caller_of_keys.clear()
        caller = source, layer
        self._last, self._step = caller, step
        if layer.number is None or not _OF_ENGINES.isdisjoint(values):
            self._may_wait[caller] = False
        elif values["k"].is_inference():
            # Such tensors count no writes, so layers that share a buffer must be told by that.
            if earlier := self._caller_of_keys.get(address := values["k"].data_ptr()):
                self._may_wait[earlier] = False
            self._caller_of_keys[address] = caller

    def give_up(self) -> None:
        self._is_given_up = True
