"""How much of a sweep must be tested, and what the summary says of the rest."""

import json
import shutil
import subprocess
import sys

import pytest

CPU = ("--device=cpu", "--python", sys.executable)

NARROW = """
import numpy as np

def attention(q: np.ndarray, k, v, *, causal, scale):
    if {declines}:
        raise NotImplementedError("not this one")
    weights = np.exp(scale * q.astype(float) @ k.swapaxes(-1, -2))
    return weights @ v / weights.sum(-1, keepdims=True)
"""

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def narrow(tmp_path, suite):
    """A config for a decode kernel that declines what the expression names."""

    def narrow(declines="k.shape[2] > 1", **more):
        (tmp_path / "narrow.py").write_text(NARROW.format(declines=declines))
        return suite(json.dumps({"name": "narrow", "path": "narrow.py:attention", **more}))

    return narrow


@pytest.fixture
def lengths(suite):
    return lambda last: suite(f"matrices: [{{kv_len: 1..{last}, inputs: normal}}]")


def test_under_a_tenth_is_not_green(attndiff, narrow, lengths):
    assert attndiff("run", lengths(10), "--impl", narrow(), *CPU).code == 0
    flags = (lengths(11), "--impl=cpu", "--impl", narrow(), *CPU)
    run = attndiff("run", *flags)
    assert run.code == run.record["exit_code"] == 125
    assert "narrow was tested on 1 of 11 cases, which is under a tenth" in run.stdout
    assert "## Incomplete" in attndiff("report", run.out, "--format=markdown").stdout

    assert attndiff("run", *flags, "--min-tested=0").code == 0
    assert attndiff("run", *flags, "--baseline", run.out).code == 0
    assert attndiff("compare", run.out, run.out).code == 0


@pytest.mark.parametrize(
    ("scope", "code"),
    [
        ({"kv_len": "1..10"}, 0),
        ([{"kv_len": 1}, {"kv_len": "22.."}], 0),
        ([{"kv_len": 1}, {"kv_len": "21.."}], 125),
        ({"kv_len": "2..3"}, 125),
        ({"device": "cpu"}, 125),
        (None, 125),
        ({"kvlen": 1}, 2),
        ({"kv_len": 9999}, 125),
        ("decode", 2),
    ],
)
def test_the_tenth_is_of_the_scope(attndiff, narrow, lengths, scope, code):
    assert attndiff("run", lengths(30), "--impl", narrow(scope=scope), *CPU).code == code


def test_declined_training_cases_count_only_in_a_run_of_nothing_else(attndiff, narrow, suite):
    training = [{"operator": "attention-backward"}, {"dropout": 0.5}]
    mixed = [{**matrix, "kv_len": "1..10", "inputs": "normal"} for matrix in ({}, *training)]
    assert (
        attndiff("run", suite(json.dumps({"matrices": mixed})), "--impl", narrow(), *CPU).code == 0
    )
    run = attndiff("run", suite(json.dumps({"matrices": mixed[1:]})), "--impl", narrow(), *CPU)
    assert (run.code, {result["in_scope"] for result in run.results}) == (125, {True})


def test_a_failure_outside_the_scope_still_fails(attndiff, misbehaving, around_200):
    run = attndiff("run", around_200, "--impl", misbehaving("gain", scope={"kv_len": 199}), *CPU)
    assert run.code == 1
    assert [result["in_scope"] for result in run.results] == [True, False, False]


@pytest.mark.parametrize(("scope", "code"), [(None, 125), ({"kv_len": "1..9"}, 0)])
def test_merge_judges_the_share_of_the_whole(attndiff, narrow, lengths, scope, code):
    flags = (lengths(30), "--impl=cpu", "--impl", narrow(scope=scope), *CPU)
    shards = [attndiff("run", *flags, "--shard", f"{index}/2") for index in (1, 2)]
    assert [shard.code for shard in shards] == [0, 0]
    assert attndiff("merge", *(shard.out for shard in shards), "--out=all").code == code


