"""attndiff run smoke --impl examples/python/torch_attention.py:attention

Autograd gives its backward pass, so it takes the cases of `attention-backward` too.
"""

from __future__ import annotations

import torch


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    causal: bool,
    window: int | None,
    sinks: torch.Tensor | None,
    scale: float,
) -> torch.Tensor:
    heads, q_len = q.shape[1:3]
    kv_heads, kv_len = k.shape[1:3]
    k, v = (x.float().repeat_interleave(heads // kv_heads, dim=1) for x in (k, v))
    scores = scale * (q.float() @ k.mT)

    # The last query lines up with the last key.
    positions = torch.arange(kv_len - q_len, kv_len, device=q.device)
    distance = positions[:, None] - torch.arange(kv_len, device=q.device)
    if causal:
        scores.masked_fill_(distance < 0, -torch.inf)
    if window is not None:
        scores.masked_fill_(distance >= window, -torch.inf)

    total = scores.logsumexp(dim=-1, keepdim=True)
    if sinks is not None:
        total = torch.logaddexp(total, sinks[:, None, None])
    total = total.masked_fill(total.isneginf(), 0)  # a row that sees no key is zero
    return ((scores - total).exp() @ v).to(q.dtype)
