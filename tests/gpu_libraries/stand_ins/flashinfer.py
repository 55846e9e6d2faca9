"""Stands in for FlashInfer 0.7.8: its conventions, and the parameters that concern the adapter."""

import math
import sys

import torch
from plain_attention import attend_each, check_indices, from_pages, spans

__version__ = "stand-in"


class _Wrapper:
    def __init__(self, float_workspace_buffer, kv_layout="NHD", *, backend="auto"):
        assert float_workspace_buffer.dtype == torch.uint8 and kv_layout == "NHD"

    def _remember(
        self, q_sums, heads, kv_heads, head_dim, *, head_dim_vo=None, causal=False, sm_scale=None,
        window_left=-1, logits_soft_cap=None, q_data_type=torch.float16, kv_data_type=None,
        fixed_split_size=None, disable_split_kv=False,
    ):  # fmt: skip
        self._q_sums, self._scale = q_sums, sm_scale
        self._shapes = [
            (heads, head_dim),
            (kv_heads, head_dim),
            (kv_heads, head_dim_vo or head_dim),
        ]
        self._dtypes = [q_data_type, *2 * [kv_data_type or q_data_type]]
        self._options = {"causal": causal, "left": window_left, "softcap": logits_soft_cap}

    def _attend(
        self, q, k, v, keys_of, sinks=None, *, k_scale=1.0, v_scale=1.0, out=None, return_lse=False
    ):
        assert [x.shape[-2:] for x in (q, k, v)] == self._shapes
        assert [x.dtype for x in (q, k, v)] == self._dtypes
        assert len(q) == self._q_sums[-1] and out.is_contiguous()
        k, v = k.double() * k_scale, v.double() * v_scale
        out, lse = attend_each(
            q, self._q_sums, lambda b: (keys_of(k, b), keys_of(v, b)), out,
            scale=self._scale, sinks=sinks, **self._options,
        )  # fmt: skip
        return (out, lse / math.log(2)) if return_lse else out


class BatchPrefillWithRaggedKVCacheWrapper(_Wrapper):
    def plan(self, qo_indptr, kv_indptr, num_qo_heads, num_kv_heads, head_dim_qk, **keywords):
        self._keys = spans(kv_indptr)
        self._remember(qo_indptr, num_qo_heads, num_kv_heads, head_dim_qk, **keywords)

    def run(self, q, k, v, **keywords):
        return self._attend(q, k, v, lambda x, b: x[self._keys[b]], **keywords)


class BatchPrefillWithPagedKVCacheWrapper(_Wrapper):
    def plan(
        self, qo_indptr, paged_kv_indptr, paged_kv_indices, paged_kv_last_page_len, num_qo_heads,
        num_kv_heads, head_dim_qk, page_size, **keywords,
    ):  # fmt: skip
        check_indices(paged_kv_last_page_len)
        self._pages = [paged_kv_indices[span] for span in spans(paged_kv_indptr)]
        self._lengths = []
        for pages, last in zip(self._pages, paged_kv_last_page_len.tolist()):
            assert 1 <= last <= page_size if len(pages) else last == 0
            self._lengths.append(max(len(pages) - 1, 0) * page_size + last)
        self._remember(qo_indptr, num_qo_heads, num_kv_heads, head_dim_qk, **keywords)

    def run(self, q, paged_kv_cache, **keywords):
        return self._attend(q, *paged_kv_cache, self._keys_of, **keywords)

    def _keys_of(self, cache, b):
        return from_pages(cache, self._pages[b], self._lengths[b])


class BatchDecodeWithPagedKVCacheWrapper(BatchPrefillWithPagedKVCacheWrapper):
    def __init__(self, float_workspace_buffer, kv_layout="NHD", *, use_tensor_cores=False):
        super().__init__(float_workspace_buffer, kv_layout)

    def plan(self, indptr, indices, last_page_len, *shape, **keywords):
        assert not {"causal", "head_dim_vo"} & keywords.keys()
        one_each = torch.arange(len(indptr), dtype=torch.int32)
        super().plan(one_each, indptr, indices, last_page_len, *shape, **keywords)


class _WithSinks:
    """The kernel is compiled for what the constructor is told."""

    def __init__(
        self, float_workspace_buffer, kv_layout="NHD", *, backend="auto",
        q_data_type=torch.bfloat16, kv_data_type=torch.bfloat16, head_dim_qk=128, head_dim_vo=128,
        window_left=-1,
    ):  # fmt: skip
        self._compiled = (q_data_type, kv_data_type, head_dim_qk, head_dim_vo, window_left >= 0)

    def run(self, q, paged_kv_cache, sink, sm_scale, **keywords):
        k, v = paged_kv_cache
        has_window = self._options["left"] >= 0
        assert self._compiled == (q.dtype, k.dtype, k.shape[-1], v.shape[-1], has_window)
        assert sink.dtype == torch.float32
        self._scale = sm_scale
        return self._attend(q, k, v, self._keys_of, sink, **keywords)


class BatchAttentionWithAttentionSinkWrapper(_WithSinks, BatchPrefillWithPagedKVCacheWrapper):
    pass


class BatchDecodeWithAttentionSinkWrapper(_WithSinks, BatchDecodeWithPagedKVCacheWrapper):
    pass


class BatchMLAPagedAttentionWrapper:
    def __init__(self, float_workspace_buffer, *, backend="auto"):
        assert float_workspace_buffer.dtype == torch.uint8

    def plan(
        self, qo_indptr, kv_indptr, kv_indices, kv_len_arr, num_heads, head_dim_ckv, head_dim_kpe,
        page_size, causal, sm_scale, q_data_type, kv_data_type,
    ):  # fmt: skip
        check_indices(kv_len_arr)
        assert torch.equal(kv_indptr.diff(), (kv_len_arr + page_size - 1) // page_size)
        self._q_sums, self._lengths = qo_indptr, kv_len_arr
        self._pages = [kv_indices[span] for span in spans(kv_indptr)]
        sizes = head_dim_ckv, head_dim_kpe
        self._shapes = [(count, size) for count in (num_heads, page_size) for size in sizes]
        self._options = {"causal": causal, "scale": sm_scale}

    def run(self, q_nope, q_pe, ckv_cache, kpe_cache, out=None, lse=None, return_lse=False):
        assert [x.shape[1:] for x in (q_nope, q_pe, ckv_cache, kpe_cache)] == self._shapes
        caches = torch.cat((ckv_cache, kpe_cache), -1)[:, :, None], ckv_cache[:, :, None]
        out, lse = attend_each(
            torch.cat((q_nope, q_pe), -1), self._q_sums,
            lambda b: [from_pages(x, self._pages[b], self._lengths[b]) for x in caches], out,
            **self._options,
        )  # fmt: skip
        return (out, lse / math.log(2)) if return_lse else out


sys.modules["flashinfer.mla"] = sys.modules[__name__]
