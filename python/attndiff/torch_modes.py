"""The `stream` and `graph` modes, for anything that works on PyTorch's current stream.

An adapter opts in by listing MODE_NAMES. In a graph, its `run` is called once to warm up and once
to be captured, both with other values than the case's. So it must not keep what it derived from a
tensor in an earlier call, nor read a tensor on the host.
"""

from __future__ import annotations

from typing import Callable

import torch

from attndiff.abi import Access
from attndiff.call import Call

MODE_NAMES = ("own_stream", "graph")

Spans = dict[str, torch.Tensor]

# Some milliseconds: long enough for work on a wrong stream to start before its inputs arrive.
_DELAY_CYCLES = 20_000_000


def is_graph(call: Call) -> bool:
    return "graph" in call.integers


def on_workers_stream(run: Callable[[Call], None]) -> Callable[[Call], None]:
    """Where buffers are shared, the worker delays, captures and replays its own stream."""

    def run_there(call: Call) -> None:
        with torch.cuda.stream(torch.cuda.ExternalStream(call.stream)):  # type: ignore[no-untyped-call]
            run(call)

    return run_there


class StagedMode:
    """Where buffers are staged, does the worker's part on copies that stay in place for the case.

    The worker's first call holds other values, and each later one those to be judged.
    """

    def __init__(self, run: Callable[[Call, Spans], None], stream: torch.cuda.Stream) -> None:
        self._run = run
        self._stream = stream
        self._spans: Spans = {}
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, call: Call, uploaded: Spans) -> Spans:
        """Returns the copies, with the work on them started."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            if not self._spans:
                self._warm_up(call, uploaded)
                return self._spans
            self._deliver(call, uploaded, Access.OUT)
            if self._graph is None:
                torch.cuda._sleep(_DELAY_CYCLES)  # type: ignore[no-untyped-call]
            self._deliver(call, uploaded, Access.IN)
            if self._graph is None:
                self._run(call, self._spans)
            else:
                self._graph.replay()
        return self._spans

    def _warm_up(self, call: Call, spans: Spans) -> None:
        self._spans = spans
        self._run(call, spans)
        if is_graph(call):
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._run(call, spans)

    def _deliver(self, call: Call, uploaded: Spans, access: Access) -> None:
        for name, buffer in call.buffers.items():
            if buffer.access & access:
                self._spans[name].copy_(uploaded[name])
