"""Times the GPU's screen beside PyTorch's flash kernel on causal prefills, and prints a table.

The screen's time includes generating its inputs and summing what the budgets need. PyTorch is
handed its inputs. Only unmasked work is counted, and each time is the median of three.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import time
from itertools import product
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

HEADS = 8
DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


def time_flash(dtype: str, head_dim: int, tokens: int) -> float:
    q, k, v = torch.randn(3, 1, HEADS, tokens, head_dim, dtype=DTYPES[dtype], device="cuda")
    seconds = []
    with torch.inference_mode(), sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        for _ in range(4):
            torch.cuda.synchronize()
            start = time.perf_counter()
            scaled_dot_product_attention(q, k, v, is_causal=True)
            torch.cuda.synchronize()
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built benchmark-gpu-oracle")
    parser.add_argument("library", type=Path, help="lib/attndiff/gpu/liboracle.so")
    parser.add_argument("--tokens", type=int, nargs="+", default=[1 << n for n in range(14, 18)])
    arguments = parser.parse_args()
    shapes = list(product(DTYPES, (64, 128), arguments.tokens))
    cases = [
        f"q_len=same kv_len={tokens} heads={HEADS} head_dim={head_dim} dtype={dtype} inputs=normal"
        for dtype, head_dim, tokens in shapes
    ]
    command = [arguments.program.resolve(), "--screen", arguments.library.resolve(), *cases]
    lines = subprocess.check_output(command).splitlines()

    print(f"{torch.cuda.get_device_name()}, {HEADS} heads, PyTorch {torch.__version__}\n")
    print("| dtype | Head size | Tokens | Screen, TFLOP/s | Flash | Time over flash's | Error |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for (dtype, head_dim, tokens), line in zip(shapes, lines):
        ours = json.loads(line)
        theirs = time_flash(dtype, head_dim, tokens)
        work = 2 * HEADS * head_dim * tokens * (tokens + 1) / 1e12
        print(
            f"| {dtype} | {head_dim} | {tokens:,} | {work / ours['seconds']:.0f} "
            f"| {work / theirs:.0f} | {ours['seconds'] / theirs:.2f} "
            f"| {ours['in_budgets']:.4f} budgets |",
            flush=True,
        )


if __name__ == "__main__":
    main()
