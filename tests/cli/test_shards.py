import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

CPU = ("--device", "cpu")
SMALL = "dtype: fp32, inputs: normal, heads: 1, head_dim: 16"


def facts(run):
    keys = ("id", "impl", "verdict", "checks", "output_hash", "message", "repro")
    return sorted(json.dumps([result[key] for key in keys]) for result in run.results)


def lengths(run):
    return [result["case"]["kv_len"] for result in run.results]


@pytest.fixture
def sharded(attndiff):
    def run(count, *flags):
        return [attndiff("run", *flags, *CPU, f"--shard={i + 1}/{count}") for i in range(count)]

    return run


@pytest.fixture
def merge(attndiff):
    def run(shards, *flags, out="merged"):
        return attndiff("merge", *(shard.out for shard in shards), *flags, "--out", out)

    return run


def test_a_sharded_run_merges_to_the_same_verdicts_as_a_single_one(
    attndiff, misbehaving, suite, sharded, merge
):
    axes = "kv_len: 30..33, batch: [1, 2], lengths: equal, splits: [auto, 2]"
    wraps = {"wraps": "${lib}/cpu/libsplitkv.so", "does": "nudge-splits"}
    kernel = misbehaving("mine", options=wraps, promises={"splits": True, "batches": True})
    flags = (suite(f"matrices: [{{{axes}, {SMALL}}}]"), "--impl=cpu", "--impl", kernel)
    single = attndiff("run", *flags, *CPU)
    assert {"pass", "wrong"} <= set(single.verdicts)
    assert any("batches" in result["checks"] for result in single.results)

    shards = sharded(3, *flags)
    merged = merge(reversed(shards))
    assert all(shard.results for shard in shards)
    assert (merged.code, facts(merged)) == (single.code, facts(single))
    assert merged.record["cases_hash"] == single.record["cases_hash"]
    assert attndiff("compare", single.out, merged.out).code == 0
    assert attndiff("run", *flags, *CPU, "--baseline", merged.out).code == 0
    assert attndiff("report", merged.out).code == 0
    assert merge(shards, "--baseline", single.out, out="gated").code == 0


def test_shards_are_balanced_by_cost_and_not_by_count(suite, sharded):
    cases = suite(f"matrices: [{{q_len: same, kv_len: [1..3, 1k], {SMALL}}}]")
    assert [lengths(shard) for shard in sharded(2, cases, "--impl=cpu")] == [[1024], [1, 2, 3]]


def test_small_cases_are_shared_out_too_since_they_take_time_on_a_gpu(misbehaving, suite, sharded):
    cases = suite(f"matrices: [{{q_len: same, kv_len: [1..100, 16k], {SMALL}}}]")
    first, second = map(lengths, sharded(2, cases, "--impl", misbehaving("decline-all")))
    assert 16384 in first
    assert 25 < len(first) < len(second)


def test_merge_refuses_what_is_not_one_whole_sweep_and_writes_nothing(
    attndiff, around_200, sharded, tmp_path
):
    flags = ("run", around_200, "--impl=cpu", *CPU)
    first, second = sharded(2, around_200, "--impl=cpu")

    def altered(name, results=None, **fields):
        folder = shutil.copytree(second.out, tmp_path / name)
        (folder / "run.json").write_text(json.dumps(second.record | fields))
        if results is not None:
            (folder / "results.jsonl").write_text(results)
        return folder

    twin = altered(
        "twin", (first.out / "results.jsonl").read_text(), cases_hash=first.record["cases_hash"]
    )
    for others, cause in [
        ([], "missing 1 shard: 2/2"),
        ([second.out, second.out], "2/2 is given twice"),
        ([altered("killed", exit_code=None)], "2/2 is unfinished"),
        ([altered("emptied", "")], "not the results of the shard"),
        ([altered("rebuilt", attndiff_version="0")], "attndiff went from"),
        ([twin], "each of the sweep's cases once"),
        ([attndiff(*flags).out], "not a shard"),
        ([attndiff(*flags, "--shard=2/3").out], "one of 2 shards"),
        ([attndiff(*flags, "--shard=2/2", "--set=seed=1").out], "other cases"),
        ([attndiff(*flags, "--shard=2/2", "--fail-on=drift").out], "--fail-on went from"),
    ]:
        refused = attndiff("merge", first.out, *others, "--out", "merged")
        assert (refused.code, refused.out.exists()) == (2, False)
        assert cause in refused.stderr
    before = first.results
    assert attndiff("merge", first.out, second.out, "--out", first.out, "--overwrite").code == 2
    assert first.results == before


