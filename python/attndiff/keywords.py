"""How a call becomes a plain function's arguments.

A reproducer holds a copy of this file, so it imports only the standard library.
"""

from __future__ import annotations

import inspect
import json
import math
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from inspect import Parameter
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """One kind of plain function."""

    operators: tuple[str, ...]
    arrays: tuple[str, ...]  # the inputs that every call has
    # `**kwargs` takes only these. A function must name any other, so that it is never blamed for a
    # feature that it merely swallowed.
    basic: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()  # if another kind has some of its arrays, the rest

    @property
    def usage(self) -> str:
        return f"f({', '.join((*self.arrays, '*', *self.basic) if self.basic else self.arrays)})"


BACKWARD = "attention_backward"
GRADIENTS = ("dq", "dk", "dv")

_FORWARD = Kind(
    operators=("attention", "cached_attention", BACKWARD),
    arrays=("q", "k", "v"),
    basic=("causal", "window", "sinks", "scale", "splits"),
)
_BACKWARD = Kind((BACKWARD,), (*_FORWARD.arrays, "d_out"), _FORWARD.basic, marks=("d_out",))

# A function is of a later kind if it names an array that only that kind has, and gets them by name.
# Any other is of the first, and gets the arrays by position, whatever it calls them.
KINDS: tuple[Kind, ...] = (
    _FORWARD,
    _BACKWARD,
    Kind(operators=("merge_states",), arrays=("part_outs", "part_lses")),
    Kind(
        operators=("cache_write",),
        arrays=("k_new", "v_new", "slot_mapping", "k", "v"),
        marks=("slot_mapping",),
    ),
)

# These say what the arrays hold. A function that has no default for one takes no case without it.
_STRUCTURE = (
    *("q_lens", "kv_lens", "q_starts", "kv_starts", "cu_seqlens_q", "cu_seqlens_kv", "page_table"),
    *("kv_indptr", "kv_indices", "max_q_len", "max_kv_len", "k_new", "v_new", "total_len"),
)
_PASSED_AS_NONE = ("window", "sinks")  # where a case lacks them, whatever their defaults
# The outputs that a function returns only if the keyword `return_NAME` is true, in their order.
_FURTHER_OUTPUTS = ("lse", "d_sinks", "d_mask")
_SAVED = ("out", "lse")  # what a forward pass leaves for the backward one


class SignatureError(Exception):
    """The function cannot be called with any case."""


class ReturnError(Exception):
    """The function did not return as many arrays as the call has outputs."""


