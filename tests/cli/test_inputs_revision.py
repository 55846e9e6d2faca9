"""revision1/ was written by a build with the first inputs, and is never regenerated."""

import csv
import json
import shutil
from pathlib import Path

import pytest

NOTE = "verdicts are compared, but not hashes or errors"


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(Path(__file__).with_name("revision1"), tmp_path, dirs_exist_ok=True)


def lines_of(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_it_opens_whole(attndiff, tmp_path):
    assert attndiff("report", "sweep").code == 0
    with (tmp_path / "sweep/results.csv").open(newline="") as file:
        rows = [(r["id"], r["verdict"], r["output_hash"] or None) for r in csv.DictReader(file)]
    assert rows == [(r["id"], r["verdict"], r["output_hash"]) for r in lines_of(tmp_path / "sweep")]
    assert "Failed: 1 of 15 results" in (tmp_path / "sweep/report.md").read_text()


def test_its_shards_merge_and_keep_their_revision(attndiff):
    merged = attndiff("merge", "shard-1", "shard-2", "--out", "whole")
    assert (merged.code, merged.record["inputs_revision"]) == (1, 1)
    compared = attndiff("compare", "sweep", "whole")
    assert (compared.code, NOTE in compared.stdout) == (0, False)


def test_it_is_a_baseline_by_verdict_alone(attndiff, tmp_path):
    other_bits = {"output_hash": "1", "rel_l2": 1e-9, "budget_ratio": 1e-9}
    edited = [r | other_bits if r["output_hash"] else r for r in lines_of(tmp_path / "sweep")]
    (tmp_path / "sweep/results.jsonl").write_text("".join(json.dumps(r) + "\n" for r in edited))

    run = attndiff("run", "suite.yaml", "--device=cpu", "--baseline", "sweep")
    assert run.record["inputs_revision"] > 1
    for gate in (run, attndiff("compare", "sweep", run.out)):
        assert (gate.code, gate.stdout.count(NOTE)) == (0, 1)
        assert "0 new failures, 1 known failure" in gate.stdout
        assert "15 results in common" in gate.stdout
        assert "bits changed" not in gate.stdout
        assert "error grown" not in gate.stdout
    assert NOTE in attndiff("report", run.out, "--baseline=sweep", "--format=markdown").stdout

    releases = attndiff("compare", "sweep", run.out, run.out)
    assert (releases.code, releases.stdout.count(NOTE)) == (0, 1)


def test_resume_and_merge_do_not_mix_revisions(attndiff, tmp_path):
    """The folders differ in nothing else."""
    sweep = ("run", "suite.yaml", "--device=cpu")
    old, new = (attndiff(*sweep, "--shard", f"{index}/2") for index in (1, 2))
    record = old.record
    del record["inputs_revision"]
    (old.out / "run.json").write_text(json.dumps(record))
    before = contents(old.out)

    resumed = attndiff(*sweep, "--shard=1/2", "--out", old.out, "--resume")
    merged = attndiff("merge", old.out, new.out, "--out", "whole")
    for refused in (resumed, merged):
        assert (refused.code, "its inputs are of revision 1" in refused.stderr) == (2, True)
    assert contents(old.out) == before
    assert not (tmp_path / "whole").exists()
