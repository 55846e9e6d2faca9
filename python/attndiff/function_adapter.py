"""Tests a plain function, such as f(q, k, v, *, causal, window, sinks, scale)."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Callable

from attndiff.abi import Access, Status
from attndiff.adapter import Adapter, Plan
from attndiff.arrays import Arrays
from attndiff.call import Call
from attndiff.errors import UnsupportedError, UsageError, message_of, not_installed, status_of
from attndiff.keywords import Keywords, ReturnError, SignatureError
from attndiff.settings import Settings
from attndiff.signature import asks_for_numpy, signature_of

if TYPE_CHECKING:
    from attndiff.torch_arrays import TorchArrays


class FunctionAdapter(Adapter):
    def __init__(self, settings: Settings, function: Callable[..., object]) -> None:
        self._function = function
        self._label = f"{settings.name}()"
        self._file = file = settings.source or settings.file
        signature = signature_of(function, f"{file}: {self._label}")
        try:
            self._keywords = Keywords(signature, self._label, settings.call_names, settings.options)
        except SignatureError as error:
            raise UsageError(f"{file}: {error}") from None
        self.operators = self._keywords.operators
        self.names = self._keywords.names
        first = next(iter(signature.parameters))
        self._torch = None if asks_for_numpy(function, self._label) else _in_torch(settings, first)
        self.arrays = self._torch or _in_numpy()

    def check(self, call: Call) -> None:
        shapes = {name: buffer.shape for name, buffer in call.buffers.items()}
        scalars = {**call.integers, **call.reals}
        if objection := self._keywords.objection(scalars, shapes, self._torch is not None):
            raise UnsupportedError(objection)

    def prepare(self, call: Call) -> Plan:
        return Plan(self._run)

    def _run(self, call: Call) -> None:
        forward = partial(self._call_with_gradients, call)
        if self._torch and self._keywords.needs_autograd(call.buffers):
            self._torch.run_pass(call, forward, self._label)
        elif self._torch and self._keywords.draws_for_autograd({*call.reals, *call.buffers}):
            self._torch.run_pass(call, forward, self._label, as_in_training=True)
        else:
            with self.arrays.views(call) as views:
                self._call_on(call, views)

    def _call_on(self, call: Call, views: dict[str, Any]) -> None:
        arrays, keywords = self._keywords.arguments(call.values(views))
        self.arrays.lent = frozenset(
            buffer.address for buffer in call.buffers.values() if buffer.access != Access.OUT
        )
        with self.arrays.traced():
            result = self._function(*arrays, **keywords)
        try:
            outputs = self._keywords.outputs(result, views)
        except ReturnError as error:
            raise UsageError(str(error)) from None
        for name, output in outputs.items():
            self.arrays.store(output, views[name], self._label, name)

    def _call_with_gradients(self, call: Call, views: dict[str, Any]) -> None:
        """An error that comes only with gradients on, as from `.numpy()`, is no fault."""
        from attndiff.torch_training import NoGradientError

        try:
            self._call_on(call, views)
        except Exception as error:
            if status_of(error) != Status.ERROR:
                raise
            self._call_on(call, {name: view.detach() for name, view in views.items()})
            if call.is_backward:
                raise NoGradientError(message_of(error, self._file)) from None


# Each is imported only when asked for, because only the library in use need be installed.
def _in_numpy() -> Arrays:
    from attndiff.numpy_arrays import NumpyArrays

    return NumpyArrays()


def _in_torch(settings: Settings, first: str) -> TorchArrays:
    try:
        from attndiff.torch_arrays import TorchArrays
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise UnsupportedError(
            f"{not_installed('PyTorch')}, or annotate {first} as np.ndarray to get NumPy arrays"
        ) from None
    return TorchArrays(settings)
