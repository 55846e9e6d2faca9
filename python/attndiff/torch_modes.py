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
from attndiff.errors import UnsupportedError
from attndiff.torch_staging import Staged

MODE_NAMES = ("own_stream", "graph")

# Some milliseconds: long enough for work on a wrong stream to start before its inputs arrive.
_DELAY_PASSES = 128
_DELAY_FLOATS = 1 << 25


def is_graph(call: Call) -> bool:
    return "graph" in call.integers


def decline_dropout_in_graph(call: Call) -> None:
    if is_graph(call) and "dropout" in call.reals:
        raise UnsupportedError("PyTorch's generator cannot be seeded inside a graph")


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

    def __init__(self, run: Callable[[Call, Staged], None], stream: torch.cuda.Stream) -> None:
        self._run = run
        self._stream = stream
        self._resident: Staged | None = None
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, call: Call, fresh: Staged) -> Staged:
        """Returns the copies, with the work on them started."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            if self._resident is None:
                self._resident = fresh
                self._warm_up(call, fresh)
                return fresh
            _deliver(call, fresh, self._resident, Access.OUT)
            if self._graph is None:
                _delay()
            _deliver(call, fresh, self._resident, Access.IN)
            if self._graph is None:
                self._run(call, self._resident)
            else:
                self._graph.replay()
        return self._resident

    def _warm_up(self, call: Call, staged: Staged) -> None:
        self._run(call, staged)
        if is_graph(call):
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._run(call, staged)


def _deliver(call: Call, source: Staged, target: Staged, access: Access) -> None:
    for buffer in call.buffers.values():
        if buffer.access & access and buffer.span_bytes > 0:
            target.span(buffer).copy_(source.span(buffer))


def _delay() -> None:
    """Real work, since a wait on gfx11's usual clock, which has 20 bits, would never end."""
    scratch = torch.empty(_DELAY_FLOATS, dtype=torch.float32, device="cuda")
    for _ in range(_DELAY_PASSES):
        scratch.neg_()
