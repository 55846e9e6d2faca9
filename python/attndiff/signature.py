"""What a plain function is called, and which arrays its signature asks for."""

from __future__ import annotations

import functools
import inspect
import re
from contextlib import suppress
from typing import Callable

from attndiff.errors import UsageError


def innermost(function: Callable[..., object]) -> Callable[..., object]:
    """What its decorators and partials call in the end."""
    function = inspect.unwrap(function)
    return innermost(function.func) if isinstance(function, functools.partial) else function


def name_of(function: Callable[..., object]) -> str:
    inner = innermost(function)
    return getattr(inner, "__name__", type(inner).__name__)


def signature_of(function: Callable[..., object], label: str) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:
        raise UsageError(f"{label} has no signature; wrap it in a Python function") from None


def asks_for_numpy(function: Callable[..., object], label: str) -> bool:
    """The annotation of its first parameter decides."""
    first = next(iter(signature_of(function, label).parameters.values()), None)
    if first is None:
        return False
    annotation = first.annotation
    # A string may name an alias. If it does not evaluate, as under TYPE_CHECKING, its text
    # decides. Quotes under `from __future__ import annotations` make a string of a string.
    for _ in range(2):
        if isinstance(annotation, str):
            with suppress(Exception):
                annotation = eval(annotation, getattr(innermost(function), "__globals__", {}))
    annotation = getattr(annotation, "__value__", annotation)  # `type Array = ...`
    return re.search(r"\b(ndarray|NDArray)\b", str(annotation)) is not None
