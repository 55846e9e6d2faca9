"""The parts of a call that are taken off a GPU, since a whole cache is far too large."""

from __future__ import annotations

from math import lcm
from typing import NamedTuple

import torch
from torch import Tensor

from attndiff.conventions.arguments import Values

_BY_QUERY = ("q", "out", "lse", "mask")
_NEW_KEYS = ("k_new", "v_new")
_OF_CACHE = ("k", "v", "k_scale", "v_scale")
_OF_SEQUENCE = ("q_lens", "q_starts", "kv_lens", "kv_starts", "tree_mask")
_PREFIX_SUMS = ("cu_seqlens_q", "cu_seqlens_kv")
_OF_HEAD = ("sinks", "alibi_slopes")
_SLICED = {*_BY_QUERY, *_NEW_KEYS, *_OF_CACHE, *_OF_SEQUENCE, *_PREFIX_SUMS, *_OF_HEAD}
_OF_KEYS = {"kv_lens", "kv_starts", "cu_seqlens_kv", "k_scale", "v_scale"}
_BOUND_TO_ALL_QUERIES = {"q_lens", "q_starts", "tree_mask", *_NEW_KEYS}
_BY_POSITION = {"causal", "window", "window_right", "chunk", "alibi_slopes", "cu_seqlens_q"}
_BY_POSITION |= _BOUND_TO_ALL_QUERIES
_SAMPLED_ROWS = 64
_SAMPLED_TOKENS = 8
# A call is a prompt if its sequences have so many queries on average, which no draft has.
_LEAST_PROMPT = 16
_FEW_QUERIES = 4
# Of a prompt. A bulky one holds the queries of all sequences.
_MOST_PARTS, _MOST_BULKY_PARTS = 32, 4
# A mask grows with the square of a prompt, so only some of its rows are taken.
_MOST_MASK_ROWS = 128
# Where no argument bounds a sequence's length, more keys than this cost more than asking for it.
_MOST_KEYS_UNASKED = 1 << 15
_MOST_BYTES_COPIED_WHOLE = 1 << 16


class Heads(NamedTuple):
    """Of one sequence of a tensor that is cheaper to copy whole than to make a view of."""

    whole: Tensor
    outer: int
    first: int
    number: int


def is_paged(values: Values) -> bool:
    return "page_table" in values or "kv_indptr" in values


def has_v_in_k(values: Values) -> bool:
    k, v = values["k"], values["v"]
    return bool(
        v.shape[-1] < k.shape[-1] and v.data_ptr() == k.data_ptr() and v.stride() == k.stride()
    )


