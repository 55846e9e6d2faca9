import json
import shutil

import pytest

CPU = ("--device", "cpu")


def last_line(run):
    return run.stdout.splitlines()[-1]


def edited_copy(run, name, edit):
    """A copy of a run's folder in which `edit` has changed each result in place."""
    folder = run.out.with_name(name)
    shutil.copytree(run.out, folder)
    results = run.results
    for result in results:
        edit(result)
    (folder / "results.jsonl").write_text("".join(json.dumps(r) + "\n" for r in results))
    return folder


@pytest.fixture
def sweep(attndiff, misbehaving, around_200):
    """Runs 199 to 201 keys on a kernel named `mine` that does `what` at 200."""

    def sweep(what, *flags, command="run"):
        return attndiff(command, around_200, "--impl", misbehaving(what, name="mine"), *CPU, *flags)

    return sweep


def test_the_whole_gate(attndiff, suite):
    cases = suite("matrices: [{kv_len: [100, 200, 300, 400], inputs: telescope}]")

    def run(lost_from, *flags):
        kernel = suite(f"name: mine\nextends: seeded-lost-key\noptions: {{from: {lost_from}}}")
        return attndiff("run", cases, "--impl", kernel, *CPU, *flags)

    baseline = run(300)
    assert (baseline.code, baseline.verdicts) == (1, ["pass", "pass", "wrong", "wrong"])
    unchanged = run(300, "--baseline", baseline.out)
    assert unchanged.code == 0
    assert "OK: 0 new failures, 2 known failures" in last_line(unchanged)

    broken = run(200, "--baseline", baseline.out)
    compared = attndiff("compare", baseline.out, broken.out)
    for gate in (broken, compared):
        assert gate.code == 1
        assert "FAILED: 1 new failure, 2 known failures" in last_line(gate)
        assert broken.results[1]["repro"] in gate.stdout
        assert "kv_len=300" not in gate.stdout
        assert "kv_len=400" not in gate.stdout
        for known in broken.results[2:]:
            assert known["repro"] not in gate.stdout
            assert known["message"] not in gate.stdout

    waivers = suite("waivers: [{implementation: mine, kv_len: 200, reason: a fix is on its way}]")
    waived = run(200, "--baseline", baseline.out, "--waivers", waivers)
    assert waived.code == waived.record["exit_code"] == 0
    assert "a fix is on its way" in waived.stdout
    assert attndiff("compare", baseline.out, broken.out, "--waivers", waivers).code == 0

    mended = run(1000, "--baseline", baseline.out, "--waivers", waivers)
    assert mended.code == 0
    assert "2 fixed" in last_line(mended)
    assert "no longer applies" in mended.stdout


@pytest.mark.parametrize(
    ("before", "after", "code", "outcome"),
    [
        ("nothing", "nudge", 0, "1 bits changed"),
        ("nothing", "decline", 1, "1 coverage lost"),
        ("gain", "decline", 1, "1 coverage lost"),
        ("decline", "decline", 0, "0 new failures"),
        ("decline", "gain", 1, "1 new failure"),
        ("gain", "nothing", 0, "1 fixed"),
        ("gain", "abort", 1, "1 new failure"),
        ("gain", "overrun", 1, "1 new failure"),
        ("abort", "gain", 1, "1 new failure"),
        ("abort", "error", 0, "1 known failure"),
    ],
)
@pytest.mark.parametrize("command", ["run", "bisect"])
def test_each_change_of_verdict_has_its_category(sweep, command, before, after, code, outcome):
    flags = ["--range=199..201"] if command == "bisect" else []
    baseline = sweep(before, *flags, command=command)
    run = sweep(after, "--baseline", baseline.out, *flags, command=command)
    assert run.code == code
    assert outcome in last_line(run)


def test_a_wrong_log_sum_exp_that_turns_infinite_is_a_new_failure(attndiff):
    run = attndiff("run", "--case=lse=true", "--impl=cpu", *CPU)
    wrong = {"verdict": "wrong", "checks": {"lse": "wrong"}}
    before = edited_copy(run, "before", lambda result: result.update(wrong, lse_ratio=3))
    after = edited_copy(run, "after", lambda result: result.update(wrong, lse_ratio=None))
    assert "log-sum-exp went from 3 to inf" in attndiff("compare", before, after).stdout
    assert attndiff("compare", after, after).code == 0


