"""A ggml graph over strided buffers, for one back end."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from ggml_library import Backend, ContextParameters
from numpy.typing import NDArray

from attndiff.abi import BLOCK_BYTES, BLOCK_CHANNELS, Format
from attndiff.call import Buffer, host_bytes
from attndiff.errors import TooLargeError, UnsupportedError

TYPES = {Format.FP32: 0, Format.FP16: 1, Format.Q4_0: 2, Format.Q8_0: 8, Format.BF16: 30}
_MOST_TENSORS = 64
_VIEWS = (b"VIEW", b"PERMUTE", b"TRANSPOSE")
_ALLOCATION_FAILED = -2


class Graph:
    def __init__(self, backend: Backend, cleanup: ExitStack) -> None:
        self._backend, self._cleanup = backend, cleanup
        self.ggml = ggml = backend.ggml
        size = _MOST_TENSORS * ggml.tensor_overhead() + ggml.graph_overhead()
        self.context = ggml.init(ContextParameters(size, None, True))
        cleanup.callback(ggml.free, self.context)
        self._inputs: list[tuple[int, Buffer]] = []

    def input(self, buffer: Buffer) -> int:
        """A view with the buffer's strides, of a flat tensor that covers its gaps too."""
        itemsize = buffer.format.itemsize
        unit = BLOCK_BYTES.get(buffer.format, itemsize)
        channels = BLOCK_CHANNELS if buffer.format in BLOCK_BYTES else 1
        # ggml broadcasts a dimension of 1, and lists the fastest dimension first.
        sizes = [size if stride else 1 for size, stride in zip(buffer.shape, buffer.strides)]
        sizes = [*reversed(sizes), 1, 1, 1][:4]
        strides = [*(stride * itemsize for stride in reversed(buffer.strides)), 0, 0, 0][:4]
        for i in range(1, 4):
            strides[i] = strides[i] or strides[i - 1] * sizes[i - 1]
        sizes[0] = sizes[0] * itemsize // unit * channels
        count = math.ceil(_bytes_of(buffer) / unit) * channels
        flat = self.ggml.new_tensor_1d(self.context, TYPES[buffer.format], count)
        self._inputs.append((flat, buffer))
        return int(self.ggml.view_4d(self.context, flat, *sizes, *strides[1:], 0))

    def check(self, result: int) -> int:
        """The graph that gives `result`. Asks of each node what llama.cpp's scheduler asks."""
        ggml, backend = self.ggml, self._backend
        graph = ggml.new_graph(self.context)
        ggml.build_forward_expand(graph, result)
        for index in range(ggml.graph_n_nodes(graph)):
            node = ggml.graph_node(graph, index)
            operator = ggml.op_desc(node)
            if operator in _VIEWS or ggml.backend_supports_op(backend.handle, node):
                continue
            outcome = "" if backend.name == "CPU" else ", so llama.cpp would hand it to the CPU"
            raise UnsupportedError(f"{backend.name} declines this {operator.decode()}{outcome}")
        return int(graph)

    def compute(self, result: int, into: NDArray[Any], stages: bool) -> None:
        ggml, backend = self.ggml, self._backend
        graph = self.check(result)
        if not stages:
            for flat, buffer in self._inputs:
                size = buffer.lead_bytes + ggml.nbytes(flat)
                shared = ggml.backend_cpu_buffer_from_ptr(buffer.span_address, size)
                self._cleanup.callback(ggml.backend_buffer_free, shared)
                ggml.backend_tensor_alloc(shared, flat, buffer.address)
        memory = ggml.backend_alloc_ctx_tensors(self.context, backend.handle)
        if not memory:
            raise TooLargeError(f"{backend.name} could not allocate the graph's tensors")
        self._cleanup.callback(ggml.backend_buffer_free, memory)
        ggml.backend_buffer_clear(memory, 0xFF)  # NaN, so that what stays unwritten shows
        if stages:
            for flat, buffer in self._inputs:
                ggml.backend_tensor_set(flat, buffer.address, 0, _bytes_of(buffer))
        status = ggml.backend_graph_compute(backend.handle, graph)
        if status == _ALLOCATION_FAILED:
            raise TooLargeError(f"{backend.name} could not allocate its workspace")
        if status != 0:
            raise RuntimeError(f"ggml_backend_graph_compute() returned {status}")
        ggml.backend_tensor_get(result, into.ctypes.data, 0, into.nbytes)
        if stages:
            self._copy_back_changed_inputs()

    def _copy_back_changed_inputs(self) -> None:
        changed = []  # all are compared first, since V may be part of K
        for flat, buffer in self._inputs:
            host = np.frombuffer(host_bytes(buffer.address, _bytes_of(buffer)), np.uint8)
            copy = np.empty_like(host)
            self.ggml.backend_tensor_get(flat, copy.ctypes.data, 0, copy.nbytes)
            if not np.array_equal(copy, host):
                changed.append((host, copy))
        for host, copy in changed:
            host[:] = copy


@contextmanager
def new_graph(backend: Backend) -> Iterator[Graph]:
    with ExitStack() as cleanup:
        yield Graph(backend, cleanup)


def _bytes_of(buffer: Buffer) -> int:
    return buffer.span_bytes - buffer.lead_bytes
