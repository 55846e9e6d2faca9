import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]

# From a small process, since a child's peak starts at its parent's size.
PEAK_KIB = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_no_command_holds_whole_results_in_memory(build, suite, tmp_path):
    def peak_bytes(*words, code=1):
        command = [sys.executable, "-S", "-c", PEAK_KIB, build / "attndiff", *words]
        ending, kib = subprocess.check_output(command, cwd=tmp_path).split()
        assert int(ending) == code
        return int(kib) * 1024

    def peaks(cases):
        axes = f"kv_len: 1..16, seed: 1..{cases // 16}, heads: 1, head_dim: 16, inputs: normal"
        run = ("run", suite(f"matrices: [{{{axes}}}]"), "--impl=cpu", "--device=cpu", "--shard=1/1")
        run += ("--max-rel-l2=2e-4", "--min-tested=1", "--resume", "--out", f"shard{cases}")
        merge = ("merge", f"shard{cases}", "--out", f"all{cases}")
        report = ("report", f"all{cases}", "--baseline", f"all{cases}")
        return [peak_bytes(*run), peak_bytes(*run), peak_bytes(*merge), peak_bytes(*report, code=0)]

    # A case alone is 500 bytes, and a whole result 2,000. A result in brief takes some 120, and
    # tables that take as much again are still filling at this size.
    for few, many in zip(peaks(2048), peaks(12288)):
        assert (many - few) / (12288 - 2048) < 400


def test_the_benchmark_of_stored_results_makes_runs_that_every_command_takes(build):
    script = Path(__file__).resolve().parents[2] / "benchmarks/stored_results.py"
    command = [sys.executable, script, "1", "--attndiff", build / "attndiff"]
    heading, *rows = subprocess.check_output(command, text=True).splitlines()
    assert heading.startswith("9,984 results") and len(rows) == 10


def test_the_benchmark_follows_a_sweep_to_its_end(build):
    script = Path(__file__).resolve().parents[2] / "benchmarks/flat_memory.py"
    command = [sys.executable, script, "2000", "--attndiff", build / "attndiff", "--jobs=2"]
    _, first, *_, ending = subprocess.check_output(command, text=True).splitlines()
    assert all(float(mib) > 1 for mib in first.split()[2:])
    assert "0 of 2,000 results failed" in ending
