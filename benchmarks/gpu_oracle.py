"""Times the GPU oracle beside chunked PyTorch on causal prefills, and prints a table.

The oracle's time includes generating its inputs and summing what the budgets need. PyTorch is
handed its inputs, and gets the best of three chunk sizes. Only unmasked work is counted.

With --gradients, it times the oracle of gradients beside the forward one instead. That counts all
that a run spends on their truth: allocating and freeing, the inputs, the softmax, five products and
the budgets' sums. The output and log-sum-exp that a backward kernel is handed are its inputs. Its
own worker makes them, in one more forward time, which is not counted.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from pathlib import Path
from typing import Any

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


def time_oracle(build: Path, library: str, tokens: int, head_dim: int) -> Any:
    case = f"q_len=same kv_len={tokens} heads={HEADS} head_dim={head_dim} inputs=normal"
    program = build / "benchmarks/benchmark-gpu-oracle"
    return json.loads(
        subprocess.check_output([program, build / "lib/attndiff/gpu" / library, case])
    )


def forward_teraflops(tokens: int, head_dim: int) -> float:
    return 2 * HEADS * head_dim * tokens * (tokens + 1) / 1e12


def forward_row(build: Path, tokens: int, head_dim: int) -> str:
    ours = time_oracle(build, "liboracle.so", tokens, head_dim)
    theirs = time_torch(tokens, head_dim)
    work = forward_teraflops(tokens, head_dim)
    return (
        f"{work / ours['seconds']:.1f} | {work / theirs:.1f} | {theirs / ours['seconds']:.2f}x "
        f"| {ours['bytes'] / 2**30:.2f} GiB | {ours['from_eigen']:.0e}"
    )


def gradient_row(build: Path, tokens: int, head_dim: int) -> str:
    forward = time_oracle(build, "liboracle.so", tokens, head_dim)["seconds"]
    ours = time_oracle(build, "libgradient_oracle.so", tokens, head_dim)
    return (
        f"{forward:.3f} | {ours['seconds']:.3f} | {ours['seconds'] / forward:.2f}x "
        f"| {ours['bytes'] / 2**30:.2f} GiB | {ours['value_gap']:.0e} | {ours['budget_gap']:.0e}"
    )


FORWARD_COLUMNS = ["Oracle, TFLOP/s", "PyTorch", "Speed-up", "Memory", "From Eigen"]
GRADIENT_COLUMNS = ["Forward, s", "Gradients, s", "Ratio", "Memory", "Value gap", "Budget gap"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a GPU build, with benchmark-gpu-oracle")
    parser.add_argument("--tokens", type=int, nargs="+", default=[1 << n for n in range(14, 18)])
    parser.add_argument("--gradients", action="store_true", help="time the oracle of gradients")
    arguments = parser.parse_args()
    row = gradient_row if arguments.gradients else forward_row
    columns = GRADIENT_COLUMNS if arguments.gradients else FORWARD_COLUMNS

    print(f"{torch.cuda.get_device_name()}, {HEADS} heads, PyTorch {torch.__version__}\n")
    print(f"| Head size | Tokens | {' | '.join(columns)} |")
    print("|--:" * (2 + len(columns)) + "|")
    for head_dim in (64, 128):
        for tokens in arguments.tokens:
            cells = row(arguments.build.resolve(), tokens, head_dim)
            print(f"| {head_dim} | {tokens:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
