"""Runs one ONNX operator on one execution provider of ONNX Runtime, and on no other."""

from __future__ import annotations

import functools
import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attndiff.adapter import default_device, read_count, require_device
from attndiff.errors import OptionError, TooLargeError, UnsupportedError, not_installed
from attndiff.numpy_arrays import NumpyArrays
from attndiff.settings import Settings

try:
    ort: Any = importlib.import_module("onnxruntime")
    helper: Any = importlib.import_module("onnx.helper")
except ModuleNotFoundError as missing:
    raise UnsupportedError(not_installed(str(missing.name))) from None

PROVIDER_OPTIONS: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("provider", "provider_options", "provider_library", "memory", "threads"), ()
)
CPU = "CPUExecutionProvider"
_ON_THE_CPU = (CPU, *(f"{name}ExecutionProvider" for name in ("Xnnpack", "Dnnl", "ACL", "ArmNN")))
# The default providers for a GPU, and what ONNX Runtime's Python calls their memory.
_GPU_MEMORY = {
    "MIGraphXExecutionProvider": "gpu",
    "ROCMExecutionProvider": "cuda",
    "CUDAExecutionProvider": "cuda",
    "WebGpuExecutionProvider": "webgpu",
}
_BFLOAT16 = 16
_DECLINING_TEXTS = ("NOT_IMPLEMENTED", "INVALID_GRAPH", "Provider type for")

Tensors = dict[str, NDArray[Any]]  # bf16 as its bits


@dataclass(frozen=True)
class Operator:
    domain: str
    name: str
    opset: int  # of the standard domain
    inputs: tuple[str, ...]  # in the schema's order, like the outputs
    outputs: tuple[str, ...]


class Provider:
    def __init__(self, settings: Settings, options: dict[str, str]) -> None:
        name, library = options["provider"], options["provider_library"]
        self._threads = read_count(options, "threads", default=2, most=512)
        self._options = _read_pairs(options["provider_options"])
        self._is_plug_in = bool(library)
        if library and not name:
            raise OptionError("option 'provider_library' needs 'provider', the name that it adds")
        if library:
            ort.register_execution_provider_library(name, library)
        self.name = _choose(name, settings.device)
        self._memory = options["memory"] or _GPU_MEMORY.get(self.name, "cpu")
        if self.name == CPU and (self._options or self._memory != "cpu"):
            raise OptionError(f"{CPU} takes no 'provider_options', and no 'memory' but cpu")
        self._stages = settings.staging or self._memory != "cpu"
        self._session = functools.lru_cache(maxsize=16)(self._new_session)
        self.arrays = NumpyArrays()
        self.arrays.version = f"onnxruntime {ort.__version__} on {self.name}"
        if self._is_plug_in:  # it is released apart from ONNX Runtime
            self.arrays.version += " " + self._device().ep_metadata.get("version", "(no version)")
        self.arrays.gpu = None if self.name in _ON_THE_CPU else self.name

    def run(
        self, operator: Operator, attributes: dict[str, Any], inputs: Tensors, outputs: Tensors
    ) -> None:
        """An array that is both an input and an output stays one buffer on the device too."""
        tensors = {**inputs, **outputs}
        signature = tuple((name, _type_of(array), array.shape) for name, array in tensors.items())
        session = self._session(operator, tuple(attributes.items()), signature)
        # ONNX Runtime takes no strides. An output's copy keeps the poison that it starts with.
        dense = {id(x): x if x.flags.c_contiguous else x.copy() for x in tensors.values()}
        shared = {id(x) for x in inputs.values()} & {id(x) for x in outputs.values()}
        staged = {key: self._upload(dense[key]) for key in shared if self._stages}
        binding = session.io_binding()
        try:
            for name, array in tensors.items():
                held = staged.get(id(array))
                memory, address = "cpu", dense[id(array)].ctypes.data
                if held is not None:
                    memory, address = self._memory, held.data_ptr()
                elif self.name == CPU:  # any other provider may work on copies of its own
                    self.arrays.lent |= {address}
                bind = binding.bind_input if name in inputs else binding.bind_output
                bind(name, memory, 0, _type_of(array), array.shape, address)
            binding.synchronize_inputs()
            session.run_with_iobinding(binding)
            binding.synchronize_outputs()
        except Exception as error:
            if "Failed to allocate memory" in str(error):
                raise TooLargeError(str(error)) from None
            if "NOT_IMPLEMENTED" in str(error):
                raise UnsupportedError(f"{self.name} declined: {error}") from None
            raise
        finally:
            # After an exception too, or a refusal could hide that it had written to the cache.
            for key, held in staged.items():
                dense[key].view(np.uint8)[...] = held.numpy()
            for array in outputs.values():
                if dense[id(array)] is not array:
                    array[...] = dense[id(array)]

    def _device(self) -> Any:
        for device in ort.get_ep_devices():
            if device.ep_name == self.name:
                return device
        raise UnsupportedError(f"{self.name} finds no device")

    def _upload(self, array: NDArray[Any]) -> Any:
        return ort.OrtValue.ortvalue_from_numpy(array.view(np.uint8).copy(), self._memory, 0)

    def _new_session(self, operator: Operator, attributes: Any, signature: Any) -> Any:
        options = ort.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if self.name != CPU:
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        providers = None if self._is_plug_in else [(self.name, self._options)]
        if self._is_plug_in:
            options.add_provider_for_devices([self._device()], self._options)
        model = _model(operator, dict(attributes), signature)
        try:
            # Left on, the fall-back opens the model again on the CPU after any error.
            session = ort.InferenceSession(model, options, providers, enable_fallback=0)
        except Exception as error:
            if "fallback to CPU EP" in str(error):
                raise UnsupportedError(
                    f"{self.name} declines this {operator.name}, so the CPU would do the work"
                ) from None
            if any(text in str(error) for text in _DECLINING_TEXTS):
                raise UnsupportedError(f"{self.name} declined: {error}") from None
            raise
        session.disable_fallback()
        if session.get_providers()[0] != self.name:
            raise UnsupportedError(f"{self.name} did not start, so the CPU would do the work")
        return session


