#!/usr/bin/env python3
"""Sweeps many tiny cases, and prints the memory in use against the results written so far."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LENGTHS = 16
TABLE_ROWS = 10
SAMPLE_SECONDS = 0.05


@dataclass
class Sample:
    results: int
    seconds: float
    driver_mib: float
    worker_mib: float


def resident_mib(process: int) -> float:
    """0 once it has ended."""
    with contextlib.suppress(OSError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
    return 0


def children_of(parent: int) -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                children.append(int(stat.parent.name))
    return children


def watch(driver: subprocess.Popen[bytes], results: Path, start: float) -> list[Sample]:
    """Samples from the first result, by which time every worker has started, to the end."""
    while driver.poll() is None and not (results.exists() and results.stat().st_size):
        time.sleep(SAMPLE_SECONDS / 10)
    if not results.exists():
        return []
    workers = children_of(driver.pid)
    samples: list[Sample] = []
    written = 0
    with results.open("rb") as file:
        while not samples or driver.poll() is None:
            while block := file.read(1 << 20):
                written += block.count(b"\n")
            largest = max(map(resident_mib, workers), default=0)
            seconds = time.monotonic() - start
            samples.append(Sample(written, seconds, resident_mib(driver.pid), largest))
            time.sleep(SAMPLE_SECONDS)
    return samples


def print_table(samples: list[Sample], total: int) -> None:
    """Each row has the most that was seen since the row before."""
    rows: dict[int, list[Sample]] = {}
    for sample in samples:
        rows.setdefault(math.ceil(sample.results * TABLE_ROWS / total), []).append(sample)
    print(f"{'results':>10} {'seconds':>8} {'driver MiB':>11} {'largest worker MiB':>19}")
    for row in rows.values():
        driver = max(sample.driver_mib for sample in row)
        worker = max(sample.worker_mib for sample in row)
        print(f"{row[-1].results:>10,} {row[-1].seconds:>8.1f} {driver:>11.1f} {worker:>19.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other flags go to `attndiff run`. A million results take 2 GB under TMPDIR.",
    )
    parser.add_argument("cases", type=int, help=f"rounded up to a multiple of {LENGTHS}")
    parser.add_argument(
        "--attndiff", default=Path(__file__).resolve().parents[1] / "build/attndiff"
    )
    parser.add_argument("--impl", default="cpu")
    parser.add_argument("--device", default="cpu")
    arguments, flags = parser.parse_known_args()
    seeds = math.ceil(arguments.cases / LENGTHS)
    with tempfile.TemporaryDirectory() as folder:
        suite, out = Path(folder, "tiny.yaml"), Path(folder, "out")
        suite.write_text(
            f"matrices: [{{kv_len: 1..{LENGTHS}, seed: 1..{seeds}, heads: 1, head_dim: 16,"
            " dtype: fp32, inputs: normal}]"
        )
        command = [arguments.attndiff, "run", suite, "--out", out, *flags]
        command += ["--impl", arguments.impl, "--device", arguments.device]
        start = time.monotonic()
        with Path(folder, "summary").open("w+") as summary:
            with subprocess.Popen(command, stdout=summary) as driver:
                samples = watch(driver, out / "results.jsonl", start)
            summary.seek(0)
            last_line = summary.readlines()[-1:]
    if samples:
        print_table(samples, seeds * LENGTHS)
    for line in last_line:
        print(line.partition(" Results:")[0])
    return driver.returncode


if __name__ == "__main__":
    sys.exit(main())
