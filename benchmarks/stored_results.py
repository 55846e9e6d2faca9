#!/usr/bin/env python3
"""Times the commands that read stored results, in CPU seconds, and gives their peak memory."""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NAMES = ("sound", "broken", "narrow", "drifting")
SHARDS = 4
MATRIX: dict[str, list[Any]] = {
    "q_len": [1, 4],
    "kv_len": [16, 63, 64, 65, 200, 512, 1000, 2048, 4095, 4096, 8192, 16384, 32768],
    "batch": [1, 3],
    "head_dim": [64, 128],
    "dtype": ["fp16", "bf16"],
    "layout": ["dense", "packed", "paged"],
    "window": ["none", 8],
    "inputs": ["normal", "telescope"],
}
CASES_OF_SEED = math.prod(map(len, MATRIX.values()))
KERNEL = (
    "flash::flash_fwd_splitkv_kernel<Flash_fwd_kernel_traits<{head_dim}, 64, 128, 4, false, false, "
    "cutlass::{dtype}_t, Flash_kernel_traits<{head_dim}, 64, 128, 4>>, {layout}, false, true>"
)
SWEEP = ("run", "suite.yaml", "--device=cpu", *(f"--impl={name}.yaml" for name in NAMES))
COMMANDS = {
    "report, HTML": ("report", "after", "--format=html"),
    "report, Markdown": ("report", "after", "--format=markdown"),
    "report, JUnit": ("report", "after", "--format=junit"),
    "report, CSV": ("report", "after", "--format=csv"),
    "report --baseline, HTML": ("report", "after", "--format=html", "--baseline=before"),
    "report --baseline, CSV": ("report", "after", "--format=csv", "--baseline=before"),
    "compare": ("compare", "before", "after"),
    "merge": ("merge", *(f"shard{i}" for i in range(SHARDS)), "--out=merged", "--overwrite"),
    "run --resume": (*SWEEP, "--out=after", "--resume"),
    "run --resume --baseline": (*SWEEP, "--out=after", "--resume", "--baseline=before"),
}


