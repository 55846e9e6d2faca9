import csv
import io
import json
import sys

import pytest

COUNTS_CALLS = """
import numpy as np

def attention(q: np.ndarray, k, v, *, causal):
    with open("calls", "a") as log:
        log.write(".")
    return np.broadcast_to(v, q.shape)
"""


@pytest.mark.unsanitized
def test_repeat_0_makes_one_call(attndiff, tmp_path):
    (tmp_path / "counts.py").write_text(COUNTS_CALLS)
    flags = ("--case", "kv_len=1 heads=1 inputs=normal", "--impl", "counts.py:attention")
    assert attndiff("run", *flags, "--repeat=0", "--python", sys.executable).verdicts == ["pass"]
    assert (tmp_path / "calls").read_text() == "."


def test_a_single_call_claims_no_equal_bits(attndiff):
    cases = ("layout=paged batch=2", "operator=cached-attention", "operator=top-k")
    flags = [f"--case={case}" for case in cases]
    run = attndiff("run", *flags, "--impl=fused", "--impl=sparse", "--device=cpu", "--repeat=0")
    tested = [result for result in run.results if result["verdict"] != "unsupported"]
    assert len({json.dumps(result["case"]["operator"]) for result in tested}) == 3
    for result in tested:
        assert (result["verdict"], result["bit_equal"], result["same_bits"]) == ("pass", None, {})
        assert "reruns" not in result["checks"]
        assert result["wall_seconds"] > 0
    table = attndiff("report", run.out, "--format", "csv").stdout
    assert {row["bit_equal"] for row in csv.DictReader(io.StringIO(table))} == {""}


def test_a_single_call_still_finds_a_lost_key(attndiff):
    flags = ("--case", "kv_len=20011 heads=1 inputs=telescope", "--impl", "seeded-lost-key")
    assert attndiff("run", *flags, "--device=cpu", "--repeat=0").verdicts == ["wrong"]


def test_a_gate_does_not_take_a_skipped_invariant_for_a_fix(attndiff):
    case = ("--case", "kv_len=100 batch=3 layout=right-padded inputs=normal")
    flags = (*case, "--impl", "seeded:read-past-length", "--device", "cpu")
    before = attndiff("run", *flags)
    after = attndiff("run", *flags, "--repeat", "0", "--baseline", before.out)
    assert (before.verdicts, after.verdicts, after.code) == (["wrong"], ["pass"], 1)
    assert "now ran with --repeat 0" in after.stdout