def test_no_report_takes_the_place_of_results(attndiff):
    run = attndiff("run", "--case=kv_len=3", "--impl=cpu", *CPU)
    for file in (run.out / "results.jsonl", run.out / "run.json"):
        stored = file.read_bytes()
        assert attndiff("report", run.out, "--format=csv", f"--out={file}").code == 2
        assert file.read_bytes() == stored


def test_a_case_or_an_implementation_that_vanishes_fails_the_gate(attndiff, around_200):
    def run(*flags):
        return attndiff("run", around_200, "--impl=cpu", *CPU, *flags)

    baseline = run("--impl=fused")
    fewer_cases = run("--impl=fused", "--set=kv_len=199,200", "--baseline", baseline.out)
    assert (fewer_cases.code, "2 coverage lost" in last_line(fewer_cases)) == (1, True)
    fewer_kernels = run("--baseline", baseline.out)
    assert (fewer_kernels.code, "3 coverage lost" in last_line(fewer_kernels)) == (1, True)
    assert attndiff("compare", fewer_kernels.out, baseline.out).code == 0


def test_cases_stay_the_same_when_a_suite_is_reordered_or_spells_out_a_default(attndiff, suite):
    old = suite("name: a\nmatrices: [{kv_len: [5, 9]}, {dtype: bf16}]")
    new = suite("name: b\nmatrices: [{dtype: bf16, seed: 0}, {sinks: false, kv_len: [9, 5]}]")
    baseline = attndiff("run", old, "--impl=cpu", *CPU)
    run = attndiff("run", new, "--impl=cpu", *CPU, "--baseline", baseline.out)
    assert run.code == 0
    assert "6 results in common" in run.stdout


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ({}, {"rel_l2": 3e-4, "output_hash": "1"}, ", 3 error grown, 3 bits changed"),
        ({}, {"rel_l2": 1.9e-4, "output_hash": "1"}, ", 3 bits changed"),
        ({}, {"rel_l2": 3e-4, "budget_ratio": 0.05, "output_hash": "1"}, ", 3 bits changed"),
        ({}, {"verdict": "drift", "output_hash": "1"}, ", 3 error grown, 3 bits changed"),
        ({"bit_equal": False}, {"output_hash": "1"}, ""),
        ({"wall_seconds": 0.1}, {"wall_seconds": 0.3}, ", 3 slower"),
        ({"wall_seconds": 0.1}, {"wall_seconds": 0.19}, ""),
        ({}, {"wall_seconds": 0.01}, ""),
        ({"device_seconds": 2e-4}, {"device_seconds": 5e-4}, ", 3 slower"),
        ({"device_seconds": 2e-5}, {"device_seconds": 9e-5}, ""),
        ({"device": "gpu"}, {}, ", 3 coverage lost"),
    ],
)
def test_noise_is_not_a_change(attndiff, sweep, before, after, outcome):
    run = sweep("nothing")
    usual = {"rel_l2": 1e-4, "budget_ratio": 0.3, "wall_seconds": 0.001, "device_seconds": None}
    edited_copy(run, "old", lambda result: result.update(usual | before))
    edited_copy(run, "new", lambda result: result.update(usual | after))
    compared = attndiff("compare", "old", "new")
    assert last_line(compared).endswith(f": 0 new failures{outcome} in new")
    assert compared.code == ("coverage" in outcome)


@pytest.mark.parametrize(
    ("after", "is_new"),
    [
        ({"rel_l2": 12.0}, True),
        ({"rel_l2": 0.021}, True),
        ({"rel_l2": 0.019}, False),
        ({"rel_l2": None}, True),
        ({"budget_ratio": 40.0}, True),
        ({"lse_ratio": 40.0}, True),
    ],
)
def test_a_known_failure_whose_error_grows_tenfold_is_new(attndiff, sweep, after, is_new):
    run = sweep("gain", "--set=kv_len=200")
    known = {"rel_l2": 0.002, "budget_ratio": 3.0, "lse_ratio": 2.0}
    edited_copy(run, "old", lambda result: result.update(known))
    edited_copy(run, "new", lambda result: result.update(known | after))
    compared = attndiff("compare", "old", "new")
    assert compared.code == is_new
    assert ("1 new failure" if is_new else "1 known failure") in last_line(compared)


