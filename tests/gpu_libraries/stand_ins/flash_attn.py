"""Stands in for flash-attention 2.8.3: its signatures and conventions, and none of its kernels.

STAND_IN_ROCM gives it the ways of `ck` or `triton`.
"""

import math
import os
import sys
from types import SimpleNamespace

import torch
from plain_attention import (
    attend,
    check_indices,
    from_pages,
    of_heads,
    stacked,
    varlen,
    with_atomics,
)

__version__ = "stand-in"

if _ROCM := os.environ.get("STAND_IN_ROCM"):
    torch.version.hip = "7.0"
    _interface = SimpleNamespace(USE_TRITON_ROCM=_ROCM == "triton")
    sys.modules["flash_attn.flash_attn_interface"] = _interface


def flash_attn_func(
    q, k, v, dropout_p=0.0, softmax_scale=None, causal=False, window_size=(-1, -1), softcap=0.0,
    alibi_slopes=None, deterministic=False, return_attn_probs=False,
):  # fmt: skip
    assert not (softcap and dropout_p)
    slopes = of_heads(alibi_slopes, len(q))
    options = (softmax_scale, causal, *window_size, softcap, slopes, None, dropout_p, True)
    sequences = zip(with_atomics(q, deterministic), k, v)
    out, lse = stacked(attend(*each, *options) for each in sequences)
    return (out.to(q.dtype), _marked(lse), None) if return_attn_probs else out.to(q.dtype)


def flash_attn_varlen_func(
    q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, dropout_p=0.0,
    softmax_scale=None, causal=False, window_size=(-1, -1), softcap=0.0, alibi_slopes=None,
    deterministic=False, return_attn_probs=False, block_table=None,
):  # fmt: skip
    assert block_table is None or (k.shape[1] % 256 == 0 and _ROCM != "triton")
    out, lse = varlen(
        q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, block_table,
        scale=softmax_scale, causal=causal, left=window_size[0], right=window_size[1],
        softcap=softcap, slopes=alibi_slopes, dropout=dropout_p,
    )  # fmt: skip
    return (out, _marked(lse).T, None) if return_attn_probs else out


def flash_attn_with_kvcache(
    q, k_cache, v_cache, k=None, v=None, rotary_cos=None, rotary_sin=None, cache_seqlens=None,
    cache_batch_idx=None, cache_leftpad=None, block_table=None, softmax_scale=None, causal=False,
    window_size=(-1, -1), softcap=0.0, rotary_interleaved=True, alibi_slopes=None, num_splits=0,
    return_softmax_lse=False,
):  # fmt: skip
    check_indices(*(x for x in (cache_seqlens, cache_leftpad, block_table) if x is not None))
    size = k_cache.shape[1]
    assert block_table is None or size % 256 == 0
    table = torch.arange(len(q), dtype=torch.int32)[:, None] if block_table is None else block_table
    if cache_seqlens is None and _ROCM == "ck":
        cache_seqlens = len(q) * [0]
    results = []
    for b, queries in enumerate(q):
        end = size if cache_seqlens is None else int(cache_seqlens[b])
        if k is not None:
            positions, keys = torch.arange(end, end + k.shape[1]), k[b]
            if rotary_cos is not None:
                assert rotary_cos.dtype == q.dtype and len(rotary_cos) >= size * table.shape[1]
                turn = (
                    rotary_cos[positions, None],
                    rotary_sin[positions, None],
                    rotary_interleaved,
                )
                queries, keys = _rotated(queries, *turn), _rotated(keys, *turn)
            slots = (table[b, positions // size].long(), positions % size)
            k_cache[slots], v_cache[slots] = keys, v[b]
            end += len(keys)
        start = 0 if cache_leftpad is None else int(cache_leftpad[b])
        seen = (from_pages(cache, table[b], end)[start:] for cache in (k_cache, v_cache))
        options = (softmax_scale, causal, *window_size, softcap, of_heads(alibi_slopes, len(q)))
        results.append(attend(queries, *seen, *options, by_key=True))
    out, lse = stacked(results)
    return (out.to(q.dtype), _marked(lse)) if return_softmax_lse else out.to(q.dtype)


def _rotated(x, cos, sin, interleaved):
    half = cos.shape[-1]
    first = 2 * torch.arange(half) if interleaved else torch.arange(half)
    second = first + (1 if interleaved else half)
    turned = x.clone()
    turned[..., first] = x[..., first] * cos - x[..., second] * sin
    turned[..., second] = x[..., first] * sin + x[..., second] * cos
    return turned


def _marked(lse):
    return torch.where(lse.isneginf(), {"ck": -math.inf, "triton": 0}.get(_ROCM, math.inf), lse)