@pytest.mark.parametrize("command", [("run",), ("run", "--shard=1/1"), ("bisect", "--range=1..2")])
def test_what_ones_own_suite_lists_must_load(attndiff, suite, tmp_path, command):
    (tmp_path / "broken.py").write_text("def attention(:\n")
    both = suite("implementations: [cpu, 'broken.py:attention']\nmatrices: [{inputs: normal}]")
    run = attndiff(*command, both, *CPU)
    assert (run.code, set(run.verdicts)) == (125, {"pass", "unsupported"})
    assert "Not green: broken.py:attention did not load" in run.stdout
    assert attndiff("compare", run.out, run.out).code == 125


def test_the_libraries_of_a_shipped_suite_are_optional(attndiff):
    small = ("--set=kv_len=9", "--set=q_len=1", "--set=dtype=fp16", "--set=inputs=normal")
    run = attndiff(
        "run", "honest-kernels", *small, "--quick", "--device=cpu", "--python=/no/python"
    )
    assert (run.code, "torch-math did not load" in run.stderr) == (0, True)


def test_the_built_in_kernels_of_a_shipped_suite_must_load(build, suite, tmp_path):
    shutil.copy(build / "attndiff", tmp_path)
    (tmp_path / "share").symlink_to(build / "share")
    left_out = shutil.ignore_patterns("libsplitkv.so", "gpu")
    shutil.copytree(build / "lib", tmp_path / "lib", ignore=left_out)
    small = ("smoke", "--set=kv_len=9", "--set=q_len=1", "--set=inputs=normal", "--device=cpu")
    own = suite("implementations: [cpu, splitkv]\nmatrices: [{inputs: normal}]")
    for command in [
        ("run", *small),
        ("bisect", *small, "--range=1..2"),
        ("run", *small, "--shard=1/1", "--out=shard"),
        ("merge", "shard", "--out=whole"),
        ("selftest", "--part=honest", "--honest", own, "--device=cpu"),
    ]:
        done = subprocess.run(
            ["./attndiff", *command], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == 125, command
        assert any("Not green" in line and "splitkv" in line for line in done.stdout.splitlines())


def test_the_summary_names_the_values_that_were_never_tested(attndiff, narrow, suite):
    cases = suite("""
        matrices:
          - {kv_len: [9, 4k, 4097], head_dim: [8, 16, 32], softcap: [none, 30, 50], inputs: normal}
          - {kv_len: 9, head_dim: 8, layout: paged, inputs: normal}
          - {operator: top-k, kv_len: 9, top_k: 4, inputs: normal}
    """)
    run = attndiff("run", cases, "--impl", narrow("k.shape[2] > 4096 or k.shape[3] == 16"), *CPU)
    line = "narrow: never tested: softcap, kv_len above 4,096, head_dim=16, top-k, paged"
    assert line in run.stdout.splitlines()
    for kind in ("markdown", "html"):
        assert line in attndiff("report", run.out, "--format", kind).stdout
    assert "never tested" not in attndiff("run", "--case=kv_len=9", "--impl=cpu", *CPU).stdout


@pytest.mark.parametrize(
    ("checks", "verdict", "is_tested"),
    [
        ({"options": "inconclusive"}, "inconclusive", True),
        ({"sensitivity": "inconclusive"}, "inconclusive", False),
        ({"sensitivity": "inconclusive", "budget": "drift"}, "drift", False),
    ],
)
def test_a_budget_that_could_not_fail_tests_nothing(attndiff, lengths, checks, verdict, is_tested):
    def with_longer_cases(change):
        run = attndiff("run", lengths(11), "--impl=cpu", "--shard=1/1", *CPU)
        results = [r if r["case"]["kv_len"] == 1 else r | change for r in run.results]
        (run.out / "results.jsonl").write_text("".join(json.dumps(r) + "\n" for r in results))
        return attndiff("merge", run.out, "--out", f"{run.out}-whole")

    run = with_longer_cases({"verdict": verdict, "checks": checks})
    assert run.code == (0 if is_tested else 125)
    assert ("never tested: kv_len above 1" in run.stdout) != is_tested
    assert (" 100% " if is_tested else " 9% ") in run.stdout
    compared = attndiff("compare", with_longer_cases({"verdict": "drift"}).out, run.out)
    assert ("10 coverage lost" in compared.stdout) != is_tested