def measured(program: Path, *words: str) -> tuple[float, float]:
    """CPU seconds, and MB."""
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen([program, *words], stdout=subprocess.DEVNULL, stderr=errors) as process,
    ):
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            errors.seek(0)
            raise SystemExit(f"{program} {' '.join(words)} failed:\n{errors.read()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def members(**fields: Any) -> str:
    return json.dumps(fields, separators=(",", ":"))[1:-1]


def hash_of_ids(ids: list[int]) -> str:
    """As numeric/hash.hpp folds them."""
    mask, key = 2**64 - 1, 0
    for one in ids:
        key = (key + (one + 1) * 0x9E3779B97F4A7C15) & mask
        key = ((key ^ key >> 30) * 0xBF58476D1CE4E5B9) & mask
        key = ((key ^ key >> 27) * 0x94D049BB133111EB) & mask
        key ^= key >> 31
    return f"{key:016x}"


def sample_run(program: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record and a result of one real case, on the implementations of the sweep."""
    case = "--case=layout=paged batch=3"
    measured(program, "run", case, *SWEEP[2:], "--out=sample", "--overwrite")
    line = Path("sample/results.jsonl").read_text().splitlines()[0]
    return json.loads(Path("sample/run.json").read_text()), json.loads(line)


def verdict_of(name: str, axes: dict[str, Any], is_after: bool) -> str:
    shortest = 4096 if is_after else 8192
    if name == "broken" and axes["dtype"] == "bf16" and axes["kv_len"] >= shortest:
        return "wrong"
    if name == "narrow" and axes["layout"] == "paged":
        return "unsupported"
    return "drift" if name == "drifting" and axes["kv_len"] == 32768 else "pass"


class Lines:
    """Makes the results of a case from its line in a run that declined it. In the later run one
    implementation fails from a shorter length, and another has other bits throughout."""

    def __init__(self, sample: dict[str, Any]) -> None:
        self.checks = {
            verdict: members(checks=sample["checks"] | {"budget": verdict})
            for verdict in ("pass", "drift", "wrong")
        }
        kept = ("lse_ratio", "worst_row", "rows_checked", "oracle", "rows_total", "bit_equal")
        self.fixed = members(**{key: sample[key] for key in (*kept, "same_bits", "splits_used")})
        row = sample["worst_row"]
        self.span = members(rows_over_budget=3, over_budget_span={"least": row, "most": row})
        self.no_span = members(rows_over_budget=0, over_budget_span=None)

    def of_case(self, line: str, is_after: bool) -> Iterator[str]:
        declined = json.loads(line)
        axes, own_id = declined["case"], declined["id"]
        setting = line[line.index('"case":') : line.index(',"in_scope"')]
        kernel = KERNEL.format_map(axes)
        for index, name in enumerate(NAMES):
            verdict = verdict_of(name, axes, is_after)
            named = line.replace("declining", name)
            if verdict == "unsupported":
                yield named
                continue
            luck = 0.5 + random.random()
            error = (1 + int(own_id[:8], 16) / 2**32) * (1e-2 if verdict == "wrong" else 2e-4)
            bits = int(own_id, 16) ^ index ^ (is_after and name == "drifting") << 8
            message = (
                f"3 of 12 rows are over budget, at sequence 1, head 3, query 0: {error * 900:.4f} "
                f"times its budget; relative L2 is {error:.3e}"
            )
            yield (
                f'{{"id":"{own_id}","impl":"{name}","verdict":"{verdict}",'
                f'"message":"{"" if verdict == "pass" else message}",{setting},"in_scope":true,'
                f'{self.checks[verdict]},"rel_l2":{error},"worst_row_rel_l2":{error * 1.3},'
                f'"budget_ratio":{error * 900},"drift_ratio":{error * 899},{self.fixed},'
                f"{self.span if verdict == 'wrong' else self.no_span},"
                f'"output_hash":"{bits:016x}","first_sequence_hash":"{bits >> 1:016x}",'
                f'"path":null,"kernels":["{kernel}"],"wall_seconds":{luck * 1e-4:.5g},'
                f'"cpu_seconds":{luck * 1e-5:.5g},"device_seconds":{luck * 9e-5},'
                + named[named.index('"repro":') :]
            )


def make_runs(program: Path, results: int) -> int:
    """Writes two sweeps, and the shards of the later. Returns how many results each has."""
    seeds = math.ceil(results / len(NAMES) / CASES_OF_SEED)
    Path("suite.yaml").write_text(json.dumps({"matrices": [MATRIX | {"seed": f"1..{seeds}"}]}))
    for name in NAMES:
        Path(f"{name}.yaml").write_text(f"{{name: {name}, extends: cpu}}")
    # It lacks the operator, so attndiff lists the cases without running any.
    Path("declining.yaml").write_text("{name: declining, extends: merge-states}")
    listing = [str(program), *SWEEP[:3], "--impl=declining.yaml", "--out=declined", "--overwrite"]
    subprocess.run(listing, capture_output=True, check=False)
    listed = json.loads(Path("declined/run.json").read_text())
    cases = listed["cases"]
    record, sample = sample_run(program)
    record |= {key: listed[key] for key in ("suite", "cases", "cases_hash")} | {"exit_code": 1}

    folders = ["before", "after", *(f"shard{i}" for i in range(SHARDS))]
    for folder in folders:
        Path(folder).mkdir(exist_ok=True)
    ids: list[list[int]] = [[] for _ in range(SHARDS)]
    lines = Lines(sample)
    with Path("declined/results.jsonl").open() as declined, contextlib.ExitStack() as files:
        before, after, *shards = (
            files.enter_context(Path(one, "results.jsonl").open("w")) for one in folders
        )
        for number, line in enumerate(declined):
            shard = number * SHARDS // cases
            ids[shard].append(int(line.split('"', 4)[3], 16))
            before.writelines(lines.of_case(line, False))
            later = "".join(lines.of_case(line, True))
            after.write(later)
            shards[shard].write(later)
    shutil.rmtree("declined")

    whole = {"count": SHARDS, "all_cases": cases, "all_cases_hash": record["cases_hash"]}
    whole["all_ids_sum"] = f"{sum(map(sum, ids)) % 2**64:016x}"
    parts = [
        {"cases": len(own), "cases_hash": hash_of_ids(own), "shard": whole | {"index": i + 1}}
        for i, own in enumerate(ids)
    ]
    for folder, part in zip(folders, [{}, {}, *parts]):
        Path(folder, "run.json").write_text(json.dumps(record | part))
    return int(cases) * len(NAMES)


def time_command(program: Path, words: tuple[str, ...]) -> tuple[float, float]:
    if "--resume" in words:
        # A run is resumed only with the files that it started with, and each program has its own.
        file = Path("after/run.json")
        own = {"implementations": sample_run(program)[0]["implementations"]}
        file.write_text(json.dumps(json.loads(file.read_text()) | own))
    figures = measured(program, *words)
    shutil.rmtree("merged", ignore_errors=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="A million results take 11 GB under TMPDIR."
    )
    parser.add_argument("results", type=int, help="in each sweep, rounded up")
    parser.add_argument(
        "--attndiff", type=Path, default=Path(__file__).resolve().parents[1] / "build/attndiff"
    )
    parser.add_argument("--against", type=Path, help="another attndiff, to time beside it")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the sweeps")
    arguments = parser.parse_args()
    ours = arguments.attndiff.resolve()
    theirs = arguments.against and arguments.against.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
        count = make_runs(ours, arguments.results)
        print(f"{count:,} results in {Path('after/results.jsonl').stat().st_size / 1e6:,.0f} MB")
        for name in arguments.only:
            words = COMMANDS[name]
            seconds, peak = time_command(ours, words)
            text = f"{name:<24} {seconds:6.2f} s {peak:5.0f} MB"
            if theirs:
                other, peak = time_command(theirs, words)
                text += f", against {other:6.2f} s {peak:5.0f} MB: {other / seconds:4.1f}x"
            print(text, flush=True)


if __name__ == "__main__":
    main()
