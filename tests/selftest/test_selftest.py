import json
import shutil
import subprocess

import pytest

CPU = ("--device", "cpu")
NEED_A_GPU = {"graph-stale-lengths", "graph-stale-pointer", "one-split", "runs-on-host"}
OF_SPEED = {"one-split", "redundant-passes", "runs-on-host"}
NEED_A_LARGE_CASE = {
    *("u32-offset-wrap", "i32-offset-overflow", "pool-size-wrap", "lost-address-carry"),
    *("grid-limit", "inner-row-spoiled"),
}


def scorecard(folder):
    return json.loads((folder / "selftest.json").read_text())


@pytest.mark.long
def test_the_host_sized_selftest_catches_every_fault_with_no_false_alarm(attndiff, listed_faults):
    # A fault of speed does more work, which the CPU's time shows however busy the machine is.
    run = attndiff("selftest", "--quick", *CPU, "--out", "out", env={"ATTNDIFF_TEST_CLOCK": "cpu"})
    assert run.code == 0, run.stdout
    card = scorecard(run.out)

    def longest(fault):
        return 1024 if listed_faults[fault].startswith(("gradients", "dropout")) else 8192

    outcomes = {(trial["fault"], trial["kv_len"]): trial["outcome"] for trial in card["trials"]}
    assert outcomes == {
        (fault, length): "inactive" if fault in NEED_A_GPU or length > longest(fault) else "caught"
        for fault in listed_faults
        for length in (1024, 8192)
    }
    blind = card["blind"]["trials"]
    assert {trial["fault"]: trial["outcome"] for trial in blind} == {
        fault: "inactive" if fault in NEED_A_GPU | NEED_A_LARGE_CASE else "caught"
        for fault in set(listed_faults) - OF_SPEED
    }
    caught = card["blind"]["caught"]
    assert f"`pr --quick` catches {caught} of {caught} faults of correctness" in run.stdout
    verdicts = {(result["impl"], result["id"]): result["verdict"] for result in run.results}
    for trial in card["trials"] + blind:
        if trial["outcome"] == "caught":
            symptoms = ["slow"] if trial["fault"] in OF_SPEED else ["wrong", "hang", "crash"]
            assert verdicts[trial["impl"], trial["id"]] in symptoms
    assert card["honest"]["tested"] > 1000
    assert card["honest"]["false_alarms"] == 0

    on_normal = {t["fault"]: t.get("on_normal") for t in card["trials"] if t["kv_len"] == 8192}
    # Outputs over 8K keys are about 0.02, and one key's share of them is about 1%.
    assert on_normal["zero-output"]["rel_l2"]
    assert not on_normal["lost-key"]["allclose"]
    assert not any(on_normal["input-modified"][rule] for rule in ("allclose", "rel_l2"))
    assert attndiff("report", "out", "--format", "markdown").code == 0


@pytest.fixture
def selftest_with(build, tmp_path):
    """Runs a copy of the program in which one shipped file has other text."""

    def selftest_with(file, text, *flags):
        shutil.copy(build / "attndiff", tmp_path)
        shutil.copytree(build / "share", tmp_path / "share")
        (tmp_path / "lib").symlink_to(build / "lib")
        (tmp_path / "share/attndiff" / file).write_text(text)
        command = ["./attndiff", "selftest", *flags, "--out", "out", *CPU]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        return run, scorecard(tmp_path / "out")

    return selftest_with


def test_a_fault_that_gets_through_its_own_case_fails_the_selftest(selftest_with):
    """No check sees this one where the kernel disclaims NaN in its padding."""
    config = "{name: splitkv, path: '${lib}/cpu/libsplitkv.so', promises: {nan_padding: false}}"
    flags = ("--part", "lengths", "--fault", "read-past-length", "--lengths", "1k")
    run, card = selftest_with("implementations/splitkv.yaml", config, *flags)
    assert run.returncode == 1
    assert "MISSED read-past-length" in run.stdout
    assert [trial["outcome"] for trial in card["trials"]] == ["missed"]


def test_the_blind_figure_is_of_pr_alone_and_counts_only_what_ran(selftest_with):
    gate = "matrices: [{kv_len: [20, 30], window: [none, 5], inputs: normal}]"
    faults = "window-too-wide,sinks-ignored,graph-stale-pointer,redundant-passes"
    run, card = selftest_with("suites/pr.yaml", gate, "--part", "blind", "--fault", faults)
    assert run.returncode == 1
    assert {t["fault"]: (t["outcome"], t["cases_run"]) for t in card["blind"]["trials"]} == {
        "window-too-wide": ("caught", 2),
        "sinks-ignored": ("missed", 4),
        "graph-stale-pointer": ("inactive", 0),
    }
    assert "`pr` catches 1 of 2 faults of correctness" in run.stdout
    assert "MISSED sinks-ignored" in run.stdout


def test_the_faults_of_gradients_meet_training_too_and_are_scored_apart(selftest_with):
    training = "matrices: [{operator: attention-backward, q_len: 9, kv_len: 20, inputs: normal}]"
    flags = ("--part", "blind", "--fault", "zero-output,dq-tile-lost,softcap-slope-omitted")
    run, card = selftest_with("suites/training.yaml", training, *flags)
    assert run.returncode == 1
    assert card["blind"]["caught"] == 3
    assert {t["fault"]: t["outcome"] for t in card["blind_training"]["trials"]} == {
        "dq-tile-lost": "caught",
        "softcap-slope-omitted": "missed",
    }
    assert "MISSED softcap-slope-omitted: no case of `training --quick` failed" in run.stdout


def test_a_false_alarm_fails_the_selftest_unless_it_is_a_confirmed_fault(attndiff, suite):
    cases = suite("matrices: [{kv_len: [20, 40], inputs: normal}]")
    flags = ("--part", "honest", "--honest", cases, "--impl", "seeded:lost-key,kv_len>30", *CPU)
    run = attndiff("selftest", *flags, "--out", "plain")
    assert run.code == 1
    assert "FALSE ALARM" in run.stdout
    assert scorecard(run.out)["honest"]["false_alarms"] == 1

    waivers = suite("waivers: [{reason: reported upstream, kv_len: 40}]")
    run = attndiff("selftest", *flags, "--waivers", waivers, "--out", "waived")
    assert run.code == 0, run.stdout + run.stderr
    assert scorecard(run.out)["honest"]["waived"] == 1


def test_a_trial_that_cannot_run_is_no_pass(attndiff):
    flags = ("--part", "lengths", "--fault", "zero-output", "--lengths", "1M", "--out", "out", *CPU)
    run = attndiff("selftest", *flags, env={"ATTNDIFF_MEMORY_LIMIT": "64M"})
    assert run.code == 125
    assert [trial["outcome"] for trial in scorecard(run.out)["trials"]] == ["untested"]


@pytest.mark.parametrize("flags", [("--fault", "lost-kee"), ("--lengths", "1000"), ("--jobs", "0")])
def test_a_bad_flag_is_refused_before_anything_runs(attndiff, flags):
    run = attndiff("selftest", *flags, *CPU, "--out", "out")
    assert run.code == 2
    assert flags[0] in run.stderr
    assert not run.out.exists()
