"""Calls that differ only in their layers' own tensors, of which only the first need be read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

from torch import Tensor

from attndiff.auditing.call_reader import PLAIN_TYPES, CallReader, reason_of, writes_to
from attndiff.auditing.graphs import is_capturing
from attndiff.auditing.listeners import Place, Source
from attndiff.conventions.arguments import Values
from attndiff.conventions.convention import Given

# The values of several calls: each is a number that they share, or a list with an entry for each.
# The first tensor of a list has the shape and the strides by which to read them all.
Columns = dict[str, Any]
# Is told of a call that cannot be judged, and why.
Decline = Callable[[Source, Place, str], None]

_NUMBERS = frozenset((int, float, bool, str))


class KeptCall(NamedTuple):
    """A call that has been made, with its arguments as they were given."""

    reader: CallReader
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    results: list[Any]
    inner: list[Source]
    watched: list[Tensor]
    writes: int  # to those, so far


class Series(NamedTuple):
    source: Source
    inner: list[Source]
    columns: Columns
    places: list[Place]

    def values_of(self, number: int) -> Values:
        values = dict(self.columns)
        for name, column in self.columns.items():
            if isinstance(column, list):
                first, x = column[0], column[number]
                values[name] = x if x is first else x.as_strided(first.shape, first.stride())
        return values


def columns_of(values: Values) -> Columns:
    return {name: [x] if isinstance(x, Tensor) else x for name, x in values.items()}


class _Member(NamedTuple):
    call: KeptCall
    place: Place
    given: Given
    own: list[Any]  # in the order of the convention's `of_layer`, and then the output


def series_in(
    kept: list[tuple[KeptCall, Place]], has_stepped: bool, decline: Decline
) -> Iterator[Series]:
    """`has_stepped` if another step has begun since, which may have written to a cache."""
    if is_capturing():  # by other means than PyTorch's
        for call, place in kept:
            decline(call.reader.source, place, "a graph was being captured before its copy")
        return
    alike: dict[object, list[_Member]] = defaultdict(list)
    for call, place in kept:
        reader, arguments, keywords, results, inner, watched, writes = call
        if writes_to(watched) != writes or (has_stepped and results[0].is_inference()):
            decline(reader.source, place, "the program changed its tensors before their copy")
            continue
        given, names = reader.given(arguments, keywords), reader.source.convention.of_layer
        own: list[Any] = [*map(given.get, names), results[0]]
        forms = [(x.shape, x.stride(), x.dtype) if type(x) in PLAIN_TYPES else id(x) for x in own]
        rest = [x if type(x) in _NUMBERS else id(x) for n, x in given.items() if n not in names]
        key = reader, results[0].device, len(results), *inner, *given, *forms, *rest
        alike[key].append(_Member(call, place, given, own))
    for members in alike.values():
        first, places = members[0].call, [member.place for member in members]
        try:
            columns = _columns_of_alike(members)
        except Exception as error:
            for place in places:
                decline(first.reader.source, place, reason_of(error))
        else:
            yield Series(first.reader.source, first.inner, columns, places)


def _columns_of_alike(members: list[_Member]) -> Columns:
    reader = members[0].call.reader
    readings = (reader.with_outputs(reader.inputs(m.given), m.call.results) for m in members)
    values, names = next(readings), (*reader.source.convention.of_layer.values(), "out")
    if "lse" not in values and all(map(_is_view, map(values.get, names), members[0].own)):
        others = [dict(zip(names, member.own)) for member in members[1:]]
    else:
        others = list(readings)
    return {
        name: [x, *[other.get(name, x) for other in others]] if isinstance(x, Tensor) else x
        for name, x in values.items()
    }


def _is_view(read: Tensor | None, given: Any) -> bool:
    """Rather than a copy, as of inputs that autocast rounds."""
    if read is None or type(given) not in PLAIN_TYPES:
        return read is given
    return bool(read.data_ptr() == given.data_ptr() and read.dtype == given.dtype)
