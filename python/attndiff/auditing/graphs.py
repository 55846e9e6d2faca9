"""Counts the attention calls that CUDA and HIP graphs capture and replay."""

from __future__ import annotations

import functools
import weakref
from collections import Counter
from typing import Any, Callable

import torch

from attndiff.auditing.listeners import LISTENERS, Layer, Source

_being_captured: Counter[Source] = Counter()
# Those of PyTorch whose capture has begun, on any thread. To ask the device takes far longer.
begun: set[int] = set()
_calls_in: weakref.WeakKeyDictionary[Any, Counter[Source]] = weakref.WeakKeyDictionary()


def is_capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()  # type: ignore[no-untyped-call]


def note_captured(source: Source) -> None:
    _being_captured[source] += 1


def graph_hooks() -> dict[str, Callable[..., Any]]:
    """For the methods of torch.cuda.CUDAGraph."""
    kind = torch.cuda.CUDAGraph
    capture_begin, capture_end, replay = kind.capture_begin, kind.capture_end, kind.replay

    @functools.wraps(capture_begin)
    def begin_hook(graph: Any, *arguments: Any, **keywords: Any) -> Any:
        begun.add(id(graph))
        return capture_begin(graph, *arguments, **keywords)

    @functools.wraps(capture_end)
    def end_hook(graph: Any) -> Any:
        begun.discard(id(graph))
        _calls_in[graph] = _being_captured.copy()
        _being_captured.clear()
        result = capture_end(graph)
        _tell_of(graph, "a graph captured it, which runs nothing")
        return result

    @functools.wraps(replay)
    def replay_hook(graph: Any) -> Any:
        _tell_of(graph, "a graph replayed it, which calls no hook; run the program eagerly")
        return replay(graph)

    return {"capture_begin": begin_hook, "capture_end": end_hook, "replay": replay_hook}


def _tell_of(graph: Any, reason: str) -> None:
    for source, count in _calls_in.get(graph, Counter()).items():
        for listener in LISTENERS:
            listener.on_unseen(source, Layer(), reason, count)
