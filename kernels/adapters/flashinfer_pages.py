"""A call's keys as FlashInfer's plan() describes them."""

from __future__ import annotations

import math
from typing import Any

import torch

from attndiff.call import Call
from attndiff.gpu_library import Views
from attndiff.query_rows import prefix_sums


def head_shape(call: Call) -> tuple[int, int, int]:
    _, heads, _, head_dim = call.buffers["q"].shape
    return heads, call.buffers["k"].shape[1], head_dim


def paged_arguments(call: Call, views: Views) -> tuple[Any, ...]:
    """Those of plan() from the pages' prefix sums to the page size.

    Without a page table, each sequence's slots are its one page.
    """
    outer, _, page_size, _ = views["k"].shape
    own_page = torch.arange(outer, dtype=torch.int32, device=views["k"].device)
    table = views.get("page_table", own_page[:, None])
    lengths = views.get("kv_lens", torch.full_like(own_page, page_size))
    pages = (lengths + page_size - 1) // page_size
    is_used = torch.arange(table.shape[1], device=table.device) < pages[:, None]
    in_last_page = lengths - (pages - 1).clamp(min=0) * page_size
    return prefix_sums(pages), table[is_used], in_last_page, *head_shape(call), page_size


def split_keywords(call: Call) -> dict[str, object]:
    if "splits" not in call.integers:
        return {}
    if call.integers["splits"] == 1:
        return {"disable_split_kv": True}
    pages = call.buffers["page_table"].shape[1]
    return {"fixed_split_size": math.ceil(pages / call.integers["splits"])}