class Keywords:
    def __init__(
        self, signature: inspect.Signature, label: str, call_names: str, options: Mapping[str, str]
    ) -> None:
        """`call_names` is the harness's option "attndiff.call_names". Raises SignatureError."""
        self._label = label
        self.kind = next(
            (
                kind
                for kind in KINDS[1:]
                if signature.parameters.keys() & (kind.marks or kind.arrays)
            ),
            KINDS[0],
        )
        self._by_position = self.kind.arrays if self.kind is KINDS[0] else ()
        self._by_name = () if self._by_position else self.kind.arrays
        parameters = signature.parameters.values()
        self._takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
        self._named = {
            p.name: p
            for index, p in enumerate(parameters)
            if p.kind == p.KEYWORD_ONLY
            or (p.kind == p.POSITIONAL_OR_KEYWORD and index >= len(self._by_position))
        }
        # By name, its `form`, and the `words` for its values if it is a choice.
        self._of_axes: dict[str, Any] = json.loads(call_names)
        self._options = self._read_options(options)
        # By keyword, the name in a call.
        self._call_names = {
            f"return_{name}" if name in _FURTHER_OUTPUTS else name: name
            for name in (*self.kind.basic, *self._of_axes, *_STRUCTURE)
            if name not in self.kind.arrays
        }
        # A config's option keeps its name: its `chunk` may well be a tile size.
        self._taken = [k for k in self._call_names if self._takes(k) and k not in self._options]
        self._saved = [name for name in _SAVED if self.kind is _BACKWARD and name in self._named]
        try:
            keywords = dict.fromkeys((*self._by_name, *self._saved, *self._taken, *self._options))
            signature.bind(*self._by_position, **keywords)
        except TypeError as error:
            usage = self.kind.usage
            raise SignatureError(f"{label} cannot be called as {usage}: {error}") from None

    @property
    def operators(self) -> tuple[str, ...]:
        """With a default for `d_out`, a function is both passes."""
        is_both = self.kind is _BACKWARD and not self._requires("d_out")
        return _FORWARD.operators if is_both else self.kind.operators

    @property
    def names(self) -> tuple[str, ...]:
        """With those that the function lacks, so that `objection` can say what to add."""
        backward = ("d_out", *GRADIENTS) if BACKWARD in self.operators else ()
        return (*self.kind.arrays, "out", *backward, *self._call_names.values())

    def needs_autograd(self, present: Collection[str]) -> bool:
        """Whether a call with these names asks a forward pass for its gradients."""
        return "d_out" in present and self.kind is _FORWARD

    def draws_for_autograd(self, present: Collection[str]) -> bool:
        """Whether a forward call with these names must draw the mask that autograd will meet."""
        return "dropout" in present and "d_out" not in present and self.kind is _FORWARD

    def objection(
        self, scalars: Mapping[str, float], shapes: Mapping[str, tuple[int, ...]], in_torch: bool
    ) -> str | None:
        """Why the function cannot be told all that a call needs, if it cannot."""
        present = {*scalars, *shapes}
        needed = present - _implied(scalars, shapes)
        if self.needs_autograd(present):
            if not in_torch:
                return f"{self._label} has no keyword 'd_out', and NumPy has no autograd"
            needed -= {*_FURTHER_OUTPUTS}
        if in_torch:  # whose generators are seeded with it
            needed -= {"dropout_seed"}
        missing = [k for k, name in self._call_names.items() if name in needed]
        missing = [keyword for keyword in missing if keyword not in self._taken]
        if missing == ["scale"]:
            return f"{self._label} has no keyword 'scale', so it takes only 1/sqrt(head_dim)"
        if missing:
            return f"{self._label} has no keyword {_listed(missing)}"
        absent = [k for k in self._taken if k in _STRUCTURE and k not in present]
        if required := [keyword for keyword in absent if self._requires(keyword)]:
            return f"this case has no {_listed(required)}, for which {self._label} has no default"
        return None

    def arguments(self, given: Mapping[str, object]) -> tuple[list[object], dict[str, object]]:
        """Positional and by keyword, from every scalar and tensor of a call."""
        keywords = {name: given[name] for name in self._by_name if name in given}
        for name in self._saved:
            if "d_out" in given or self._requires(name):
                keywords[name] = given[name] if "d_out" in given else None
        outputs = _outputs_among(given)
        for keyword in self._taken:
            name = self._call_names[keyword]
            about = self._of_axes.get(name, {})
            if name in _FURTHER_OUTPUTS:
                keywords[keyword] = name in outputs
            elif name in given and about.get("form") != "flag":
                value = given[name]
                keywords[keyword] = about["words"][str(value)] if "words" in about else value
            elif about.get("form") == "flag":
                # No case turns off a deterministic mode that the function has by default.
                if name != "deterministic" or name in given or self._requires(keyword):
                    keywords[keyword] = name in given
            elif keyword in _PASSED_AS_NONE or self._requires(keyword):
                keywords[keyword] = 0.0 if name == "dropout" else None
        return [given[name] for name in self._by_position], {**keywords, **self._options}

    def outputs(self, result: object, present: Collection[str]) -> dict[str, Any]:
        """What the function returned for a call with these names, by name. Raises ReturnError."""
        names = _outputs_among(present)
        if len(names) <= 1:
            return dict.fromkeys(names, result)
        if not isinstance(result, (tuple, list)) or len(result) != len(names):
            cause = f"return_{names[-1]} is true" if names[-1] != "dv" else "it is given d_out"
            raise ReturnError(f"{self._label} must return ({', '.join(names)}) if {cause}")
        return dict(zip(names, result))

    def _takes(self, keyword: str) -> bool:
        return keyword in self._named or (self._takes_any and keyword in self.kind.basic)

    def _requires(self, keyword: str) -> bool:
        return keyword in self._named and self._named[keyword].default is Parameter.empty

    def _read_options(self, texts: Mapping[str, str]) -> dict[str, object]:
        options = {}
        for name, text in texts.items():
            if name in self.kind.basic:
                raise SignatureError(f"'{name}' is an axis of the case, so it cannot be an option")
            if self._takes_any or name in self._named:
                options[name] = _converted(text, self._named.get(name))
            else:
                print(f"{self._label} has no keyword '{name}': option ignored", file=sys.stderr)
        return options


def own_options(options: Mapping[str, str]) -> dict[str, str]:
    """Those that are meant for the implementation, and not for the bridge to it."""
    return {
        name: text
        for name, text in options.items()
        if name != "staging" and not name.startswith("attndiff.")
    }


def is_usual_scale(scale: float, head_dim: int) -> bool:
    """Whether it is 1/sqrt(head_dim), which may have been rounded to fp32."""
    return math.isclose(scale, head_dim**-0.5, rel_tol=2**-24)


def _converted(text: str, parameter: Parameter | None) -> object:
    """Options arrive as text. Numbers and booleans are converted unless it asks for a str."""
    if parameter and (parameter.annotation in (str, "str") or type(parameter.default) is str):
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    with suppress(ValueError):
        return json.loads(text)
    return text


def _outputs_among(present: Collection[str]) -> list[str]:
    """In the order in which a function returns them."""
    names = (*GRADIENTS, "d_sinks", "d_mask") if "d_out" in present else _SAVED
    return [name for name in names if name in present]


def _implied(scalars: Mapping[str, float], shapes: Mapping[str, tuple[int, ...]]) -> set[str]:
    """Names that tell a function nothing that its other arguments do not."""
    implied = {"max_q_len", "max_kv_len", "misalign"}
    if "d_out" in shapes:
        implied.add("lse")
    if "graph" in scalars:
        implied.add("own_stream")
    if "k_scale" in shapes and "k_block_scales" not in shapes:
        implied.add("kv_format")
    if "q_scale" in shapes:
        implied.add("q_format")
    if "scale" in scalars and "q" in shapes and is_usual_scale(scalars["scale"], shapes["q"][-1]):
        implied.add("scale")
    return implied


def _listed(keywords: Collection[str]) -> str:
    return " or ".join(f"'{keyword}'" for keyword in keywords)
