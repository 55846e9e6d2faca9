"""The baseline: fp64 attention in PyTorch, in chunks of queries that skip masked blocks."""

from __future__ import annotations

import torch

# Scores in one chunk. Larger chunks do more masked work, and smaller ones leave the GPU idle.
USUAL_SCORES = 1 << 27


def causal_attention(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, scores_in_chunk: int = USUAL_SCORES
) -> torch.Tensor:
    """Takes [heads, length, head_dim]. The last query lines up with the last key."""
    heads, q_len, head_dim = q.shape
    kv_len = k.shape[1]
    q, k, v = q.double() * head_dim**-0.5, k.double(), v.double()
    chunk = min(q_len, max(64, scores_in_chunk // (heads * kv_len)))
    future = torch.ones(chunk, chunk, dtype=torch.bool, device=q.device).triu(1)
    out = torch.empty_like(q)
    for first in range(0, q_len, chunk):
        rows = min(chunk, q_len - first)
        seen = kv_len - q_len + first + rows
        scores = q[:, first : first + rows] @ k[:, :seen].mT
        scores[:, :, -rows:].masked_fill_(future[:rows, :rows], -torch.inf)
        out[:, first : first + rows] = scores.softmax(-1) @ v[:, :seen]
    return out
