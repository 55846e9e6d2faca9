"""Plain functions that read each form of an engine's call, as plugin.h describes it."""

import inspect

import numpy as np

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def wide(array):
    return array.astype(np.float64) if isinstance(array, np.ndarray) else array.double().numpy()


def e4m3(codes):
    exponent, fraction = codes >> 3 & 15, (codes & 7) / 8
    return np.where(exponent == 0, fraction / 64, (1 + fraction) * 2.0 ** (exponent - 7))


def values(cache, kv_format, scale, block_scales):
    cache = wide(cache)
    if block_scales is not None:
        pairs, blocks = cache.astype(int), wide(block_scales).astype(int)
        cache = E2M1[np.stack((pairs & 15, pairs >> 4), -1)].reshape(*pairs.shape[:-1], -1)
        if kv_format == "mxfp4":
            cache = cache * np.repeat(2.0 ** (blocks - 127), 32, -1)
        else:
            cache = cache * np.repeat(e4m3(blocks), 16, -1)
    return cache if scale is None else cache * wide(scale)


def attention(
    q: np.ndarray, k, v, *, causal, scale, kv_lens, q_lens=None, packed_q=False, cu_seqlens_q=None,
    page_table=None, kv_indptr=None, kv_indices=None, kv_tiles=False, tree_mask=None,
    v_head_dim=None, kv_format=None, k_scale=None, v_scale=None, token_scales=False,
    k_block_scales=None, v_block_scales=None, q_scale=None, out_format=None, out_scale=None,
):  # fmt: skip
    q = wide(q) * (1 if q_scale is None else wide(q_scale))
    k = values(k, kv_format, k_scale, k_block_scales)
    v = values(v, kv_format, v_scale, v_block_scales)
    if kv_tiles:
        k = k.swapaxes(2, 3).reshape(*k.shape[:2], k.shape[3], -1)
        v = v.swapaxes(3, 4).reshape(*v.shape[:2], -1, v.shape[3])
    out = np.zeros((*q.shape[:3], v.shape[3]))
    for b, keys in enumerate(kv_lens.tolist()):
        first, end = cu_seqlens_q[b : b + 2].tolist() if packed_q else (0, int(q_lens[b]))
        if end == first:
            continue
        rows = 0 if packed_q else b, slice(None), slice(first, end)
        pages = page_table[b] if kv_indptr is None else kv_indices[kv_indptr[b] : kv_indptr[b + 1]]
        own_k, own_v = (
            np.repeat(np.concatenate(x[pages.tolist()], 1)[:, :keys], q.shape[1] // x.shape[1], 0)
            for x in (k, v)
        )
        queries = end - first
        seen = np.tri(queries, keys, keys - queries, dtype=bool)
        if tree_mask is not None:
            seen[:, keys - queries :] &= wide(tree_mask)[b, :queries, :queries] != 0
        scores = np.where(seen, scale * q[rows] @ own_k.swapaxes(1, 2), -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        out[rows] = weights @ own_v / weights.sum(-1, keepdims=True)
    return out if out_scale is None else (out / wide(out_scale)).clip(-448, 448)


def torch_attention(q, k, v, **keywords):
    import torch

    return torch.from_numpy(attention(q, k, v, **keywords))


# The same keywords, without the annotation that asks for NumPy.
torch_attention.__signature__ = inspect.Signature(
    [p.replace(annotation=p.empty) for p in inspect.signature(attention).parameters.values()]
)


def write(k_new: np.ndarray, v_new, slot_mapping, k, v):
    for token, slot in enumerate(slot_mapping.tolist()):
        if slot >= 0:
            page, slot = divmod(slot, k.shape[2])
            k[page, :, slot], v[page, :, slot] = k_new[0, :, token], v_new[0, :, token]


def torch_write(slot_mapping, k, v, k_new, v_new):
    write(k_new, v_new, slot_mapping, k, v)


def write_skipped_too(k_new: np.ndarray, v_new, slot_mapping, k, v):
    write(k_new, v_new, slot_mapping.clip(0), k, v)
