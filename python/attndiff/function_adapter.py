"""Tests a plain function, f(q, k, v, *, causal, window, sinks, scale)."""

from __future__ import annotations

import math
import sys
from typing import Callable

from attndiff.adapter import Adapter, Plan
from attndiff.arrays import Arrays
from attndiff.call import Call
from attndiff.errors import UnsupportedError, UsageError
from attndiff.settings import Settings
from attndiff.signature import Signature

_CASE_KEYWORDS = ("causal", "window", "sinks", "scale", "splits")


class FunctionAdapter(Adapter):
    # Keywords that the function lacks are listed too, so that `check` can say what to add.
    names = ("q", "k", "v", "out", *_CASE_KEYWORDS)

    def __init__(self, settings: Settings, function: Callable[..., object]) -> None:
        self._function = function
        self._label = f"{settings.name}()"
        self._signature = Signature(function, f"{settings.file}: {self._label}")
        self._keywords = [name for name in _CASE_KEYWORDS if self._signature.takes(name)]
        self._options = self._read_options(settings)
        self._signature.check_callable_with([*self._keywords, *self._options])
        self.arrays = _open_arrays(settings, self._signature.wants_numpy())

    def check(self, call: Call) -> None:
        for name in (*call.integers, *call.buffers):
            if name in _CASE_KEYWORDS and name not in self._keywords:
                raise UnsupportedError(f"{self._label} has no keyword '{name}'")
        default_scale = call.buffers["q"].shape[-1] ** -0.5
        # The tolerance admits a default that has been rounded to fp32.
        is_default = math.isclose(call.reals["scale"], default_scale, rel_tol=2**-24)
        if not is_default and "scale" not in self._keywords:
            raise UnsupportedError(
                f"{self._label} has no keyword 'scale', so it takes only 1/sqrt(head_dim)"
            )

    def prepare(self, call: Call) -> Plan:
        return Plan(self._run)

    def _run(self, call: Call) -> None:
        with self.arrays.views(call) as views:
            case = {
                "causal": bool(call.integers.get("causal")),
                "window": call.integers.get("window"),
                "sinks": views.get("sinks"),
                "scale": call.reals["scale"],
                "splits": call.integers.get("splits"),
            }
            keywords = {name: case[name] for name in self._keywords}
            if case["splits"] is None and not self._signature.requires("splits"):
                keywords.pop("splits", None)
            result = self._function(views["q"], views["k"], views["v"], **keywords, **self._options)
            self.arrays.store(result, views["out"], self._label)

    def _read_options(self, settings: Settings) -> dict[str, object]:
        options = {}
        for name, text in settings.options.items():
            if name in _CASE_KEYWORDS:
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
            f"PyTorch is not installed for {sys.executable}; name another with --python, "
            "or annotate q as np.ndarray to get NumPy arrays"
        ) from None
    return TorchArrays(settings)
