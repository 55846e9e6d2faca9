"""Finds a build of ggml, and opens one of its back ends through the public C functions."""

from __future__ import annotations

import ctypes
import os
import shutil
from ctypes import c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from attndiff.adapter import default_device, require_device
from attndiff.errors import OptionError, UnsupportedError


class ContextParameters(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


_C_TYPES = {
    "p": c_void_p,
    "s": c_char_p,
    "z": c_size_t,
    "l": c_int64,
    "i": c_int,
    "f": c_float,
    "b": c_bool,
    "u": ctypes.c_uint8,
    "C": ContextParameters,
    "-": None,
}
# The result, and then the arguments. Tensors stay opaque, so that no struct layout is assumed.
_SIGNATURES = {
    "version": "s",
    "commit": "s",
    "init": "pC",
    "free": "-p",
    "tensor_overhead": "z",
    "graph_overhead": "z",
    "new_graph": "pp",
    "build_forward_expand": "-pp",
    "graph_n_nodes": "ip",
    "graph_node": "ppi",
    "op_desc": "sp",
    "nbytes": "zp",
    "new_tensor_1d": "ppil",
    "view_4d": "pppllllzzzz",
    "permute": "pppiiii",
    "transpose": "ppp",
    "cont": "ppp",
    "cast": "pppi",
    "scale": "pppf",
    "tanh": "ppp",
    "mul_mat": "pppp",
    "soft_max_ext": "ppppff",
    "soft_max_add_sinks": "-pp",
    "flash_attn_ext": "ppppppfff",
    "flash_attn_ext_add_sinks": "-pp",
    "flash_attn_ext_set_prec": "-pi",
    "mul_mat_set_prec": "-pi",
    "prec_set_acc": "bpi",
    "backend_load_all_from_path": "-s",
    "backend_dev_count": "z",
    "backend_dev_get": "pz",
    "backend_dev_name": "sp",
    "backend_dev_description": "sp",
    "backend_dev_buffer_type": "pp",
    "backend_dev_backend_reg": "pp",
    "backend_dev_init": "pps",
    "backend_reg_get_proc_address": "pps",
    "backend_buft_is_host": "bp",
    "backend_supports_op": "bpp",
    "backend_cpu_buffer_from_ptr": "ppz",
    "backend_tensor_alloc": "ippp",
    "backend_alloc_ctx_tensors": "ppp",
    "backend_buffer_clear": "-pu",
    "backend_buffer_free": "-p",
    "backend_tensor_set": "-ppzz",
    "backend_tensor_get": "-ppzz",
    "backend_graph_compute": "ipp",
}
_FILE_NAMES = ("libggml.so", "libggml.so.[0-9]*")


class Library:
    """`library.NAME` is the function ggml_NAME."""

    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            self._functions = ctypes.CDLL(str(file))
        except OSError as error:
            raise UnsupportedError(f"cannot load {file}: {error}") from None
        # A build with GGML_BACKEND_DL has none linked in. None stands for ggml's own search.
        for folder in (file.parent, file.parent.parent / "bin", None):
            if self.backend_dev_count() == 0:
                self.backend_load_all_from_path(folder and os.fsencode(folder))

    def has(self, name: str) -> bool:
        return hasattr(self._functions, f"ggml_{name}")

    def __getattr__(self, name: str) -> Any:
        if not self.has(name):
            raise UnsupportedError(f"{self.file} has no ggml_{name}()")
        function = getattr(self._functions, f"ggml_{name}")
        function.restype, *function.argtypes = (_C_TYPES[code] for code in _SIGNATURES[name])
        setattr(self, name, function)
        return function

    @property
    def release(self) -> str:
        if not self.has("version"):
            return "of unknown version"
        return f"{self.version().decode()} ({self.commit().decode()})"


def find_library(named: str) -> Path:
    """`named` is libggml.so, its folder, or the build folder or prefix above that."""
    named = named or os.environ.get("ATTNDIFF_GGML", "")
    if named and not Path(named).exists():
        raise OptionError(f"{named} does not exist; name libggml.so, or the folder of a build")
    if named and Path(named).is_file():
        return Path(named).absolute()
    for place in [Path(named)] if named else _usual_places():
        for folder in ("", "bin", "lib", "lib64", "src"):
            for pattern in _FILE_NAMES:
                if found := sorted((place / folder).glob(pattern)):
                    return found[0].absolute()
    if named:
        raise OptionError(f"{named} holds no libggml.so; build with -DBUILD_SHARED_LIBS=ON")
    raise UnsupportedError(
        "ggml was not found: put llama-server on the PATH, or set ATTNDIFF_GGML to its build folder"
    )


def _usual_places() -> list[Path]:
    places = []
    for program in filter(None, map(shutil.which, ("llama-server", "llama-cli"))):
        places += list(Path(program).resolve().parents)[:2]
    if (binding := find_spec("llama_cpp")) and binding.origin:
        places.append(Path(binding.origin).parent)
    return places


class Backend:
    """One device, with no scheduler above it that could hand work to another."""

    def __init__(self, ggml: Library, name: str, device: str, threads: int) -> None:
        self.ggml = ggml
        self._devices = {
            ggml.backend_dev_name(handle).decode(): handle
            for handle in map(ggml.backend_dev_get, range(ggml.backend_dev_count()))
        }
        is_gpu = {known: not self._is_on_host(known) for known in self._devices}
        self.name = name or default_device([gpu for gpu in is_gpu if is_gpu[gpu]], "CPU", device)
        require_device(self.name, is_gpu, device, f"{ggml.file} has no device")
        chosen = self._devices[self.name]
        self.on_host = not is_gpu[self.name]
        self.description: str = ggml.backend_dev_description(chosen).decode().strip()
        self.handle = ggml.backend_dev_init(chosen, None)
        if not self.handle:
            raise UnsupportedError(f"ggml could not start {self.name}")
        registry = ggml.backend_dev_backend_reg(chosen)
        if setter := ggml.backend_reg_get_proc_address(registry, b"ggml_backend_set_n_threads"):
            ctypes.CFUNCTYPE(None, c_void_p, c_int)(setter)(self.handle, threads)

    def _is_on_host(self, name: str) -> bool:
        buffer_type = self.ggml.backend_dev_buffer_type(self._devices[name])
        return bool(self.ggml.backend_buft_is_host(buffer_type))
