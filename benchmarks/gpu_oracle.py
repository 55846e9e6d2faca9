"""Times the GPU oracle beside chunked PyTorch on causal prefills, and prints a table.

The oracle's time includes generating its inputs and summing what the budgets need. PyTorch is
handed its inputs, and gets the best of three chunk sizes. Only unmasked work is counted.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from pathlib import Path

import torch
from chunked_reference import causal_attention

HEADS = 8


def time_torch(tokens: int, head_dim: int) -> float:
    q, k, v = torch.randn(3, HEADS, tokens, head_dim, dtype=torch.float64, device="cuda")
    seconds = []
    for scores in (1 << 26, 1 << 28, 1 << 30):
        # A long call pays for its own warming up.
        for _ in range(2 if tokens < 1 << 16 else 1):
            torch.cuda.synchronize()
            start = time.perf_counter()
            causal_attention(q, k, v, scores)
            torch.cuda.synchronize()
            seconds.append(time.perf_counter() - start)
    torch.cuda.empty_cache()
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a GPU build, with benchmark-gpu-oracle")
    parser.add_argument("--tokens", type=int, nargs="+", default=[1 << n for n in range(14, 18)])
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    command = [build / "benchmarks/benchmark-gpu-oracle", build / "lib/attndiff/gpu/liboracle.so"]

    print(f"{torch.cuda.get_device_name()}, {HEADS} heads, PyTorch {torch.__version__}\n")
    print("| Head size | Tokens | Oracle, TFLOP/s | PyTorch | Speed-up | Memory | From Eigen |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for head_dim in (64, 128):
        for tokens in arguments.tokens:
            case = f"q_len=same kv_len={tokens} heads={HEADS} head_dim={head_dim} inputs=normal"
            ours = json.loads(subprocess.check_output([*command, case]))
            theirs = time_torch(tokens, head_dim)
            work = 2 * HEADS * head_dim * tokens * (tokens + 1) / 1e12
            print(
                f"| {head_dim} | {tokens:,} | {work / ours['seconds']:.1f} | {work / theirs:.1f} "
                f"| {theirs / ours['seconds']:.2f}x | {ours['bytes'] / 2**30:.2f} GiB "
                f"| {ours['from_eigen']:.0e} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