def sample_of(values: Values, turn: int) -> list[Values]:
    """Parts that are calls of their own. The host reads nothing.

    The first is one KV head of one sequence. Each comes within as many turns as there are heads, or
    twice as many as there are sequences, and in time so does each pair. A prompt comes only once,
    so a few rows of that sequence's other heads follow, and of one head of each other sequence.
    """
    if "token_wise" in values:
        return [_some_tokens_of(values)]
    outers, _, q_slots, _ = values["q"].shape
    kv_heads, sums = values["k"].shape[1], values.get("cu_seqlens_q")
    sequences = outers if sums is None else sums.shape[0] - 1
    sequence = (turn + turn // lcm(kv_heads, sequences)) % sequences
    is_prompt = q_slots * outers >= _LEAST_PROMPT * sequences
    is_small = q_slots == 1 and not is_prompt and values["q"].nbytes <= _MOST_BYTES_COPIED_WHOLE
    parts = [_part_of(values, sequence, turn % kv_heads, is_small)]
    if q_slots > _MOST_MASK_ROWS and _is_by_mask_alone(values):
        _keep_spaced_rows(parts[0], _MOST_MASK_ROWS)
    if not is_prompt:
        return parts
    is_bulky = sums is not None and not _BOUND_TO_ALL_QUERIES.isdisjoint(values)
    for i in range(kv_heads == 1, min(sequences, _MOST_BULKY_PARTS if is_bulky else _MOST_PARTS)):
        part = _part_of(values, (sequence + i) % sequences, (turn + i) % kv_heads if i else None)
        part["rows"] = _FEW_QUERIES * part["q"].shape[1]
        if _is_by_mask_alone(values):
            _keep_spaced_rows(part, _FEW_QUERIES)
        elif _BOUND_TO_ALL_QUERIES.isdisjoint(values):
            _keep_last_rows(part)
        parts.append(part)
    return parts


def _some_tokens_of(values: Values) -> Values:
    """Of a merge or a gather, in which one head of one sequence is a single row."""
    tokens, heads = values["q"].shape[:2]
    step = -(-tokens // _SAMPLED_TOKENS)
    part = {**values, "part_of_sequences": 1, "rows": _SAMPLED_TOKENS * heads}
    for name in _SLICED.intersection(values):
        part[name] = values[name][(tokens - 1) % step :: step]
    return part


def _part_of(values: Values, sequence: int, kv_head: int | None, is_small: bool = False) -> Values:
    """None stands for all heads."""
    part = {**values, "part_sequence": sequence, "rows": _SAMPLED_ROWS}
    head, heads = 0, values["k"].shape[1]
    group = values["q"].shape[1] // heads
    if kv_head is not None:
        head, heads, part["part_head"] = kv_head, 1, kv_head
    paged = is_paged(values)
    for name in _SLICED.intersection(values):
        x = values[name]
        if is_small and name in ("q", "out"):
            part[name] = Heads(x, sequence, head * group, heads * group)
        elif name in _BY_QUERY:
            part[name] = _narrowed(x, sequence, head * group, heads * group)
        elif name in _NEW_KEYS or (name in _OF_CACHE and not paged):
            part[name] = _narrowed(x, sequence, head, heads)
        elif name in _OF_HEAD:
            part[name] = x[head * group : (head + heads) * group]
        elif name in _OF_SEQUENCE:
            part[name] = x[sequence : sequence + 1]
        elif name in _PREFIX_SUMS:
            part[name] = x[sequence : sequence + 2]
    if paged:
        pages = _pages_of(values, sequence)
        part.update(_gathered(values, pages, slice(head, head + heads)))
        part["page_table"] = torch.arange(len(pages), dtype=torch.int32, device="cpu")[None]
        for name in ("kv_indptr", "kv_indices"):
            part.pop(name, None)
    if has_v_in_k(values):
        part["v_in_k"] = part.pop("v").shape[-1]
    return part


def _is_by_mask_alone(values: Values) -> bool:
    return "mask" in values and _BY_POSITION.isdisjoint(values)


def _keep_rows(part: Values, rows: slice | Tensor) -> None:
    for name in _BY_QUERY:
        if name in part and part[name].shape[2] > 1:
            part[name] = part[name][:, :, rows]
    part["part_of_queries"] = 1


def _keep_spaced_rows(part: Values, most: int) -> None:
    q_slots = part["q"].shape[2]
    step = -(-q_slots // most)
    _keep_rows(part, slice((q_slots - 1) % step, q_slots, step))
    part.pop("plain_mask", None)


def _keep_last_rows(part: Values) -> None:
    """Where the last query lines up with the last key, no row depends on those before it."""
    q_slots = part["q"].shape[2]
    if part.get("top_left"):
        if not part.get("causal") or q_slots > part["k"].shape[2] or _OF_KEYS & part.keys():
            return
        part.update((name, part[name][:, :, :q_slots]) for name in "kv" if name in part)
        del part["top_left"]
    if (sums := part.get("cu_seqlens_q")) is None:
        _keep_rows(part, slice(q_slots - _FEW_QUERIES, q_slots))
    elif "mask" not in part:  # whose rows are a sequence's own
        first = sums[1:] - _FEW_QUERIES
        rows = first + torch.arange(_FEW_QUERIES, device=sums.device)
        _keep_rows(part, rows.clamp(0, q_slots - 1))
        part["cu_seqlens_q"] = (sums - first).clamp(min=0)


def on_host(values: Values) -> Values:
    """The whole call, with only those pages of a cache that it names."""
    if values["q"].is_cpu and values["k"].is_cpu:
        return values
    whole = dict(values)
    if is_paged(values):
        if "page_table" in values:
            name = "page_table"
            named = values[name][:, : _pages_for(int(values["kv_lens"].max()), values)]
        else:
            name = "kv_indices"
            named = values[name][: int(values["kv_indptr"].max())]
        pages, whole[name] = named.clamp(0, len(values["k"]) - 1).unique(return_inverse=True)
        whole.update(_gathered(values, pages, slice(None)))
    shares = has_v_in_k(whole)
    whole.update(
        (n, x.cpu()) for n, x in whole.items() if isinstance(x, Tensor) and (n != "v" or not shares)
    )
    if shares:
        whole["v"] = whole["k"][..., : values["v"].shape[-1]]
    return whole


def _narrowed(x: Tensor, outer: int, first_head: int, heads: int) -> Tensor:
    """x[outer : outer + 1, first_head : first_head + heads] at a third of the cost. A dimension
    of 1 is broadcast, or holds all sequences."""
    (outers, all_heads, *rest), strides = x.shape, x.stride()
    start = x.storage_offset() + (outer * strides[0] if outers > 1 else 0)
    if all_heads == 1:
        return x.as_strided((1, 1, *rest), strides, start)
    return x.as_strided((1, heads, *rest), strides, start + first_head * strides[1])


def _page_size(values: Values) -> int:
    return int(values["k"].shape[-2])


def _pages_for(keys: int, values: Values) -> int:
    if "kv_starts" in values:  # which may lie anywhere in a row of the table
        return int(values["page_table"].shape[1])
    return max(-(-keys // _page_size(values)), 1)


def _pages_of(values: Values, sequence: int) -> Tensor:
    """At least the sequence's own, and after those any."""
    named: Tensor = (
        values["page_table"][sequence] if "page_table" in values else values["kv_indices"]
    )
    keys = values.get("max_kv_len", len(named) * _page_size(values))
    if "max_kv_len" not in values and keys > _MOST_KEYS_UNASKED:
        keys = int(values["kv_lens"][sequence])
    count = min(_pages_for(keys, values), len(named))
    if "page_table" not in values and count > 0:
        entries = torch.arange(count, device=named.device) + values["kv_indptr"][sequence]
        named = named[entries.clamp(0, len(named) - 1)]
    return named[:count].clamp(0, len(values["k"]) - 1)


def _gathered(values: Values, pages: Tensor, heads: slice) -> Values:
    gathered: Values = {}
    for name in _OF_CACHE:
        if (x := values.get(name)) is None:
            continue
        if name == "v" and has_v_in_k(values):
            gathered[name] = gathered["k"][..., : x.shape[-1]]
            continue
        # Not every release of PyTorch indexes fp8.
        codes = x.view(torch.uint8) if x.element_size() == 1 else x
        codes = codes[:, heads] if x.shape[1] > 1 else codes
        is_by_page = name in "kv" or x.shape[0] > 1 or x.shape[2] > 1
        gathered[name] = (codes[pages] if is_by_page else codes).view(x.dtype)
    return gathered
