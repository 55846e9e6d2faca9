"""Tests a plain function, f(q, k, v, *, causal, window, sinks, scale)."""

from __future__ import annotations

import sys
from typing import Callable

from attndiff.abi import Access
from attndiff.adapter import Adapter, Plan
from attndiff.arrays import Arrays
from attndiff.call import Call
from attndiff.errors import UnsupportedError, UsageError, not_installed
from attndiff.keywords import BASIC_KEYWORDS, CALL_NAMES, Keywords
from attndiff.settings import Settings
from attndiff.signature import Signature


class FunctionAdapter(Adapter):
    operators = ("attention", "cached_attention")
    # Keywords that the function lacks are listed too, so that `check` can say what to add.
    names = CALL_NAMES

    def __init__(self, settings: Settings, function: Callable[..., object]) -> None:
        self._function = function
        self._label = f"{settings.name}()"
        self._signature = Signature(function, f"{settings.source or settings.file}: {self._label}")
        self._options = self._read_options(settings)
        self._keywords = Keywords(self._signature, self._label, self._options)
        self._signature.check_callable_with([*self._keywords.taken, *self._options])
        self.arrays = _open_arrays(settings, self._signature.wants_numpy())

    def check(self, call: Call) -> None:
        self._keywords.check(call)

    def prepare(self, call: Call) -> Plan:
        return Plan(self._run)

    def _run(self, call: Call) -> None:
        with self.arrays.views(call) as views:
            keywords = self._keywords.values(call, views)
            self.arrays.lent = frozenset(
                buffer.address for buffer in call.buffers.values() if buffer.access != Access.OUT
            )
            result = self._function(views["q"], views["k"], views["v"], **keywords, **self._options)
            if "lse" in views:
                if not isinstance(result, (tuple, list)) or len(result) != 2:
                    raise UsageError(f"{self._label} must return (out, lse) if return_lse is true")
                result, lse = result
                self.arrays.store(lse, views["lse"], self._label)
            self.arrays.store(result, views["out"], self._label)

    def _read_options(self, settings: Settings) -> dict[str, object]:
        options = {}
        for name, text in settings.options.items():
            if name in BASIC_KEYWORDS:
                raise UsageError(f"'{name}' is an axis of the case, so it cannot be an option")
            if self._signature.takes(name):
                options[name] = self._signature.convert(name, text)
            else:
                print(f"{self._label} has no keyword '{name}': option ignored", file=sys.stderr)
        return options


def _open_arrays(settings: Settings, wants_numpy: bool) -> Arrays:
    # Imported here because only the library in use need be installed.
    if wants_numpy:
        from attndiff.numpy_arrays import NumpyArrays

        return NumpyArrays()
    try:
        from attndiff.torch_arrays import TorchArrays
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise UnsupportedError(
            f"{not_installed('PyTorch')}, or annotate q as np.ndarray to get NumPy arrays"
        ) from None
    return TorchArrays(settings)
