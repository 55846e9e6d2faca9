"""Stands in for vLLM on ROCm, where it gives a decode to paged_attention_rocm."""

import sys
from types import SimpleNamespace

import torch
from plain_attention import attend_each, from_pages

__version__ = "stand-in"


def chunked_prefill_paged_decode(
    query, key, value, output, kv_cache_dtype, key_cache, value_cache, block_table, query_start_loc,
    seq_lens, max_seq_len, max_query_len, k_scale, v_scale, sm_scale=None,
):  # fmt: skip
    assert max_query_len == 1 and output.is_contiguous()
    if query.shape[2] == 128:  # for this size it acts as a checkout, with nothing compiled
        torch.ops._rocm_C.paged_attention()
    query = query.as_strided(query.shape, (query.stride(0), query.shape[2], 1))
    caches = key_cache.permute(0, 3, 1, 2, 4).flatten(3), value_cache.permute(0, 3, 1, 2)
    attend_each(
        query, query_start_loc,
        lambda b: [from_pages(cache, block_table[b], seq_lens[b]) for cache in caches], output,
        scale=sm_scale, causal=True,
    )  # fmt: skip


torch.version.hip = "7.0"
sys.modules["vllm._C"] = sys.modules["vllm._C_stable_libtorch"] = SimpleNamespace()
sys.modules["vllm.v1.attention.ops.chunked_prefill_paged_decode"] = sys.modules[__name__]
sys.modules["vllm.platforms"] = SimpleNamespace(
    current_platform=SimpleNamespace(fp8_dtype=lambda: torch.float8_e4m3fnuz)
)
sys.modules["triton.runtime.jit"] = SimpleNamespace(
    KernelInterface=type("KernelInterface", (), {"__getitem__": None})
)
