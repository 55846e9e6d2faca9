"""How much more host memory this process may take."""

from __future__ import annotations

import resource
import sys
from pathlib import Path


def free_host_bytes() -> int:
    """The lesser of what the machine has available and what the worker's limit leaves."""
    free = _read_size("/proc/meminfo", "MemAvailable", if_absent=sys.maxsize)
    limit, _ = resource.getrlimit(resource.RLIMIT_DATA)
    if limit != resource.RLIM_INFINITY:
        free = min(free, limit - _read_size("/proc/self/status", "VmData", if_absent=0))
    return max(free, 0)


def _read_size(path: str, field: str, if_absent: int) -> int:
    try:
        lines = Path(path).read_text(errors="replace").splitlines()
    except OSError:
        return if_absent
    sizes = (int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))
    return next(sizes, if_absent)
