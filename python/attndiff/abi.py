"""A ctypes mirror of include/attndiff/plugin.h, which documents every field.

A reproducer holds a copy of this file, so it imports only the standard library.
"""

from collections.abc import Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_int32,
    c_int64,
    c_uint32,
    c_uint64,
    c_void_p,
)
from enum import IntEnum, IntFlag

ABI_VERSION = 1
MAX_RANK = 6
GUARD_BYTES = 4096


class Status(IntEnum):
    OK = 0
    UNSUPPORTED = 1
    REFUSED = 2
    ERROR = 3
    OUT_OF_MEMORY = 4
    BAD_RETURN = 5


class Format(IntEnum):
    FP32 = 1
    FP16 = 2
    BF16 = 3
    INT32 = 4
    BOOL = 5
    INT8 = 6
    FP8_E4M3 = 7
    FP8_E5M2 = 8
    FP8_E4M3_FNUZ = 9
    FP8_E5M2_FNUZ = 10
    Q8_0 = 11
    Q4_0 = 12
    BYTES = 13
    MXFP4 = 14
    NVFP4 = 15

    @property
    def itemsize(self) -> int:
        """1 for ggml's blocks and pairs of 4-bit codes, which Python sees as bytes."""
        if self in (Format.FP32, Format.INT32):
            return 4
        return 2 if self in (Format.FP16, Format.BF16) else 1

    @property
    def label(self) -> str:
        """As the axes spell it."""
        return self.name.lower() if self in BLOCK_BYTES else self.name.lower().replace("_", "-")

    @property
    def type_name(self) -> str:
        """As PyTorch spells it, and NumPy with ml_dtypes. Blocks and records are bytes."""
        return _TYPE_NAMES.get(self, "uint8")


_TYPE_NAMES = {
    Format.FP32: "float32",
    Format.FP16: "float16",
    Format.BF16: "bfloat16",
    Format.INT32: "int32",
    Format.BOOL: "bool",
    Format.INT8: "int8",
    Format.FP8_E4M3: "float8_e4m3fn",
    Format.FP8_E5M2: "float8_e5m2",
    Format.FP8_E4M3_FNUZ: "float8_e4m3fnuz",
    Format.FP8_E5M2_FNUZ: "float8_e5m2fnuz",
}
BLOCK_CHANNELS = 32
BLOCK_BYTES = {Format.Q8_0: 34, Format.Q4_0: 18}


class Access(IntEnum):
    IN = 1
    OUT = 2
    INOUT = 3


class ScalarType(IntEnum):
    INTEGER = 1
    REAL = 2


class Memory(IntEnum):
    HOST = 1
    HIP = 2
    CUDA = 3


class Copies(IntFlag):
    INPUTS = 1
    OUTPUTS = 2
    BACK = 4


class Tensor(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("data", c_void_p),
        ("format", c_int32),
        ("access", c_int32),
        ("rank", c_int64),
        ("shape", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
    )


class Scalar(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int64),
        ("integer", c_int64),
        ("real", c_double),
    )


class Call(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("op", c_char_p),
        ("scalars", POINTER(Scalar)),
        ("scalar_count", c_int64),
        ("tensors", POINTER(Tensor)),
        ("tensor_count", c_int64),
        ("workspace", c_void_p),
        ("workspace_bytes", c_uint64),
        ("stream", c_void_p),
    )


class Reply(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("workspace_bytes", c_uint64),
        ("splits", c_int64),
        ("path", c_char * 128),
        ("message", c_char * 2048),
        ("copies", c_int64),
    )


class Option(Structure):
    _fields_ = (("name", c_char_p), ("value", c_char_p))


class Description(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("version", c_char_p),
        ("memory", c_int64),
        ("operators", POINTER(c_char_p)),
        ("names", POINTER(c_char_p)),
        ("gpu", c_char_p),
        ("self", c_void_p),
    )


Describe = CFUNCTYPE(c_int32, POINTER(Option), c_int64, POINTER(Description), POINTER(Reply))
Supports = CFUNCTYPE(c_int32, c_void_p, POINTER(Call), POINTER(Reply))
Prepare = CFUNCTYPE(c_int32, c_void_p, POINTER(Call), POINTER(c_void_p), POINTER(Reply))
Enqueue = CFUNCTYPE(c_int32, c_void_p, c_void_p, POINTER(Call), POINTER(Reply))
Release = CFUNCTYPE(None, c_void_p, c_void_p)


class Plugin(Structure):
    _fields_ = (
        ("abi_version", c_uint32),
        ("size", c_uint32),
        ("describe", Describe),
        ("supports", Supports),
        ("prepare", Prepare),
        ("enqueue", Enqueue),
        ("release", Release),
    )


def array_layout(
    stored: Format, shape: Sequence[int], strides: Sequence[int]
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """A tensor's shape and strides. No array library has a type for blocks, so they are bytes."""
    if stored in (Format.MXFP4, Format.NVFP4):
        return (*shape[:-1], shape[-1] // 2), (*strides[:-1], 1)
    if (block_bytes := BLOCK_BYTES.get(stored)) is None:
        return tuple(shape), tuple(strides)
    row_bytes = shape[-1] // BLOCK_CHANNELS * block_bytes
    return (*shape[:-1], row_bytes), (*(stride * block_bytes for stride in strides[:-1]), 1)


def fit(text: str, capacity: int) -> bytes:
    """UTF-8 for a char array of that size, with room for the NUL, cut between characters."""
    encoded = text.replace("\0", "\\0").encode(errors="backslashreplace")
    return encoded[: capacity - 1].decode(errors="ignore").encode()
