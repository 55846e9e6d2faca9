"""The worker's host buffers as NumPy arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attndiff.abi import Access, Format
from attndiff.arrays import MODIFIED_INPUT, Arrays, check_output, wrong_type
from attndiff.call import Buffer, Call
from attndiff.errors import UnsupportedError, UsageError


class NumpyArrays(Arrays):
    version = f"numpy {np.__version__}"

    @contextmanager
    def views(self, call: Call) -> Iterator[dict[str, NDArray[Any]]]:
        stored = {name: view_of(buffer) for name, buffer in call.buffers.items()}
        shown = {name: _show(buffer, stored[name]) for name, buffer in call.buffers.items()}
        try:
            yield dict(shown)
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            explained = UsageError(f"{error}; {MODIFIED_INPUT}")
            raise explained.with_traceback(error.__traceback__) from None
        finally:
            for name, buffer in call.buffers.items():
                if buffer.access == Access.INOUT and buffer.format == Format.BF16:
                    with np.errstate(all="ignore"):
                        stored[name][...] = round_to_bf16(shown[name])
        for name, buffer in call.buffers.items():
            # The worker cannot see this copy, and native code pays no heed to its being read-only.
            is_copy = buffer.access == Access.IN and buffer.format == Format.BF16
            if is_copy and (shown[name].view("u4") != widen_bf16(stored[name]).view("u4")).any():
                raise UsageError(f"'{name}' was changed in place; {MODIFIED_INPUT}")

    def store(self, result: object, out: NDArray[Any], source: str, name: str = "out") -> None:
        if not isinstance(result, np.ndarray):
            raise wrong_type(source, result, "numpy.ndarray")
        # ml_dtypes' types are not of NumPy's floating kind.
        is_float = result.dtype.kind == "f" or result.dtype.name.startswith(("bfloat", "float8"))
        check_output(source, name, result, out, is_float)
        # An overflow is stored as infinity, for the harness to judge.
        with np.errstate(all="ignore"):
            out[...] = round_to_bf16(result) if out.dtype == np.uint16 else result

    def tidy(self) -> None:
        """NumPy keeps no large blocks."""

    def device_fault(self) -> None:
        return None


def widen_bf16(bits: NDArray[np.uint16]) -> NDArray[np.float32]:
    wide = bits.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def round_to_bf16(values: NDArray[Any]) -> NDArray[np.uint16]:
    """The bits of the nearest bf16, ties to even. Going through fp32 would round fp64 twice."""
    exact = np.asarray(values, dtype=np.float64)
    # bf16 has 8 significant bits, and its least subnormal is 2**-133.
    last_place = np.maximum(np.frexp(exact)[1] - 8, -133)
    rounded = np.ldexp(np.rint(np.ldexp(exact, -last_place)), last_place)
    bits: NDArray[np.uint16] = (rounded.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return bits


def _dtype_of(stored: Format) -> np.dtype[Any]:
    if stored == Format.BF16:  # NumPy has no bf16, so those buffers are viewed as their bits
        return np.dtype(np.uint16)
    if stored.type_name.startswith("float8"):
        try:
            import_module("ml_dtypes")  # which makes its types known to NumPy by name
        except ModuleNotFoundError:
            needs = f"NumPy needs the ml_dtypes package for {stored.label}"
            raise UnsupportedError(needs) from None
    return np.dtype(stored.type_name)


def view_of(buffer: Buffer) -> NDArray[Any]:
    """The buffer as it is stored, and writeable."""
    strides = [stride * buffer.format.itemsize for stride in buffer.strides]
    dtype = _dtype_of(buffer.format)
    return np.ndarray(buffer.shape, dtype, buffer.host_span(), buffer.lead_bytes, strides)


def values_of(buffer: Buffer) -> NDArray[Any]:
    """A view, or of bf16 a copy in fp32."""
    return widen_bf16(view_of(buffer)) if buffer.format == Format.BF16 else view_of(buffer)


def stored_nearest(values: NDArray[Any], stored: Format) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        return round_to_bf16(values) if stored == Format.BF16 else values.astype(_dtype_of(stored))


def stored_exactly(values: NDArray[Any], stored: Format, what: str) -> NDArray[Any]:
    """`values` in another floating-point format. Our rounding would pass for the library's."""
    result, is_bf16 = stored_nearest(values, stored), stored == Format.BF16
    if not np.array_equal(widen_bf16(result) if is_bf16 else result, values, equal_nan=True):
        raise UnsupportedError(f"{what} must be given in {stored.label}, which would round it")
    return result


def _show(buffer: Buffer, view: NDArray[Any]) -> NDArray[Any]:
    if buffer.format == Format.BF16 and buffer.access != Access.OUT:
        view = widen_bf16(view)
    view.flags.writeable = buffer.access != Access.IN
    return view
