"""Calls FILE.py:FUNCTION, a plain function, with the arguments that its signature asks for."""

from __future__ import annotations

import inspect
import runpy
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from function_keywords import Keywords, own_options
from plugin_abi import Access, Format
from recorded_call import Buffer, Call, CannotRunError, FaultError, Tensor, widened


class Kernel:
    def __init__(self, path: str, about: dict[str, Any]) -> None:
        file, _, name = path.rpartition(":")
        sys.path.insert(0, str(Path(file).parent))
        function = runpy.run_path(file).get(name)
        if inspect.isclass(function) or not callable(function):
            raise CannotRunError(f"{path} is no function; name one that calls the kernel")
        self._function = function
        call_names, options = about["options"]["attndiff.call_names"], own_options(about["options"])
        self._keywords = Keywords(inspect.signature(function), f"{name}()", call_names, options)
        # The array library ends the list of versions.
        self._wants_numpy = about["version"].rpartition(", ")[2].startswith("numpy")
        self._device = "cuda" if about["on_gpu"] else "cpu"

    def run(self, call: Call) -> str | None:
        """The function's message, if it raised."""
        copies: dict[Buffer, Any] = {}
        for _ in call.rounds():
            for buffer in {t.buffer for t in call.tensors.values() if t.access != Access.OUT}:
                fresh = self._upload(buffer)
                if fresh is not None:  # at the same address each time
                    copies.setdefault(buffer, fresh).copy_(fresh)
            if (message := self._run_once(call, copies)) is not None:
                return message
        return None

    def _run_once(self, call: Call, copies: dict[Buffer, Any]) -> str | None:
        inputs = {name: t for name, t in call.tensors.items() if t.access != Access.OUT}
        arrays = {name: self._view(t, copies.get(t.buffer)) for name, t in inputs.items()}
        try:
            result = self._call(call, {**call.tensors, **arrays})
        except (NotImplementedError, MemoryError, ImportError) as error:
            raise CannotRunError(f"{type(error).__name__}: {error}") from None
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            result = error
        try:
            self._take_back(copies)
            for name, tensor in inputs.items():
                if tensor.access == Access.INOUT and self._wants_numpy:
                    self._store(arrays[name], tensor)
            if isinstance(result, BaseException):
                return str(result)
            for name, output in self._keywords.outputs(result, call.tensors).items():
                self._store(output, call.tensors[name])
        except Exception as error:
            raise FaultError(f"its output cannot be read: {error}") from None
        return None

    def _call(self, call: Call, arrays: dict[str, Any]) -> Any:
        """What the function returns, or the gradients of a forward pass as if it returned those."""

        def call_on(given: dict[str, Any]) -> Any:
            leading, keywords = self._keywords.arguments({**call.scalars, **given})
            return self._function(*leading, **keywords)

        if self._wants_numpy:
            return call_on(arrays)
        from function_training import differentiate, seeded, with_gradients_on

        seed = call.scalars.get("dropout_seed")
        with seeded(None if seed is None else int(seed), self._device == "cuda"):
            if self._keywords.draws_for_autograd({*call.scalars, *arrays}):
                with suppress(Exception):  # it may work only with gradients off
                    return with_gradients_on(call_on, arrays)
            if not self._keywords.needs_autograd(arrays):
                return call_on(arrays)
            return [
                *differentiate(lambda views: views["out"].copy_(call_on(views)), arrays).values()
            ]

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
        elif out.format == Format.BF16:
            bits = np.asarray(result, np.float32).view(np.uint32).astype(np.uint64)
            out.as_numpy()[...] = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # to nearest even
        else:
            out.as_numpy()[...] = result
