"""Calls a library through the adapter that found the failure, a copy of which is beside this file.

The library's own functions are called in attndiff_adapter/adapters/. The package beside that shows
buffers as arrays, and offers the adapter as a plug-in.
"""

from __future__ import annotations

import ctypes
import sys
from pathlib import Path
from typing import Any

import plugin_abi as abi
from call_plugin import TableKernel

COPY = Path(__file__).resolve().with_name("attndiff_adapter")


class Kernel(TableKernel):
    def __init__(self, path: str, about: dict[str, Any]) -> None:
        sys.path.insert(0, str(COPY))
        from attndiff.plugin import Plugin

        self._plugin = Plugin()
        is_copied = path == about["path"]  # an absolute path stays as it is
        options = {
            **about["options"],
            "attndiff.target": str(COPY / path) if is_copied else path,
            "attndiff.device": "gpu" if about["on_gpu"] else "cpu",
            "attndiff.gpu_memory": "none",  # so the adapter takes host buffers, and uploads them
        }
        super().__init__(abi.Plugin.from_address(ctypes.addressof(self._plugin.table)), options)