def test_a_kernel_that_errs_far_more_fails_the_gate_at_once(sweep):
    baseline = sweep("gain")
    slight = edited_copy(baseline, "slight", lambda result: result.update(rel_l2=1e-6))
    assert sweep("gain", "--baseline", baseline.out, "--fail-fast").code == 0
    run = sweep("gain", "--baseline", slight, "--fail-fast")
    assert (run.code, len(run.results)) == (1, 2)
    assert "its relative L2 went from 1.0e-06 to 1.0e-04" in run.stdout


def test_an_unfinished_or_shortened_run_is_never_green(attndiff, sweep):
    run = sweep("nothing")
    killed = edited_copy(run, "killed", lambda _: None)
    (killed / "run.json").write_text(json.dumps(run.record | {"exit_code": None}))
    compared = attndiff("compare", run.out, killed)
    assert (compared.code, "unfinished" in compared.stdout) == (125, True)

    cut = edited_copy(run, "cut", lambda _: None)
    (cut / "results.jsonl").write_text(json.dumps(run.results[0]) + "\n")
    assert attndiff("compare", cut, cut).code == 125
    nothing_tested = sweep("decline-all")
    assert attndiff("compare", nothing_tested.out, nothing_tested.out).code == 125


@pytest.mark.parametrize(("share", "code"), [("0.6", 0), ("66%", 0), ("67 %", 125), ("90", 2)])
def test_a_suite_can_require_a_share_to_be_tested(attndiff, suite, misbehaving, share, code):
    cases = suite(f"min_tested: {share}\nmatrices: [{{kv_len: 199..201, dtype: fp32}}]")
    flags = (cases, "--impl=cpu", "--impl", misbehaving("decline"), *CPU)
    run = attndiff("run", *flags)
    assert run.code == code
    if code == 2:
        assert "file0.yaml:1: expected a share" in run.stderr
    if code == 125:
        assert "decline was tested on 4 of 6 cases, and min_tested asks for 5" in run.stdout
        assert attndiff("run", *flags, "--baseline", run.out).code == 125
        assert attndiff("compare", run.out, run.out).code == 125
        assert attndiff("run", *flags, "--min-tested=50%").code == 0


def test_a_baseline_that_cannot_serve_is_refused_before_anything_runs(attndiff, sweep):
    baseline = sweep("nothing")
    search = sweep("nothing", "--range=1..2", command="bisect")
    for folder, cause in [("absent", "no such"), (".", "no run.json"), (search.out, "`bisect`")]:
        run = sweep("nothing", "--baseline", folder)
        assert (run.code, cause in run.stderr, run.out.exists()) == (2, True, False)
    onto_itself = sweep("gain", "--baseline", baseline.out, "--out", baseline.out, "--overwrite")
    assert (onto_itself.code, set(baseline.verdicts)) == (2, {"pass"})
    assert attndiff("compare", baseline.out, search.out).code == 2


def test_a_plug_ins_message_stays_text(attndiff, sweep):
    compared = attndiff("compare", sweep("nothing").out, sweep("error").out)
    assert "\\x1b[31m" in compared.stdout
    assert "\n::error" not in compared.stdout


def test_reports_are_rebuilt_from_the_folder(attndiff, sweep, tmp_path):
    old, new = sweep("nothing").out, sweep("gain").out
    assert attndiff("report", new, "--baseline", old).code == 0
    files = {"html": "report.html", "markdown": "report.md", "junit": "junit.xml"}
    for name, file in (files | {"csv": "results.csv"}).items():
        shown = attndiff("report", new, "--baseline", old, "--format", name)
        compared = attndiff("compare", old, new, "--format", name, "--out", "file")
        assert (shown.code, compared.code) == (0, 1)
        assert shown.stdout == (new / file).read_text() == (tmp_path / "file").read_text()
    assert attndiff("report", new, "--format=csv", "--out", "/dev/full").code == 125
    assert attndiff("report", new, "--format=pdf").code == 2
    sweep("nothing", "--out", new, "--overwrite")
    assert not (new / "report.html").exists()
