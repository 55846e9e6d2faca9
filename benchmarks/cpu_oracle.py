"""Times the Eigen oracle or the screen beside PyTorch's fp64 attention on the CPU.

Both do one causal prefill on the same number of threads, which ATTNDIFF_THREADS sets. The oracle's
time includes generating its inputs and summing what the budgets need; PyTorch is handed its inputs.
The two take turns, since a shared machine changes speed. Each figure is the median of the turns.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

HEADS = 8
HEAD_DIMS = (64, 128)
BACK_ENDS = {"flash": SDPBackend.FLASH_ATTENTION, "math": SDPBackend.MATH}
# The math back end holds every score, and takes seconds. The choice is made on a shorter prefill,
# which only flatters it.
TRIAL_TOKENS = 1024
# After one to warm up.
CALLS_IN_TURN = 3


def time_oracle(command: list[str], tokens: int, head_dim: int, repeats: int) -> dict[str, Any]:
    case = (
        f"q_len=same kv_len={tokens} heads={HEADS} kv_heads={HEADS} head_dim={head_dim} "
        "causal=true inputs=normal dtype=fp16"
    )
    done = subprocess.run([*command, case, str(repeats)], stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed with status {done.returncode}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def time_torch(
    back_end: str, tokens: int, head_dim: int, repeats: int, clock: Callable[[], float]
) -> float:
    q, k, v = torch.randn(3, 1, HEADS, tokens, head_dim, dtype=torch.float64)
    seconds = []
    with torch.inference_mode(), sdpa_kernel(BACK_ENDS[back_end]):
        for _ in range(1 + repeats):
            start = clock()
            scaled_dot_product_attention(q, k, v, is_causal=True)
            seconds.append(clock() - start)
    return statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built benchmark-eigen-oracle")
    parser.add_argument("--tokens", type=int, default=4096)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument(
        "--cpu-time", action="store_true", help="count CPU time, for one thread on a busy machine"
    )
    parser.add_argument("--screen", action="store_true", help="time the screen in Eigen's place")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} does not exist; build benchmark-eigen-oracle first")
    if min(arguments.tokens, arguments.repeats) < 1:
        parser.error("--tokens and --repeats must be at least 1")
    tokens, repeats = arguments.tokens, arguments.repeats
    clock = time.process_time if arguments.cpu_time else time.perf_counter

    print(f"Causal, {tokens} tokens, {HEADS} heads, PyTorch {torch.__version__}\n")
    name = "Screen" if arguments.screen else "Eigen oracle"
    print(f"| Head size | Threads | {name} | GFLOP/s | PyTorch | Speed-up |")
    print("|---|---|---|---|---|---|")
    for head_dim in HEAD_DIMS:
        command = [str(arguments.program.resolve()), *(["--screen"] if arguments.screen else [])]
        oracle = time_oracle(command, tokens, head_dim, 1)
        torch.set_num_threads(oracle["threads"])
        timed = partial(time_torch, head_dim=head_dim, clock=clock, repeats=CALLS_IN_TURN)
        back_end = min(BACK_ENDS, key=partial(timed, tokens=min(tokens, TRIAL_TOKENS)))
        field = "cpu_seconds" if arguments.cpu_time else "seconds"
        turns = [
            (time_oracle(command, tokens, head_dim, CALLS_IN_TURN)[field], timed(back_end, tokens))
            for _ in range(repeats)
        ]
        ours, theirs = map(statistics.median, zip(*turns))
        print(
            f"| {head_dim} | {oracle['threads']} | {ours * 1e3:.1f} ms ({oracle['simd']}) "
            f"| {4 * head_dim * oracle['pairs'] / ours / 1e9:.0f} "
            f"| {theirs * 1e3:.1f} ms ({back_end}) | {theirs / ours:.2f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
