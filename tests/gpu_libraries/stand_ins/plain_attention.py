"""The formula that the stand-ins share, in fp64, for one sequence at a time."""

import math
import os
import random

import torch


def attend(
    q, k, v, scale, causal, left=-1, right=-1, softcap=0.0, slopes=None, sinks=None, dropout=0.0,
    by_key=False,
):  # fmt: skip
    """Takes [tokens, heads, channels]. Gives that, and the natural log-sum-exp [tokens, heads].

    With `by_key`, a causal ALiBi adds slope * key, as in flash-attention's kernels and CK's.
    """
    k, v = (x.double().repeat_interleave(q.shape[1] // x.shape[1], dim=1) for x in (k, v))
    scores = scale * torch.einsum("ihd,jhd->ihj", q.double(), k)
    if softcap:
        scores = softcap * torch.tanh(scores / softcap)
    ahead = (torch.arange(len(k)) - torch.arange(len(k) - len(q), len(k))[:, None])[:, None]
    right = 0 if causal else right
    if slopes is not None:
        distance = -torch.arange(len(k)) if by_key and (left, right) == (-1, 0) else ahead.abs()
        scores = scores - slopes.double()[:, None] * distance
    hidden = ((ahead > right) & (right >= 0)) | ((-ahead > left) & (left >= 0))
    scores = scores.masked_fill(hidden, -math.inf)
    lse = scores.logsumexp(-1)
    if sinks is not None:
        lse = torch.logaddexp(lse, sinks.double())
    weights = (scores - lse.nan_to_num(math.nan, neginf=0)[..., None]).exp().masked_fill(hidden, 0)
    weights = torch.nn.functional.dropout(weights.contiguous(), dropout)
    return torch.einsum("ihj,jhd->ihd", weights, v), lse.float()


def with_atomics(q, deterministic):
    """Under STAND_IN_ATOMICS, only a deterministic mode gives dq the same last bits each time."""
    if q.requires_grad and not deterministic and "STAND_IN_ATOMICS" in os.environ:
        q = q.double()
        q.register_hook(lambda dq: dq * (1 + random.uniform(-1, 1) * 2**-14))
    return q


def of_heads(slopes, batch):
    """The Triton back ends take only a row for each sequence. attndiff's rows are all alike."""
    assert slopes is None or (slopes.ndim == 2 and len(slopes) == batch)
    return None if slopes is None else slopes[0]


def spans(sums):
    check_indices(sums)
    return [slice(start, end) for start, end in zip(sums.tolist(), sums[1:].tolist())]


def from_pages(cache, pages, length):
    """The first tokens of those pages, from [pages, page size, heads, channels]."""
    check_indices(pages)
    return cache[pages.long()].flatten(0, 1)[: int(length)]


def attend_each(q, q_sums, keys_of, out=None, **options):
    """Rows after the last sequence are left as they are."""
    v_head_dim = keys_of(0)[1].shape[-1]
    out = q.new_full((*q.shape[:2], v_head_dim), math.nan) if out is None else out
    lse = torch.full(q.shape[:2], math.nan)
    for sequence, rows in enumerate(spans(q_sums)):
        out[rows], lse[rows] = attend(q[rows], *keys_of(sequence), **options)
    return out, lse


def varlen(q, k, v, q_sums, k_sums, max_q, max_k, block_table, slopes, **options):
    keys = spans(k_sums)
    options.update(slopes=of_heads(slopes, len(keys)), by_key=True)
    assert q_sums.diff().max() <= max_q and k_sums.diff().max() <= max_k

    def keys_of(b):
        if block_table is None:
            return k[keys[b]], v[keys[b]]
        return [from_pages(x, block_table[b], keys[b].stop - keys[b].start) for x in (k, v)]

    return attend_each(q, q_sums, keys_of, **options)


def stacked(results):
    """As [batch, tokens, heads, channels] and [batch, heads, tokens]."""
    outs, lses = zip(*results)
    return torch.stack(outs), torch.stack(lses).mT


def check_indices(*tensors):
    for tensor in tensors:
        assert tensor.dtype == torch.int32 and tensor.is_contiguous()