def test_coverage_is_judged_over_the_whole_with_empty_shards_too(
    misbehaving, around_200, sharded, merge
):
    flags = (around_200, "--impl", misbehaving("decline"))
    shards = sharded(4, *flags, "--min-tested=60%")
    outcomes = {tuple(lengths(shard)): shard.code for shard in shards}
    assert outcomes == {(199,): 0, (200,): 125, (201,): 0, (): 0}
    assert merge(shards).code == 0
    assert merge(shards[:3], "--overwrite").code == 2
    strict = merge(sharded(2, *flags, "--min-tested=90%"), out="strict")
    assert (strict.code, "tested on 2 of 3 cases" in strict.stdout) == (125, True)
    idle = sharded(2, around_200, "--impl=cpu", "--impl", misbehaving("decline-all"))
    assert merge(idle, out="idle").code == 125


def test_a_shard_is_gated_on_its_own_cases_and_never_passes_for_the_whole(
    attndiff, around_200, sharded, merge
):
    flags = (around_200, "--impl=cpu")
    old = attndiff("run", *flags, *CPU).out
    shards = sharded(2, *flags, "--set=kv_len=199..200", "--baseline", old)
    assert [shard.code for shard in shards] == [0, 0]
    assert "(shard 1/2 only)" in shards[0].stdout.splitlines()[-1]
    shrunk = merge(shards, "--baseline", old)
    assert (shrunk.code, "kv_len=201" in shrunk.stdout) == (1, True)

    lone = shards[0].out
    assert attndiff("compare", old, lone).code == attndiff("compare", lone, old).code == 125
    assert "only shard 1/2" in attndiff("report", lone, "--format=markdown").stdout
    assert attndiff("run", *flags, *CPU, "--baseline", lone).code == 2
    renamed = (around_200, "--impl=splitkv", "--shard=1/2", "--baseline", old)
    assert attndiff("run", *renamed, *CPU).code == 1


def test_resume_completes_the_same_shard_and_no_other(attndiff, around_200):
    flags = ("run", around_200, "--impl=cpu", *CPU, "--resume", "--out", "part")
    shard = attndiff(*flags, "--shard=1/2")
    whole = facts(shard)
    (shard.out / "results.jsonl").write_text(json.dumps(shard.results[0]) + "\n")
    (shard.out / "run.json").write_text(json.dumps(shard.record | {"exit_code": None}))
    assert "it is shard 1/2, not shard 2/2" in attndiff(*flags, "--shard=2/2").stderr
    assert attndiff(*flags).code == 2
    resumed = attndiff(*flags, "--shard=1/2")
    assert (resumed.code, len(whole), facts(resumed)) == (0, 2, whole)


def job_array(**values):
    return {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in values.items()}


def test_the_batch_script_runs_the_shard_of_its_task(attndiff, build, around_200, tmp_path):
    script = Path(__file__).resolve().parents[2] / "configs/ci/slurm.sh"
    for gpu, task in enumerate((0, 2)):
        variables = job_array(ID=task, MIN=0, MAX=2, STEP=2, COUNT=2)
        variables |= {"PATH": f"{build}:{os.environ['PATH']}", "GPU_DEVICE_ORDINAL": str(gpu)}
        command = ["bash", script, "my results", around_200, "--impl=cpu", *CPU]
        subprocess.run(command, cwd=tmp_path, env=os.environ | variables, check=True)
    merged = attndiff("merge", "my results/shard-0", "my results/shard-2", "--out", "all")
    assert (merged.code, sorted(lengths(merged))) == (0, [199, 200, 201])


@pytest.mark.parametrize("text", ["0/2", "3/2", "1/0", "1", "1/2/3", "-1/2", "", "slurm"])
def test_a_bad_shard_is_refused(attndiff, around_200, text):
    listed = job_array(ID=3, MIN=1, MAX=7, STEP=1, COUNT=3)
    run = attndiff("run", around_200, "--impl=cpu", "--shard", text, env=listed)
    assert (run.code, "--shard" in run.stderr, run.out.exists()) == (2, True, False)
