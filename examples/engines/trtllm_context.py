"""TensorRT-LLM's attention over packed prompts with no cache, as a plain function.

attndiff run smoke --impl examples/engines/trtllm_context.py:attention --set layout=packed
"""

from __future__ import annotations

import torch
from tensorrt_llm._torch.attention_backend.interface import PredefinedAttentionMask
from tensorrt_llm._torch.attention_backend.utils import get_attention_backend


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    causal: bool,
    cu_seqlens_q: torch.Tensor,
    cu_seqlens_kv: torch.Tensor,
) -> torch.Tensor:
    if q.dtype == torch.float32 or not torch.equal(cu_seqlens_q, cu_seqlens_kv):
        raise NotImplementedError("wrapped for whole prompts in 16 bits")
    _, heads, tokens, head_dim = q.shape
    lengths = cu_seqlens_q.diff().cpu()
    backend = get_attention_backend("TRTLLM")
    layer = backend(layer_idx=0, num_heads=heads, head_dim=head_dim, num_kv_heads=k.shape[1])
    # What the engine's scheduler would fill in.
    metadata = backend.Metadata(
        max_num_requests=len(lengths), max_num_tokens=tokens, kv_cache_manager=None
    )
    metadata.seq_lens = lengths
    metadata.num_contexts = len(lengths)
    metadata.request_ids = list(range(len(lengths)))
    metadata.max_seq_len = int(lengths.max())
    metadata.prepare()
    fused = torch.cat([x[0].transpose(0, 1).flatten(1) for x in (q, k, v)], dim=1)
    mask = PredefinedAttentionMask.CAUSAL if causal else PredefinedAttentionMask.FULL
    out: torch.Tensor = layer.forward(fused, None, None, metadata, attention_mask=mask)
    return out.reshape(1, tokens, heads, head_dim).transpose(1, 2)
