"""A call's queries as serving libraries take them: one sequence after another, with no padding."""

from __future__ import annotations

import math

import torch

from attndiff.call import Call
from attndiff.conventions.arguments import Values, as_packed, as_rows


def is_ragged(call: Call) -> bool:
    """Whether padding must be taken out. A decode's empty sequence keeps its one row."""
    return "q_lens" in call.buffers and call.buffers["q"].shape[2] > 1


def longest_query(call: Call) -> int:
    return call.integers.get("max_q_len", call.buffers["q"].shape[2])


def prefix_sums(lengths: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0))


def even_sums(count: int, length: int, device: torch.device) -> torch.Tensor:
    return torch.arange(count + 1, dtype=torch.int32, device=device) * length


def owners(starts: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """For each entry of a list with these prefix sums, its sequence and its place in that."""
    entry = torch.arange(count, device=starts.device)
    sequence = torch.searchsorted(starts[1:-1], entry, right=True)
    return sequence, entry - starts[sequence]


class QueryRows:
    """`q` is [tokens, heads, head_dim], a view wherever strides can say that.

    Padding must be on the right. Without `trim` the host reads nothing, so a graph can hold the
    work, and `q` then has spare rows after the last token.
    """

    def __init__(self, call: Call, views: dict[str, torch.Tensor], trim: bool = True) -> None:
        self._call, self._views = call, views
        batch, _, slots, _ = views["q"].shape
        device = views["q"].device
        self.q = views["q"].transpose(1, 2).flatten(0, 1)
        self._row_of_slot: torch.Tensor | None = None
        if "cu_seqlens_q" in views:
            self.starts = views["cu_seqlens_q"]
        elif not is_ragged(call):
            self.starts = even_sums(batch, slots, device)
        else:
            self.starts = prefix_sums(views["q_lens"])
            count = int(self.starts[-1]) if trim else batch * longest_query(call)
            sequence, place = owners(self.starts, count)
            self.q = self.q[sequence * slots + place.clamp(max=slots - 1)]
            rows = self.starts[:-1, None] + torch.arange(slots, device=device)
            self._row_of_slot = rows.flatten().clamp(max=count - 1)

    def values(self, **rows: torch.Tensor | None) -> Values:
        """The call's inputs with its queries packed. `rows` are [tokens, heads, ...] too."""
        inputs = {name: x for name, x in self._views.items() if name not in ("out", "lse")}
        return {
            **self._call.values(inputs),
            "cu_seqlens_q": self.starts,
            "max_q_len": longest_query(self._call),
            **{name: as_packed(x) for name, x in {"q": self.q, **rows}.items() if x is not None},
        }

    def store_packed(self, outputs: Values) -> None:
        """Those of a function's outputs that the call asks for."""
        for name in outputs.keys() & self._views.keys():
            self.store(name, as_rows(outputs[name]))

    def q_with_heads_together(self) -> torch.Tensor:
        """For a kernel that is told only the stride between tokens."""
        return self.q if self.q.stride(1) == self.q.shape[2] else self.q.contiguous()

    def output(self) -> torch.Tensor:
        """Contiguous rows to write: the harness's own if they are, and otherwise full of NaN."""
        out = self._views["out"].transpose(1, 2)
        if self._row_of_slot is None and out.is_contiguous():
            return out.flatten(0, 1)
        return out.new_full((len(self.q), *out.shape[2:]), math.nan)

    def store(self, name: str, rows: torch.Tensor) -> None:
        """Puts [tokens, heads, ...] in the output of that name."""
        target = self._views[name].transpose(1, 2)
        if rows.data_ptr() == target.data_ptr():
            return
        if self._row_of_slot is not None:
            rows = rows[self._row_of_slot]
        target.copy_(torch.unflatten(rows, 0, target.shape[:2]))
