"""vLLM's own Triton attention over a paged cache, as a plain function.

attndiff run smoke --impl examples/engines/vllm_unified.py:attention --set layout=paged
"""

from __future__ import annotations

import torch
from vllm.v1.attention.ops.triton_unified_attention import unified_attention


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    causal: bool,
    window: int | None,
    sinks: torch.Tensor | None,
    scale: float,
    page_table: torch.Tensor,
    q_lens: torch.Tensor,
    kv_lens: torch.Tensor,
    max_q_len: int,
    max_kv_len: int,
    softcap: float = 0.0,
) -> torch.Tensor:
    if not causal or q.dtype == torch.float32 or k.shape[2] % 16:
        raise NotImplementedError("wrapped for causal 16-bit cases, in pages of 16n keys")
    # The engine packs its tokens, and attndiff pads each sequence's queries.
    is_token = torch.arange(q.shape[2], device=q.device) < q_lens[:, None]
    tokens = q.transpose(1, 2)[is_token]
    written = torch.full_like(tokens, torch.nan)
    unified_attention(
        q=tokens,
        k=k.transpose(1, 2),  # a view, so the cache keeps its strides and poison
        v=v.transpose(1, 2),
        out=written,
        cu_seqlens_q=torch.nn.functional.pad(q_lens.cumsum(0, dtype=torch.int32), (1, 0)),
        max_seqlen_q=max_q_len,
        seqused_k=kv_lens,
        max_seqlen_k=max_kv_len,
        softmax_scale=scale,
        causal=True,
        window_size=(-1, -1) if window is None else (window - 1, 0),
        block_table=page_table,
        softcap=softcap,
        q_descale=None,
        k_descale=None,
        v_descale=None,
        sinks=sinks,
    )
    out = q.new_zeros(q.shape)
    out.transpose(1, 2)[is_token] = written
    return out