def _read_pairs(text: str) -> dict[str, str]:
    if not all("=" in word for word in text.split()):
        raise OptionError(f"option 'provider_options' must be NAME=VALUE NAME=VALUE, not '{text}'")
    return dict(word.split("=", 1) for word in text.split())


def _choose(name: str, device: str) -> str:
    known = list(ort.get_available_providers())
    if hasattr(ort, "get_ep_devices"):
        known = list(dict.fromkeys([*known, *(found.ep_name for found in ort.get_ep_devices())]))
    name = name or default_device([gpu for gpu in _GPU_MEMORY if gpu in known], CPU, device)
    is_gpu = {provider: provider not in _ON_THE_CPU for provider in known}
    require_device(name, is_gpu, device, "onnxruntime has no provider")
    return name


def _type_of(array: NDArray[Any]) -> int:
    return _BFLOAT16 if array.dtype == np.uint16 else helper.np_dtype_to_tensor_dtype(array.dtype)


def _model(operator: Operator, attributes: dict[str, Any], signature: Any) -> bytes:
    """Its shapes are fixed, as providers that compile a graph need them."""
    values = {name: helper.make_tensor_value_info(name, *rest) for name, *rest in signature}
    sides = (operator.inputs, operator.outputs)
    named = [[name if name in values else "" for name in side] for side in sides]
    for names in named:
        while not names[-1]:  # an optional one that is left out has no name, unless it is last
            names.pop()
    node = helper.make_node(operator.name, *named, domain=operator.domain, **attributes)
    ends = ([values[name] for name in side if name in values] for side in sides)
    opsets = [
        helper.make_opsetid(*pair) for pair in {operator.domain: 1, "": operator.opset}.items()
    ]
    graph = helper.make_graph([node], operator.name, *ends)
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())
