"""Times whole attndiff commands on a GPU, start-up included, and prints a line for each."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# The judged call, one for the invariants, one with other contents, and the rerun.
CALLS_BY_REPEAT = {0: 1, 1: 4}
POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Run:
    seconds: float
    results: list[dict[str, Any]]
    written_at: list[float]  # for each result, from the start
    searches: list[dict[str, Any]]


def timed(program: Path, *arguments: str, status: int = 0) -> Run:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        command = [str(program), *arguments, "--device", "gpu", "--out", folder]
        stored, found = Path(folder, "results.jsonl"), Path(folder, "bisect.json")
        written_at: list[float] = []
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            running = True
            while running:
                time.sleep(POLL_SECONDS)
                running = process.poll() is None
                lines = stored.read_bytes().splitlines() if stored.exists() else []
                written_at += [time.perf_counter() - start] * (len(lines) - len(written_at))
        seconds = time.perf_counter() - start
        log.seek(0)
        printed = log.read()
        if process.returncode != status or "WARNING" in printed:
            raise SystemExit(f"{command} gave {process.returncode}:\n{printed}")
        searches = json.loads(found.read_text())["searches"] if found.exists() else []
    return Run(seconds, [json.loads(line) for line in lines], written_at, searches)


def million_tokens(program: Path) -> None:
    """The long case follows a short one, so its time is that between their lines."""
    cases = [f"--case=q_len=same kv_len={n} heads=8 inputs=telescope" for n in ("1k", "1M")]
    for repeat, calls in CALLS_BY_REPEAT.items():
        run = timed(program, "run", *cases, "--impl", "torch-flash", "--repeat", str(repeat))
        result = run.results[1]
        kernel, whole = result["wall_seconds"], run.written_at[1] - run.written_at[0]
        print(
            f"1M-token prefill, --repeat {repeat}: {result['rows_checked']:,} rows in "
            f"{whole:.2f} s = {calls} x {kernel:.2f} s of the kernel + "
            f"{whole - calls * kernel:.2f} s, after {run.written_at[0]:.1f} s of start-up"
        )


def threshold(program: Path) -> None:
    search = ("long-decode", "--impl", "seeded-lost-key", "--set", "inputs=telescope")
    run = timed(program, "bisect", *search, "--range", "1..1M", status=1)
    print(f"Decode threshold: {run.searches[0]['failing'][0]['first']:,} in {run.seconds:.2f} s")


def fused(program: Path) -> None:
    tokens = 1 << 14
    for head_dim in (64, 128):
        case = f"q_len=same kv_len={tokens} heads=8 inputs=telescope head_dim={head_dim}"
        result = timed(program, "run", "--case", case, "--impl", "fused").results[0]
        speed = 2 * 8 * head_dim * tokens * (tokens + 1) / result["device_seconds"] / 1e12
        print(f"fused, fp16, 16K tokens, head size {head_dim}: {speed:.1f} TFLOP/s")


BENCHMARKS: dict[str, Callable[[Path], None]] = {
    run.__name__: run for run in (million_tokens, threshold, fused)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a GPU build")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    arguments = parser.parse_args()
    for name in arguments.only:
        BENCHMARKS[name](arguments.build.resolve() / "attndiff")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
