"""How the names in a call become a plain function's keywords."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from attndiff.abi import Format
from attndiff.call import Call, is_usual_scale
from attndiff.errors import UnsupportedError
from attndiff.signature import Signature

# `**kwargs` takes only these. A function must name any other, so that it is never blamed for a
# feature that it merely swallowed.
BASIC_KEYWORDS = ("causal", "window", "sinks", "scale", "splits")
_FEATURES = (
    *("top_left", "window_right", "chunk", "mask", "softcap", "alibi_slopes"),
    *("v_head_dim", "return_lse", "kv_format", "k_scale", "v_scale"),
    *("rope_cos", "rope_sin", "rope_interleaved"),
    *("own_stream", "graph"),
)
# These say what q, k and v hold. A function that has no default for one takes no case without it.
_STRUCTURE = (
    *("q_lens", "kv_lens", "q_starts", "kv_starts", "cu_seqlens_q", "cu_seqlens_kv", "page_table"),
    *("max_q_len", "max_kv_len", "k_new", "v_new", "total_len"),
)
_FLAGS = ("causal", "top_left", "return_lse", "rope_interleaved", "own_stream", "graph")
_ALWAYS_PASSED = ("window", "sinks")
_KEYWORDS = (*BASIC_KEYWORDS, *_FEATURES, *_STRUCTURE)
_CALL_NAME = {keyword: "lse" if keyword == "return_lse" else keyword for keyword in _KEYWORDS}

CALL_NAMES = ("q", "k", "v", "out", "misalign", *_CALL_NAME.values())


class Keywords:
    def __init__(self, signature: Signature, label: str, options: Collection[str]) -> None:
        self._signature = signature
        self._label = label
        self.taken = [keyword for keyword in BASIC_KEYWORDS if signature.takes(keyword)]
        # A config's option keeps its name: its `chunk` may well be a tile size.
        self.taken += [
            k for k in (*_FEATURES, *_STRUCTURE) if signature.names(k) and k not in options
        ]

    def check(self, call: Call) -> None:
        """Raises unless the function can be told all that the case needs."""
        present = {*call.integers, *call.reals, *call.buffers}
        needed = present - _implied(call)
        missing = [k for k in _KEYWORDS if _CALL_NAME[k] in needed and k not in self.taken]
        if missing == ["scale"]:
            raise UnsupportedError(
                f"{self._label} has no keyword 'scale', so it takes only 1/sqrt(head_dim)"
            )
        if missing:
            raise UnsupportedError(f"{self._label} has no keyword {_listed(missing)}")
        absent = [k for k in self.taken if k in _STRUCTURE and k not in present]
        if required := [keyword for keyword in absent if self._signature.requires(keyword)]:
            raise UnsupportedError(
                f"this case has no {_listed(required)}, for which {self._label} has no default"
            )

    def values(self, call: Call, views: dict[str, Any]) -> dict[str, object]:
        given: dict[str, object] = {**call.integers, **call.reals, **views}
        if "kv_format" in given:
            given["kv_format"] = Format(call.integers["kv_format"]).label
        values: dict[str, object] = {}
        for keyword in self.taken:
            name = _CALL_NAME[keyword]
            if keyword in _FLAGS:
                values[keyword] = name in given
            elif name in given or keyword in _ALWAYS_PASSED or self._signature.requires(keyword):
                values[keyword] = given.get(name)
        return values


def _implied(call: Call) -> set[str]:
    """Names that tell a function nothing that its other arguments do not."""
    implied = {"max_q_len", "max_kv_len"}
    if "graph" in call.integers:
        implied.add("own_stream")
    if "k_scale" in call.buffers:
        implied.add("kv_format")
    if is_usual_scale(call.reals["scale"], call.buffers["q"].shape[-1]):
        implied.add("scale")
    return implied


def _listed(keywords: list[str]) -> str:
    return " or ".join(f"'{keyword}'" for keyword in keywords)
