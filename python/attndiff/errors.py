"""Turns exceptions into the statuses and messages of the plug-in interface."""

from __future__ import annotations

import errno
import sys
import traceback
from pathlib import Path

from attndiff.abi import Status

# Only PyTorch's GPU allocator has an exception type of its own. The others raise RuntimeError.
_OUT_OF_MEMORY_TEXTS = (
    "DefaultCPUAllocator",
    "std::bad_alloc",
    "CUDA error: out of memory",
    "HIP error: out of memory",
    "_STATUS_ALLOC_FAILED",
    "_ALLOCATION_FAILED",
)


class UsageError(Exception):
    """The file, function or config breaks the bridge's contract. The message stands alone."""


class OptionError(UsageError):
    """A config gives an adapter a bad option. No line of the adapter is to blame."""


class UnsupportedError(NotImplementedError):
    """The implementation does not take this case or this machine. The message stands alone."""


class TooLargeError(MemoryError):
    """The case would not fit in the memory at hand. The message stands alone."""


def not_installed(library: str) -> str:
    return f"{library} is not installed for {sys.executable}; name another with --python"


def status_of(error: BaseException) -> Status:
    if isinstance(error, NotImplementedError) or _missing_library(error):
        return Status.UNSUPPORTED
    if isinstance(error, UsageError):
        return Status.BAD_RETURN
    return Status.OUT_OF_MEMORY if _is_out_of_memory(error) else Status.ERROR


def message_of(error: BaseException, user_file: Path | None) -> str:
    """`FILE:LINE: cause`, at the deepest line in the user's file or one beside it."""
    if isinstance(error, (OptionError, UnsupportedError, TooLargeError)):
        return str(error)
    if library := _missing_library(error):
        return not_installed(library)
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"

    cause = _text(error)
    if not isinstance(error, UsageError):
        cause = f"{type(error).__name__}: {cause}" if cause else type(error).__name__
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if user_file and Path(frame.f_code.co_filename).parent == user_file.parent:
            return f"{frame.f_code.co_filename}:{line}: {cause}"
    return cause


def _missing_library(error: BaseException) -> str | None:
    if isinstance(error, ModuleNotFoundError):
        return {"torch": "PyTorch", "numpy": "NumPy"}.get(error.name or "")
    return None


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, RuntimeError) and any(t in _text(error) for t in _OUT_OF_MEMORY_TEXTS)


def _text(error: BaseException) -> str:
    try:
        return str(error).strip()
    except Exception:
        return "(its __str__ failed)"
