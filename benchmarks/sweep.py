"""Times `attndiff run sweep.yaml` beside torch_sweep.py, on a GPU.

Every Python process of both sides starts through warmed.py. The stretch in which those import
PyTorch and cuDNN compiles is taken off each side's time, and all else counts, from the start of the
command to its exit.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from commands import CALLS_BY_REPEAT, HERE, timed

BACK_ENDS = ("torch-flash", "torch-cudnn", "torch-efficient")
FLAGS_BY_REPEAT = {1: (), 0: ("--repeat", "0")}


class WarmedPython:
    """An interpreter that goes through warmed.py."""

    def __init__(self, folder: Path) -> None:
        self._path, self._spans = folder / "python", folder / "spans"

    def path_for(self, back_ends: Sequence[str]) -> Path:
        words = (sys.executable, HERE / "warmed.py", self._spans, ",".join(back_ends))
        self._path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        self._path.chmod(0o755)
        return self._path

    def take_seconds(self) -> float:
        """How long the processes since the last call took to warm up, side by side."""
        times = [float(word) for word in self._spans.read_text().split()]
        self._spans.unlink()
        if max(times[::2]) > min(times[1::2]):
            raise SystemExit("a worker was restarted")
        return max(times) - min(times)


def script_seconds(python: WarmedPython) -> float:
    command = [python.path_for(BACK_ENDS), HERE / "torch_sweep.py"]
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start - python.take_seconds()


def attndiff_seconds(
    program: Path, python: WarmedPython, flags: Sequence[str], back_ends: Sequence[str]
) -> tuple[float, list[dict[str, Any]]]:
    lineup = [f"--python={python.path_for(back_ends)}", *(f"--impl={name}" for name in back_ends)]
    run = timed(program, "run", str(HERE / "sweep.yaml"), *lineup, *flags)
    return run.seconds - python.take_seconds(), run.results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a GPU build")
    parser.add_argument(
        "--at-once",
        type=int,
        choices=(1, 2, 3),
        default=len(BACK_ENDS),
        help="back ends in one run of attndiff, where the GPU takes few processes. The times are "
        "summed, so attndiff then starts and computes the truth more often than the script",
    )
    arguments = parser.parse_args()
    program = arguments.build.resolve() / "attndiff"
    with tempfile.TemporaryDirectory() as folder:
        python = WarmedPython(Path(folder))
        theirs = script_seconds(python)
        print(f"The script: {theirs:.1f} s", flush=True)
        for repeat, flags in FLAGS_BY_REPEAT.items():
            runs = [
                attndiff_seconds(program, python, flags, BACK_ENDS[i : i + arguments.at_once])
                for i in range(0, len(BACK_ENDS), arguments.at_once)
            ]
            ours = sum(seconds for seconds, _ in runs)
            results = [result for _, of_run in runs for result in of_run]
            checked, total, kernels = (
                sum(result[field] or 0 for result in results)
                for field in ("rows_checked", "rows_total", "wall_seconds")
            )
            print(
                f"{' '.join(flags) or 'By default'}: {ours:.1f} s, {theirs / ours:.2f}x, for "
                f"{len(results)} results and {checked / total:.0%} of their rows. "
                f"The implementations' own calls take {CALLS_BY_REPEAT[repeat]} x {kernels:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
