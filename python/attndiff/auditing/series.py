"""Calls that differ only in their layers' own tensors, of which only the first need be read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

from torch import Tensor

from attndiff.auditing.call_reader import PLAIN_TYPES, CallReader, reason_of, writes_to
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


def columns_of(values: Values, calls: int = 1) -> Columns:
    return {name: [x] * calls if isinstance(x, Tensor) else x for name, x in values.items()}


class _Member(NamedTuple):
    call: KeptCall
    place: Place
    given: Given
    own: list[Any]  # in the order of the convention's `of_layer`, and then the output


def series_in(
    kept: list[tuple[KeptCall, Place]], has_stepped: bool, decline: Decline
) -> Iterator[Series]:
    """`has_stepped` if another step has begun since, which may have written to a cache."""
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
        yield from _read(members, decline)


def _read(members: list[_Member], decline: Decline) -> Iterator[Series]:
    call, _, given, own = members[0]
    reader, places = call.reader, [member.place for member in members]
    try:
        values = reader.with_outputs(reader.inputs(given), call.results)
    except Exception as error:
        for place in places:
            decline(reader.source, place, reason_of(error))
        return
    columns = columns_of(values, len(members))
    names = *reader.source.convention.of_layer.values(), "out"
    if len(members) > 1:
        if "lse" in values or not all(map(_is_view, map(values.get, names), own)):
            for member in members:
                yield from _read([member], decline)
            return
        for name, column in zip(names, zip(*(member.own for member in members))):
            if name in columns:
                columns[name][1:] = column[1:]
    yield Series(reader.source, call.inner, columns, places)


def _is_view(read: Tensor | None, given: Any) -> bool:
    """Rather than a copy, as of inputs that autocast rounds."""
    if read is None or type(given) not in PLAIN_TYPES:
        return read is given
    return bool(read.data_ptr() == given.data_ptr() and read.dtype == given.dtype)
