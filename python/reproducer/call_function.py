"""Calls FILE.py:FUNCTION as f(q, k, v, *, causal, window, sinks, scale)."""

from __future__ import annotations

import inspect
import json
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from recorded_call import (
    BF16,
    INOUT,
    OUT,
    Buffer,
    Call,
    CannotRunError,
    FaultError,
    Tensor,
    widened,
)

BASIC_KEYWORDS = ("causal", "window", "sinks", "scale", "splits")  # all that **kwargs is given
FLAGS = ("causal", "top_left", "rope_interleaved")
KV_FORMATS = {
    6: "int8",
    7: "fp8-e4m3",
    8: "fp8-e5m2",
    9: "fp8-e4m3-fnuz",
    10: "fp8-e5m2-fnuz",
    11: "q8_0",
    12: "q4_0",
}


class Kernel:
    def __init__(self, path: str, about: dict[str, Any]) -> None:
        file, _, name = path.rpartition(":")
        sys.path.insert(0, str(Path(file).parent))
        function = runpy.run_path(file).get(name)
        if inspect.isclass(function) or not callable(function):
            raise CannotRunError(f"{path} is no function; name one that calls the kernel")
        self._function = function
        self._parameters = inspect.signature(function).parameters
        takes_any = any(p.kind == p.VAR_KEYWORD for p in self._parameters.values())
        self._options = {
            key: self._converted(key, text)
            for key, text in about["options"].items()
            if key in self._parameters or (takes_any and key != "staging" and "." not in key)
        }
        self._wants_numpy = about["version"].startswith("numpy")
        self._device = "cuda" if about["on_gpu"] else "cpu"

    def run(self, call: Call) -> str | None:
        """The function's message, if it raised."""
        copies: dict[Buffer, Any] = {}
        for _ in call.rounds():
            for buffer in {t.buffer for t in call.tensors.values() if t.access != OUT}:
                fresh = self._upload(buffer)
                if fresh is not None:  # at the same address each time
                    copies.setdefault(buffer, fresh).copy_(fresh)
            if (message := self._run_once(call, copies)) is not None:
                return message
        return None

    def _run_once(self, call: Call, copies: dict[Buffer, Any]) -> str | None:
        inputs = {name: tensor for name, tensor in call.tensors.items() if tensor.access != OUT}
        arrays = {name: self._view(t, copies.get(t.buffer)) for name, t in inputs.items()}
        try:
            result = self._function(
                *(arrays[name] for name in "qkv"), **self._keywords(call, arrays)
            )
        except (NotImplementedError, MemoryError, ImportError) as error:
            raise CannotRunError(f"{type(error).__name__}: {error}") from None
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            result = error
        try:
            self._take_back(copies)
            for name, tensor in inputs.items():
                if tensor.access == INOUT and self._wants_numpy:
                    self._store(arrays[name], tensor)
            if isinstance(result, BaseException):
                return str(result)
            if "lse" in call.tensors:
                result, lse = result
                self._store(lse, call.tensors["lse"])
            self._store(result, call.tensors["out"])
        except Exception as error:
            raise FaultError(f"its output cannot be read: {error}") from None
        return None

    def _keywords(self, call: Call, arrays: dict[str, Any]) -> dict[str, object]:
        given: dict[str, object] = {"window": None, "sinks": None, **call.scalars, **arrays}
        given.update({flag: flag in given for flag in FLAGS}, return_lse="lse" in call.tensors)
        if "kv_format" in given:
            given["kv_format"] = KV_FORMATS[call.tensors["k"].format]
        keywords: dict[str, object] = {}
        for index, (name, parameter) in enumerate(self._parameters.items()):
            if parameter.kind == parameter.VAR_KEYWORD:
                keywords.update({key: given[key] for key in BASIC_KEYWORDS if key in given})
            elif index < 3 or parameter.kind == parameter.VAR_POSITIONAL:
                continue
            elif name in given or parameter.default is parameter.empty:
                keywords[name] = given.get(name)
        return {**keywords, **self._options}

    def _converted(self, key: str, text: str) -> object:
        parameter = self._parameters.get(key)
        if parameter and (parameter.annotation in (str, "str") or type(parameter.default) is str):
            return text
        try:
            return json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except ValueError:
            return text

    def _upload(self, buffer: Buffer, device: str | None = None) -> Any:
        if self._wants_numpy:
            return None
        import torch

        return torch.from_numpy(buffer.whole).to(device or self._device)

    def _take_back(self, copies: dict[Buffer, Any]) -> None:
        for buffer, copy in copies.items():
            if copy.is_cuda:
                buffer.whole[buffer.first_filled :] = copy[buffer.first_filled :].cpu().numpy()

    def _view(self, tensor: Tensor, whole: Any) -> Any:
        return widened(tensor.as_numpy()) if self._wants_numpy else tensor.as_torch(whole)

    def _store(self, result: Any, out: Tensor) -> None:
        if not self._wants_numpy:
            out.as_torch(self._upload(out.buffer, "cpu")).copy_(result.detach())
        elif out.format == BF16:
            bits = np.asarray(result, np.float32).view(np.uint32).astype(np.uint64)
            out.as_numpy()[...] = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # to nearest even
        else:
            out.as_numpy()[...] = result
