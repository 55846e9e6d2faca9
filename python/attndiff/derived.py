"""What an adapter works out from a call's lengths, mask and the like, such as a dense mask."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Callable, Generic, TypeVar

from attndiff.call import Call

Value = TypeVar("Value")
Views = dict[str, Any]  # NumPy arrays or PyTorch tensors

LENGTH_NAMES = ("q_lens", "kv_lens", "q_starts", "kv_starts", "cu_seqlens_q", "cu_seqlens_kv")
MASK_SOURCES = (*LENGTH_NAMES, "mask", "alibi_slopes")


class Derived(Generic[Value]):
    """A plan is run again with other contents, so the value is kept only while `sources` stay.

    To build it for every call would put that work into the library's time.
    """

    def __init__(self, sources: Collection[str], build: Callable[[Call, Views], Value]) -> None:
        self._sources, self._build = sources, build
        self._kept: tuple[Views, Value] | None = None

    def get(self, call: Call, views: Views) -> Value:
        sources = {name: views[name] for name in self._sources if name in views}
        # A graph cannot compare, and replays the building. Autograd must see it.
        if (sources and "graph" in call.integers) or "d_mask" in call.buffers:
            return self._build(call, views)
        if self._kept is None or not _are_equal(sources, self._kept[0]):
            self._kept = None  # it may be large
            copies = {name: _copy_of(source) for name, source in sources.items()}
            # From the copies, since the value may hold on to them, and staged views do not last.
            self._kept = copies, self._build(call, {**views, **copies})
        return self._kept[1]


def _are_equal(views: Views, copies: Views) -> bool:
    return all((views[name] == copies[name]).all() for name in views)


def _copy_of(view: Any) -> Any:
    return view.clone() if hasattr(view, "clone") else view.copy()
