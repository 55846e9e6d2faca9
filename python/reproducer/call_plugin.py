"""Calls a shared library that exports attndiff_plugin_entry(). The structs mirror its plugin.h."""

from __future__ import annotations

import ctypes
import os
from ctypes import CFUNCTYPE, byref, c_char, c_char_p, c_double, c_int32, c_int64, c_void_p, sizeof
from typing import Any

from recorded_call import GUARD_BYTES, Buffer, Call, CannotRunError, FaultError


def struct(*groups: tuple[str, Any]) -> Any:
    fields = [(name, kind) for names, kind in groups for name in names.split()]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


Table = struct(
    ("abi_version size", c_int32),
    ("describe", CFUNCTYPE(c_int32, c_void_p, c_int64, c_void_p, c_void_p)),
    ("supports", CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)),
    ("prepare enqueue", CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p, c_void_p)),
    ("release", CFUNCTYPE(None, c_void_p, c_void_p)),
)
Option = struct(("name value", c_char_p))
Description = struct(("size name version memory operators names gpu self", c_int64))
Reply = struct(
    ("size workspace splits", c_int64),
    ("path", c_char * 128),
    ("text", c_char * 2048),
    ("copies", c_int64),
)
Scalar = struct(("name", c_char_p), ("type integer", c_int64), ("real", c_double))
RawTensor = struct(
    ("name", c_char_p),
    ("data", c_void_p),
    ("format access", c_int32),
    ("rank", c_int64),
    ("shape strides", c_int64 * 6),
)
RawCall = struct(
    ("size", c_int64),
    ("op", c_char_p),
    ("scalars scalar_count tensors tensor_count workspace workspace_bytes stream", c_int64),
)
HOST, HIP = 1, 2
UNSUPPORTED, OUT_OF_MEMORY = 1, 4


class Gpu:
    """HIP's and the CUDA driver's functions for memory differ only in name."""

    def __init__(self, memory: int, plugin: ctypes.CDLL) -> None:
        if memory == HIP:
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


def message_of(status: int, reply: Any) -> str:
    text = str(reply.text.decode(errors="replace"))
    if status in (UNSUPPORTED, OUT_OF_MEMORY):
        raise CannotRunError(text)
    return text


class TableKernel:
    def __init__(self, table: Any, options: dict[str, str], library: Any = None) -> None:
        self._table = table
        pairs = [(os.fsencode(name), os.fsencode(value)) for name, value in options.items()]
        self._options = (Option * len(pairs))(*pairs)
        description, reply = Description(sizeof(Description)), Reply(sizeof(Reply))
        if self._table.describe(self._options, len(pairs), byref(description), byref(reply)):
            raise CannotRunError(reply.text.decode(errors="replace"))
        self._self = description.self
        self._gpu = None if description.memory == HOST else Gpu(description.memory, library)

    def run(self, call: Call) -> str | None:
        """The kernel's message, if it did not take the call."""
        scalars = (Scalar * len(call.scalars))()
        for scalar, (name, value) in zip(scalars, call.scalars.items()):
            scalar.name, scalar.real = name.encode(), value
            scalar.type, scalar.integer = (2, 0) if isinstance(value, float) else (1, value)
        tensors = (RawTensor * len(call.tensors))()
        for i, (name, t) in enumerate(call.tensors.items()):
            dimensions = (len(t.shape), tuple(t.shape), tuple(t.strides))
            tensors[i] = (name.encode(), None, t.format, t.access, *dimensions)
        lists = (ctypes.addressof(scalars), len(scalars), ctypes.addressof(tensors), len(tensors))
        raw = RawCall(sizeof(RawCall), call.operator.encode(), *lists)

        table, plan, reply = self._table, c_void_p(), Reply(sizeof(Reply))
        status = table.supports(self._self, byref(raw), byref(reply)) if table.supports else 0
        if table.prepare and not status:
            status = table.prepare(self._self, byref(raw), byref(plan), byref(reply))
        if status:
            return message_of(status, reply)
        workspace = Buffer({"name": "", "bytes": reply.workspace, "idle_bytes": 0}, {})
        starts = {
            buffer: self._gpu.allocate(buffer) if self._gpu else buffer.whole.ctypes.data
            for buffer in (*call.buffers, workspace)
        }
        for raw_tensor, tensor in zip(tensors, call.tensors.values()):
            raw_tensor.data = starts[tensor.buffer] + GUARD_BYTES + tensor.byte_offset
        if reply.workspace > 0:
            raw.workspace, raw.workspace_bytes = starts[workspace] + GUARD_BYTES, reply.workspace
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
        library.attndiff_plugin_entry.restype = ctypes.POINTER(Table)
        super().__init__(library.attndiff_plugin_entry(1).contents, about["options"], library)
