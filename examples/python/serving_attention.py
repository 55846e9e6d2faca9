"""Every mask and score option, 8-bit caches and the log-sum-exp, on the dense layout.

attndiff run smoke --impl examples/python/serving_attention.py:attention --set softcap=30
"""

from __future__ import annotations

import torch


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    scale: float,
    causal: bool,
    top_left: bool,
    window: int | None,
    window_right: int | None,
    chunk: int | None,
    mask: torch.Tensor | None,
    softcap: float | None,
    alibi_slopes: torch.Tensor | None,
    sinks: torch.Tensor | None,
    k_scale: torch.Tensor | None,
    v_scale: torch.Tensor | None,
    v_head_dim: int | None,  # named only to say that V's head size may differ
    return_lse: bool,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    heads, q_len = q.shape[1:3]
    kv_heads, kv_len = k.shape[1:3]
    k = dequantised(k, k_scale).repeat_interleave(heads // kv_heads, dim=1)
    v = dequantised(v, v_scale).repeat_interleave(heads // kv_heads, dim=1)
    key = torch.arange(kv_len, device=q.device)
    position = torch.arange(q_len, device=q.device)[:, None] + (0 if top_left else kv_len - q_len)

    scores = scale * (q.float() @ k.mT)
    if softcap is not None:
        scores = softcap * torch.tanh(scores / softcap)
    if alibi_slopes is not None:
        scores -= alibi_slopes[:, None, None] * (position - key).abs()
    if mask is not None:
        scores = scores.where(mask, -torch.inf) if mask.dtype == torch.bool else scores + mask
    if causal:
        scores.masked_fill_(key > position, -torch.inf)
    if window is not None:
        scores.masked_fill_(key <= position - window, -torch.inf)
    if window_right is not None:
        scores.masked_fill_(key > position + window_right, -torch.inf)
    if chunk is not None:
        scores.masked_fill_(key // chunk != position // chunk, -torch.inf)

    lse = scores.logsumexp(dim=-1)
    if sinks is not None:
        lse = torch.logaddexp(lse, sinks[:, None])
    shift = lse.masked_fill(lse.isneginf(), 0)  # a row that sees no key is zero
    out = (scores - shift[..., None]).exp() @ v
    return (out, lse) if return_lse else out


def dequantised(codes: torch.Tensor, scales: torch.Tensor | None) -> torch.Tensor:
    if scales is None:
        return codes.float()
    if scales.shape[-1] > 1:  # one for each 32 channels
        scales = scales.repeat_interleave(32, dim=-1)[..., : codes.shape[-1]]
    return codes.float() * scales
