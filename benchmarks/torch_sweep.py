"""The baseline for sweep.yaml: its shapes on three back ends, in plain PyTorch.

Each shape gets random inputs and one chunked fp64 reference. Each back end is called once, and
every row is compared on the GPU. It goes through the shapes twice, as attndiff does for its two
kinds of input, and prints a line after each time.
"""

from __future__ import annotations

import itertools

import torch
from chunked_reference import causal_attention
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

BACK_ENDS = (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION)
SHAPES = list(
    itertools.product(
        (True, False), [1 << n for n in range(10, 18)], (64, 128), (torch.float16, torch.bfloat16)
    )
)


def inputs_of(
    is_prefill: bool, keys: int, head_dim: int, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    k, v = torch.randn(2, 1, 8, keys, head_dim, dtype=dtype, device="cuda")
    return torch.randn(1, 8, keys if is_prefill else 1, head_dim, dtype=dtype, device="cuda"), k, v


def attend(back_end: SDPBackend, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(back_end):
        return scaled_dot_product_attention(q, k, v, is_causal=q.shape[2] > 1)


def worst_error(q: Tensor, k: Tensor, v: Tensor) -> float:
    truth = causal_attention(q[0], k[0], v[0], 1 << 28)
    errors = []
    for back_end in BACK_ENDS:
        out = attend(back_end, q, k, v)[0]
        errors.append(((out - truth).norm(dim=-1) / truth.norm(dim=-1)).max())
    return float(torch.stack(errors).max())


if __name__ == "__main__":
    for _ in range(2):
        print(max(worst_error(*inputs_of(*shape)) for shape in SHAPES), flush=True)
