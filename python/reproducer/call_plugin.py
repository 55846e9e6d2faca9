"""Calls a shared library that exports attndiff_plugin_entry()."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_int64, c_void_p, sizeof
from typing import Any

import plugin_abi as abi
from recorded_call import Buffer, Call, CannotRunError, FaultError


class Gpu:
    """HIP's and the CUDA driver's functions for memory differ only in name."""

    def __init__(self, memory: int, plugin: ctypes.CDLL) -> None:
        if memory == abi.Memory.HIP:
            self._library = plugin  # its own HIP runtime is found through it
            self._names = "hipMalloc hipMemcpyHtoD hipMemcpyDtoH hipFree hipDeviceSynchronize"
            return
        self._library = cuda = ctypes.CDLL("libcuda.so.1")
        self._names = "cuMemAlloc_v2 cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 cuMemFree_v2 cuCtxSynchronize"
        context = c_void_p()
        if cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(byref(context), 0):
            raise CannotRunError("the kernel needs a CUDA GPU")
        cuda.cuCtxSetCurrent(context)

    def _call(self, index: int, *arguments: int) -> None:
        name = self._names.split()[index]
        if status := getattr(self._library, name)(*map(c_void_p, arguments)):
            raise RuntimeError(f"{name} returned {status}")

    def allocate(self, buffer: Buffer) -> int:
        address = c_int64()
        self._call(0, ctypes.addressof(address), buffer.whole.size)
        return address.value

    def upload(self, buffer: Buffer, address: int) -> None:
        filled = buffer.whole[buffer.first_filled :]
        self._call(1, address + buffer.first_filled, filled.ctypes.data, filled.size)

    def take_back(self, buffer: Buffer, address: int) -> None:
        try:
            self._call(4)
        except RuntimeError as error:
            raise FaultError(f"the device faulted: {error}") from None
        filled = buffer.whole[buffer.first_filled :]
        self._call(2, filled.ctypes.data, address + buffer.first_filled, filled.size)

    def free(self, address: int) -> None:
        self._call(3, address)


def message_of(status: int, reply: abi.Reply) -> str:
    text = str(reply.message.decode(errors="replace"))
    if status in (abi.Status.UNSUPPORTED, abi.Status.OUT_OF_MEMORY):
        raise CannotRunError(text)
    return text


class TableKernel:
    def __init__(self, table: abi.Plugin, options: dict[str, str], library: Any = None) -> None:
        self._table = table
        pairs = [abi.Option(*map(os.fsencode, pair)) for pair in options.items()]
        self._options = (abi.Option * len(pairs))(*pairs)
        description, reply = abi.Description(sizeof(abi.Description)), abi.Reply(sizeof(abi.Reply))
        if self._table.describe(self._options, len(pairs), byref(description), byref(reply)):
            raise CannotRunError(reply.message.decode(errors="replace"))
        self._self = description.self
        on_host = description.memory == abi.Memory.HOST
        self._gpu = None if on_host else Gpu(description.memory, library)

    def run(self, call: Call) -> str | None:
        """The kernel's message, if it did not take the call."""
        scalars = (abi.Scalar * len(call.scalars))()
        for scalar, (name, value) in zip(scalars, call.scalars.items()):
            scalar.name, scalar.real = name.encode(), value
            if isinstance(value, float):
                scalar.type = abi.ScalarType.REAL
            else:
                scalar.type, scalar.integer = abi.ScalarType.INTEGER, value
        tensors = (abi.Tensor * len(call.tensors))()
        for i, (name, t) in enumerate(call.tensors.items()):
            dimensions = (len(t.shape), tuple(t.shape), tuple(t.strides))
            tensors[i] = abi.Tensor(name.encode(), None, t.format, t.access, *dimensions)
        lists = (scalars, len(scalars), tensors, len(tensors))
        raw = abi.Call(sizeof(abi.Call), call.operator.encode(), *lists)

        table, plan, reply = self._table, c_void_p(), abi.Reply(sizeof(abi.Reply))
        status = table.supports(self._self, byref(raw), byref(reply)) if table.supports else 0
        if table.prepare and not status:
            status = table.prepare(self._self, byref(raw), byref(plan), byref(reply))
        if status:
            return message_of(status, reply)
        workspace = Buffer({"name": "", "bytes": reply.workspace_bytes, "idle_bytes": 0}, {})
        starts = {
            buffer: self._gpu.allocate(buffer) if self._gpu else buffer.whole.ctypes.data
            for buffer in (*call.buffers, workspace)
        }
        for raw_tensor, tensor in zip(tensors, call.tensors.values()):
            raw_tensor.data = starts[tensor.buffer] + abi.GUARD_BYTES + tensor.byte_offset
        if reply.workspace_bytes > 0:
            raw.workspace = starts[workspace] + abi.GUARD_BYTES
            raw.workspace_bytes = reply.workspace_bytes
        on_gpu = [(self._gpu, *place) for place in starts.items() if self._gpu]
        for _round in call.rounds():
            workspace.fill("")
            for gpu, buffer, address in on_gpu:
                gpu.upload(buffer, address)
            status = table.enqueue(self._self, plan, byref(raw), byref(reply))
            for gpu, buffer, address in on_gpu:
                gpu.take_back(buffer, address)
            if status:
                break
        for gpu, _, address in on_gpu:
            gpu.free(address)
        if table.release:
            table.release(self._self, plan)
        if not workspace.guards_intact():
            raise FaultError("it wrote outside the workspace")
        return message_of(status, reply) if status else None


class Kernel(TableKernel):
    def __init__(self, path: str, about: dict[str, Any]) -> None:
        library = ctypes.CDLL(os.path.abspath(path))
        library.attndiff_plugin_entry.restype = ctypes.POINTER(abi.Plugin)
        table = library.attndiff_plugin_entry(abi.ABI_VERSION).contents
        super().__init__(table, about["options"], library)
