"""How much more host memory this process may take, and the refusal of a case that needs more."""

from __future__ import annotations

import resource
import sys
from pathlib import Path
from typing import Callable

from attndiff.errors import TooLargeError

# Asking how much memory is free costs more than a small case does.
_SMALL_BYTES = 32 << 20


def free_host_bytes() -> int:
    """The lesser of what the machine has available and what the worker's limit leaves."""
    free = _read_size("/proc/meminfo", "MemAvailable", if_absent=sys.maxsize)
    limit, _ = resource.getrlimit(resource.RLIMIT_DATA)
    if limit != resource.RLIM_INFINITY:
        free = min(free, limit - _read_size("/proc/self/status", "VmData", if_absent=0))
    return max(free, 0)


def require_memory(
    size: int, purpose: str, place: str = "host", free_bytes: Callable[[], int] = free_host_bytes
) -> None:
    if size > _SMALL_BYTES and size > (free := free_bytes()):
        raise TooLargeError(
            f"needs about {size / 2**30:.2f} GiB of {place} memory for {purpose}, "
            f"and {free / 2**30:.2f} GiB is free"
        )


def _read_size(path: str, field: str, if_absent: int) -> int:
    try:
        lines = Path(path).read_text(errors="replace").splitlines()
    except OSError:
        return if_absent
    sizes = (int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))
    return next(sizes, if_absent)
