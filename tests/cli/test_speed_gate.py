"""--fail-slower, on a kernel whose times are those that each test lists."""

import json
import xml.etree.ElementTree as ET

import pytest

GATE = ("--baseline", "main", "--fail-slower", "1.1")


@pytest.fixture
def run(attndiff, misbehaving, around_200, tmp_path):
    """A time is in ms: one for every call, or a count with that of the first calls and the rest."""
    kernel = misbehaving("keep-times")

    def run(times, *flags):
        rows = [time if isinstance(time, tuple) else (0, 0, time) for time in times]
        lines = [f"{199 + i} {n} {a / 1e3} {b / 1e3}\n" for i, (n, a, b) in enumerate(rows)]
        (tmp_path / "times").write_text("".join(lines))
        return attndiff("run", around_200, "--impl", kernel, "--device=cpu", *flags)

    assert run([50, 50, 50], "--out", "main").code == 0
    return run


def edit_json(file, edit):
    documents = [file.read_text()] if file.suffix == ".json" else file.read_text().splitlines()
    parsed = [json.loads(document) for document in documents]
    edit(parsed)
    file.write_text("".join(json.dumps(document) + "\n" for document in parsed))


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_a_case_past_the_factor_fails(run, jobs):
    gated = run([54, 60, 30], *GATE, "--jobs", jobs)
    assert (gated.code, gated.verdicts) == (1, ["pass", "slow", "pass"])
    assert "wall time went from 50.000 ms to 60.000 ms, which is 1.20 times" in gated.stdout
    assert "0 new failures, 1 too slow" in gated.stdout
    assert "fails only with" not in gated.stdout


def test_identical_runs_pass_and_so_does_any_time_without_the_flag(run):
    same = run([50, 50, 50], *GATE)
    assert same.code == 0 and "judged the time of 3 results\n" in same.stdout
    assert run([50, 90, 50], "--baseline", "main").code == 0


@pytest.mark.parametrize("slow_calls", [4, 14])
def test_a_delay_that_passes_raises_no_alarm_and_the_quick_time_is_stored(
    attndiff, run, slow_calls
):
    gated = run([50, (slow_calls, 80, 51), 50], *GATE)
    assert (gated.code, gated.results[1]["wall_seconds"]) == (0, 0.051)
    assert attndiff("compare", "main", gated.out).code == 0


def test_a_machine_that_has_slowed_down_neither_passes_nor_blames_the_kernel(attndiff, run):
    gated = run([(4, 50, 70), 70, 50], *GATE)
    assert (gated.code, gated.verdicts) == (125, ["pass"] * 3)
    assert gated.results[1]["checks"]["baseline_time"] == "inconclusive"
    for outcome in (gated, attndiff("compare", "main", gated.out)):
        assert outcome.code == 125
        assert "could not confirm the slower time of 1 result" in outcome.stdout


def test_a_call_too_short_for_the_factor_has_a_wider_limit_and_the_gate_says_so(run):
    run([0.5, 0.5, 0.5], "--out", "main", "--overwrite")
    gated = run([1.4, 1.6, 0.5], *GATE)
    assert gated.verdicts == ["pass", "slow", "pass"]
    assert "2 so short that noise set a wider limit" in gated.stdout


def test_compare_and_every_report_say_what_the_run_said(attndiff, run):
    folder = run([50, 60, 50], *GATE).out

    def shown(name):
        compared = attndiff("compare", "main", folder, "--format", name)
        assert compared.code == 1
        return compared.stdout

    assert "keep-times: 1 too slow" in shown("text")
    assert "## Failed: no new failure, 1 result too slow" in shown("markdown")
    assert "Failed: no new failure, 1 result too slow" in shown("html")
    assert ",slow,too slow,true," in shown("csv")
    failures = ET.fromstring(shown("junit")).findall(".//failure")
    assert [failure.get("type") for failure in failures] == ["too slow"]


def test_a_time_that_was_never_confirmed_is_no_pass_against_a_quicker_baseline(attndiff, run):
    gated, quicker = run([50, 50, 50], *GATE), run([50, 40, 50])
    assert attndiff("compare", quicker.out, gated.out).code == 125


@pytest.mark.parametrize(("waives", "code"), [("slow", 0), ("failure", 1)])
def test_only_a_waiver_of_slowness_excuses_it(run, suite, waives, code):
    waivers = suite(f"waivers: [{{reason: known, kv_len: 200, waives: {waives}}}]")
    assert run([50, 60, 50], *GATE, "--waivers", waivers).code == code


def test_fail_fast_stops_there_and_the_resumed_run_remembers(run):
    stopped = run([50, 60, 50], *GATE, "--fail-fast")
    assert (stopped.code, stopped.verdicts) == (1, ["pass", "slow"])
    again = ("--out", stopped.out, "--resume")
    without = run([50, 50, 50], "--baseline", "main", *again)
    assert without.code == 2 and "--fail-slower went from '1.1' to none" in without.stderr
    resumed = run([50, 50, 70], *GATE, *again)
    assert (resumed.code, resumed.verdicts) == (1, ["pass", "slow", "slow"])


def test_merged_shards_are_judged_by_their_factor(attndiff, run):
    shards = [run([50, 60, 50], *GATE, "--shard", f"{i}/2") for i in (1, 2)]
    assert sorted(shard.code for shard in shards) == [0, 1]
    merge = ("merge", *(shard.out for shard in shards), "--out", "whole")
    assert "give the --baseline" in attndiff(*merge).stderr
    merged = attndiff(*merge, "--baseline", "main")
    assert merged.code == 1 and "1 too slow" in merged.stdout


def test_a_baseline_from_another_machine_is_refused(attndiff, run, tmp_path):
    gated = run([50, 50, 50], *GATE)
    edit_json(tmp_path / "main/run.json", lambda r: r[0]["implementations"][0].update(gpu="MI250"))
    refused = run([50, 50, 50], *GATE)
    assert refused.code == 2 and "ran on 'MI250'" in refused.stderr
    assert not refused.out.exists()
    compared = attndiff("compare", "main", gated.out)
    assert compared.code == 125 and "judged nothing" in compared.stdout


def test_a_baseline_without_times_is_never_a_pass(run, tmp_path):
    edit_json(tmp_path / "main/results.jsonl", lambda lines: lines[1].pop("wall_seconds"))
    gated = run([50, 50, 50], *GATE)
    assert gated.code == 125 and "lacks the time of a rerun" in gated.stdout
    run([50, 50, 50], "--out", "main", "--overwrite", "--repeat", "0")
    assert run([50, 50, 50], *GATE).code == 2


def test_the_flag_needs_a_baseline_reruns_and_a_factor_above_one(run):
    for flags in (GATE[2:], (*GATE, "--repeat", "0"), (*GATE[:3], "0.1")):
        refused = run([50, 50, 50], *flags)
        assert refused.code == 2 and "--fail-slower" in refused.stderr
