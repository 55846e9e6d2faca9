from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Callable

from attndiff.conventions.arguments import OWN, Argument, Values

Given = dict[str, Any]  # a call's arguments, by the library's names


def _as_given(given: Given) -> None:
    """It takes nothing from elsewhere."""


def _nothing_more(values: Values, given: Given) -> None:
    """Its arguments say all."""


def _in_arguments(result: Any, values: Values) -> Values:
    return {}


@dataclass(frozen=True, eq=False)
class Convention:
    """One function of a library."""

    # The shipped implementations that call it. The first one's config declares its rounding.
    adapters: tuple[str, ...]
    function: str
    modules: tuple[str, ...]  # where its releases have it, the newest first
    leading: Mapping[str, Argument]  # which are passed by position
    keywords: Mapping[str, Argument] = field(default_factory=dict)
    # Adds what the function takes for granted, or what follows from several arguments.
    finish: Callable[[Values, Given], None] = _nothing_more
    # The outputs among what it returns.
    outputs: Callable[[Any, Values], Values] = _in_arguments
    # The function of the same module after which its output is there, if that is another.
    completed_by: str = ""
    # Puts what the function takes from its layer in the place of that layer.
    ask_layer: Callable[[Given], None] = _as_given
    # The tensors that each layer of a model has of its own, with their names in plugin.h. A call's
    # reading then also serves those that differ only in these tensors' values. An engine's function
    # has none, as its buffers serve each layer in turn, nor has one that another completes.
    of_layer: Mapping[str, str] = field(default_factory=dict)
    name: str = ""  # in results, if it is not the first adapter's
    # Whether an argument that is not described here, and is not at its default, changes nothing.
    ignores: Callable[[Any], bool] = lambda given: False

    @property
    def label(self) -> str:
        return self.name or self.adapters[0]

    def arguments(self, values: Values, **own: object) -> tuple[list[Any], dict[str, Any]]:
        """Positional and by keyword. `own` go by the library's names."""
        leading = [
            own.pop(name) if argument is OWN or name in own else argument.write(values)
            for name, argument in self.leading.items()
        ]
        keywords = {name: argument.write(values) for name, argument in self.keywords.items()}
        return leading, {name: x for name, x in {**keywords, **own}.items() if x is not None}
