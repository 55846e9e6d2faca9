"""What a plain function's signature says about how to call it."""

from __future__ import annotations

import functools
import inspect
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from inspect import Parameter
from typing import Callable

from attndiff.errors import UsageError


def innermost(function: Callable[..., object]) -> Callable[..., object]:
    """What its decorators and partials call in the end."""
    function = inspect.unwrap(function)
    return innermost(function.func) if isinstance(function, functools.partial) else function


def name_of(function: Callable[..., object]) -> str:
    inner = innermost(function)
    return getattr(inner, "__name__", type(inner).__name__)


class Signature:
    def __init__(self, function: Callable[..., object], label: str) -> None:
        self._label = label
        try:
            self._signature = inspect.signature(function)
        except ValueError:
            raise UsageError(f"{label} has no signature; wrap it in a Python function") from None
        self._globals = getattr(innermost(function), "__globals__", {})
        parameters = list(self._signature.parameters.values())
        self._first = parameters[0] if parameters else None
        self._takes_any = any(p.kind == Parameter.VAR_KEYWORD for p in parameters)
        self._keywords = {
            p.name: p
            for index, p in enumerate(parameters)
            if p.kind == Parameter.KEYWORD_ONLY
            or (p.kind == Parameter.POSITIONAL_OR_KEYWORD and index >= 3)
        }

    def takes(self, keyword: str) -> bool:
        return self._takes_any or keyword in self._keywords

    def names(self, keyword: str) -> bool:
        return keyword in self._keywords

    def requires(self, keyword: str) -> bool:
        return keyword in self._keywords and self._keywords[keyword].default is Parameter.empty

    def check_callable_with(self, keywords: Iterable[str]) -> None:
        try:
            self._signature.bind("q", "k", "v", **dict.fromkeys(keywords))
        except TypeError as error:
            raise UsageError(
                f"{self._label} cannot be called as f(q, k, v, *, causal, window, sinks, scale): "
                f"{error}"
            ) from None

    def wants_numpy(self) -> bool:
        if self._first is None:
            return False
        annotation = self._first.annotation
        # A string may name an alias. If it does not evaluate, as under TYPE_CHECKING, its text
        # decides. Quotes under `from __future__ import annotations` make a string of a string.
        for _ in range(2):
            if isinstance(annotation, str):
                with suppress(Exception):
                    annotation = eval(annotation, self._globals)
        annotation = getattr(annotation, "__value__", annotation)  # `type Array = ...`
        return re.search(r"\b(ndarray|NDArray)\b", str(annotation)) is not None

    def convert(self, keyword: str, text: str) -> object:
        """Options arrive as text. Numbers and booleans are converted unless it asks for a str."""
        parameter = self._keywords.get(keyword)
        if parameter and (parameter.annotation in (str, "str") or type(parameter.default) is str):
            return text
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        try:
            return json.loads(text)
        except ValueError:
            return text
