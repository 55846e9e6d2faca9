"""varlen_attn has no CPU kernel, so these give PyTorch's own function a plain one to call."""

from collections import Counter

import pytest

pytestmark = [pytest.mark.usefixtures("needs_torch"), pytest.mark.long]

# The conventions are flash attention's.
WITH_A_CPU_KERNEL = """
import sys
from pathlib import Path
import torch
import attndiff

def forward(q, k, v, cu_q, cu_k, max_q, max_k, dropout, causal, debug, *, scale=None,
            window_size_left=-1, window_size_right=-1, seqused_k=None, block_table=None, **_):
    out, lse = torch.full_like(q, torch.nan), torch.full(q.shape[1::-1], torch.nan)
    for b in range(len(cu_q) - 1):
        rows = slice(cu_q[b], cu_q[b + 1])
        used = None if seqused_k is None else int(seqused_k[b])
        keys, values = (
            (x[cu_k[b]:cu_k[b + 1]] if block_table is None else x[block_table[b]].flatten(0, 1))
            [:used].double().repeat_interleave(q.shape[1] // x.shape[-2], 1) for x in (k, v)
        )
        n, m = len(q[rows]), len(keys)
        assert n <= max_q and m <= max_k
        ahead = torch.arange(m) - torch.arange(n)[:, None] - (m - n)
        scores = torch.einsum("ihd,jhd->hij", q[rows].double(), keys) * scale
        if window_size_left >= 0:
            scores.masked_fill_(ahead < -window_size_left, -torch.inf)
        if window_size_right >= 0:
            scores.masked_fill_(ahead > window_size_right, -torch.inf)
        out[rows] = torch.einsum("hij,jhd->ihd", scores.softmax(-1).nan_to_num(), values)
        lse[:, rows] = scores.logsumexp(-1).nan_to_num(neginf=torch.inf)
    return out, lse, *(torch.empty(0) for _ in range(3))

library = torch.library.Library("aten", "IMPL")
library.impl("_flash_attention_forward", forward, "CPU")
sys.path.append(str(Path(attndiff.__file__).parents[2] / "adapters"))
from torch_varlen import Varlen
"""


def test_layouts_windows_and_the_lse_are_mapped(sweep, write):
    common = {"batch": 3, "dtype": "fp16", "kv_heads": 2, "lse": "true", "page_size": 256}
    layouts = "[dense, packed, right-padded, paged]"
    run = sweep(
        f"{write('plain.py', WITH_A_CPU_KERNEL)}:Varlen",
        {**common, "layout": layouts, "q_len": "[1, same, 30]", "window": "[none, 5]"},
        {**common, "layout": layouts, "causal": "false", "window_right": "[none, 2]", "scale": 0.3},
        {**common, "layout": "paged", "kv_len": 600, "q_len": 7, "lengths": "with-empty"},
        {**common, "layout": "left-padded"},
        {**common, "layout": "paged", "page_size": 16},
        {"dtype": "fp32"},
    )
    assert Counter(run.verdicts) == {"pass": 33, "unsupported": 3}  # the last three matrices


def test_the_cpu_is_declined(adapter):
    with pytest.raises(NotImplementedError, match="no CPU kernel for varlen_attn"):
        adapter("torch_varlen", "Varlen")
