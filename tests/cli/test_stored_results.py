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


def test_csv_that_is_written_while_the_file_is_read_is_the_same_and_never_half_saved(
    attndiff, stored
):
    assert attndiff("report", stored).code == 0
    alone = ("report", stored, "--format=csv", "--out", "alone.csv")
    saved = attndiff(*alone).out
    assert saved.read_bytes() == (stored / "results.csv").read_bytes()
    edit_line(stored / "results.jsonl", 3, lambda line: line[:50])
    assert attndiff(*alone).code == 2
    assert saved.read_bytes() == (stored / "results.csv").read_bytes()
    assert not list(saved.parent.glob(".attndiff-*"))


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
        (lambda line: line.replace('"impl":', '"impl":7,"x":'), "this is damaged: in 'impl'"),
        (lambda line: line[:-1] + ',"command":{"program":"a"}}', "'subcommand' is missing"),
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


def test_a_stored_search_of_a_server_keeps_its_finding_and_its_map(attndiff, stored):
    shown = attndiff("report", "server", "--format=markdown").stdout
    assert (FORMAT_1 / "server-reports/finding.md").read_text() in shown


def test_a_stored_search_of_a_server_keeps_its_columns(attndiff, stored):
    rows = csv.DictReader(attndiff("report", "server", "--format=csv").stdout.splitlines())
    before = csv.DictReader((FORMAT_1 / "server-reports/results.csv").read_text().splitlines())
    for row, old in zip(rows, before, strict=True):
        assert old.items() <= row.items()


def test_a_stored_search_of_a_server_serves_as_a_baseline(attndiff, stored):
    run = attndiff("compare", FORMAT_1 / "server", "server")
    assert run.code == 0 and "0 new failures, 1 known failure" in run.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "error"),
    [
        ("results.jsonl", '"missing"', '"gone"', "results.jsonl:2: unknown word 'gone'"),
        ("results.jsonl", '"aim":600', '"aim":"far"', "jsonl:2: this is damaged: in 'aim'"),
        ("results.jsonl", '"depths"', '"heights"', "results.jsonl:1: 'depths' is missing"),
        ("bisect.json", '"evidence"', '"proof"', "bisect.json: 'evidence' is missing"),
        ("bisect.json", '"solid"', '"liquid"', "bisect.json: unknown kind of region 'liquid'"),
        ("run.json", '"cases": 1', '"cases": []', "run.json: this is damaged: in 'cases'"),
    ],
)
def test_damage_in_any_record_is_named(attndiff, stored, file, old, new, error):
    path = stored.with_name("server") / file
    path.write_text(path.read_text().replace(old, new))
    run = attndiff("report", "server")
    assert run.code == 2 and error in run.stderr


def keep_only_shell_lines(run, count=None):
    """Leaves its first lines as they were written before they had `command`."""
    lines = [{key: r[key] for key in r if key != "command"} for r in run.results[:count]]
    (run.out / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def assert_both_kinds_of_line_open(attndiff, mixed, whole):
    assert {"command" in result for result in mixed.results} == {False, True}
    rows = csv.DictReader(attndiff("report", mixed.out, "--format=csv").stdout.splitlines())
    assert {row["id"] + row["repro"] for row in rows} == {
        result["id"] + result["repro"] for result in whole.results
    }


SWEEP = ("run", "suite.yaml", "--device=cpu")


def test_lines_without_command_are_resumed(attndiff, stored):
    whole, killed = attndiff(*SWEEP), attndiff(*SWEEP)
    keep_only_shell_lines(killed, 2)
    (killed.out / "run.json").write_text(json.dumps(killed.record | {"exit_code": None}))
    resumed = attndiff(*SWEEP, "--out", killed.out, "--resume")
    assert resumed.code == 1 and "Resuming after 2 stored results" in resumed.stdout
    assert_both_kinds_of_line_open(attndiff, resumed, whole)


def test_lines_without_command_are_merged(attndiff, stored):
    old, new = (attndiff(*SWEEP, "--shard", f"{index}/2") for index in (1, 2))
    keep_only_shell_lines(old)
    merged = attndiff("merge", old.out, new.out, "--out", "whole")
    assert merged.code == 1
    assert_both_kinds_of_line_open(attndiff, merged, attndiff(*SWEEP))


def test_a_config_with_secrets_keeps_the_fingerprint_that_runs_were_stored_with(attndiff, suite):
    options = "{password: s3cret-1, mirror: 'https://u:s3cret-1@mirror', tile: wide}"
    config = suite(f"name: guarded\npath: /absent/libguarded.so\noptions: {options}")
    cases = suite(f"implementations: [cpu, {config}]\nmatrices: [{{kv_len: 9}}]")
    guarded = attndiff("run", cases, "--device=cpu").record["implementations"][1]
    assert guarded["fingerprint"] == "3a7a4b5205b242de"
