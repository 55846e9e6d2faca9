"""format1/ was written once and is never regenerated: users keep baselines for years."""

import csv
import json
import shutil
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).with_name("format1")


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    return tmp_path / "sweep"


def edit_line(file, number, edit):
    lines = file.read_text().splitlines()
    lines[number - 1] = edit(lines[number - 1])
    file.write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("name", ["sweep", "bisection"])
def test_format_1_opens_whole(attndiff, stored, name):
    folder = stored.with_name(name)
    lines = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    assert attndiff("report", folder).code == 0
    with (folder / "results.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    keys = ("id", "impl", "verdict", "repro")
    assert [[row[key] for key in keys] for row in rows] == [[r[key] for key in keys] for r in lines]
    assert [row["output_hash"] or None for row in rows] == [r["output_hash"] for r in lines]
    compared = attndiff("compare", folder, folder)
    assert compared.code == 0
    assert f"{len(lines)} results in common" in compared.stdout


def test_a_stored_bisection_keeps_its_threshold(attndiff, stored):
    words = attndiff("compare", "bisection", "bisection").stdout.split()
    assert "bisection 39 40" in " ".join(words)


def test_format_1_still_serves_as_a_baseline(attndiff, stored):
    run = attndiff("run", "suite.yaml", "--device=cpu", "--baseline", stored)
    assert run.code == 0
    assert "0 new failures, 1 known failure" in run.stdout
    assert f"{len(run.results)} results in common" in run.stdout


def test_missing_axes_are_defaults_and_unknown_fields_are_passed_over(attndiff, stored):
    def as_another_version_wrote_it(line):
        result = json.loads(line) | {"novelty": {"nested": [1]}}
        del result["case"]["sinks"], result["case"]["splits"], result["drift_ratio"]
        result["case"]["future_axis"] = "its default"
        return json.dumps(result)

    edit_line(stored / "results.jsonl", 1, as_another_version_wrote_it)
    run = attndiff("compare", FORMAT_1 / "sweep", stored)
    assert (run.code, "coverage lost" in run.stdout) == (0, False)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda line: line[:50], "this is damaged"),
        (lambda _: "[1]", "'case' is missing"),
        (lambda line: line.replace('"verdict":"', '"verdict":"x'), "unknown verdict"),
        (lambda line: line.replace('"batch":1', '"batch":0'), "batch cannot be '0'"),
        (lambda line: line.replace('"batch":1', '"batch":2'), "the id is not that of the case"),
        (lambda line: line.replace('"impl":', '"impl":7,"x":'), "this is damaged"),
    ],
)
def test_a_damaged_line_is_named(attndiff, stored, edit, cause):
    edit_line(stored / "results.jsonl", 2, edit)
    run = attndiff("report", "sweep")
    assert run.code == 2
    assert f"sweep/results.jsonl:2: {cause}" in run.stderr


@pytest.mark.parametrize("file", ["sweep/run.json", "bisection/bisect.json"])
def test_a_newer_format_is_refused(attndiff, stored, file):
    path = stored.parent / file
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    run = attndiff("report", path.parent)
    assert run.code == 2
    assert f"{file}: this is format 99" in run.stderr
