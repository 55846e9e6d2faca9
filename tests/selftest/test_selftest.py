import json
import shutil
import subprocess

import pytest

CPU = ("--device", "cpu")
NEED_A_GPU = {"graph-stale-lengths", "graph-stale-pointer", "one-split", "runs-on-host"}


def scorecard(folder):
    return json.loads((folder / "selftest.json").read_text())


@pytest.mark.long
def test_the_host_sized_selftest_catches_every_fault_with_no_false_alarm(attndiff, listed_faults):
    run = attndiff("selftest", "--quick", *CPU, "--out", "out")
    assert run.code == 0, run.stdout
    card = scorecard(run.out)
    outcomes = {(trial["fault"], trial["kv_len"]): trial["outcome"] for trial in card["trials"]}
    assert outcomes == {
        (fault, length): "inactive" if fault in NEED_A_GPU else "caught"
        for fault in listed_faults
        for length in (1024, 8192)
    }
    verdicts = {(result["impl"], result["id"]): result["verdict"] for result in run.timed.results}
    for trial in card["trials"]:
        if trial["outcome"] == "caught":
            assert verdicts[trial["impl"], trial["id"]] in ("wrong", "hang", "crash", "slow")
    assert card["honest"]["tested"] > 200
    assert card["honest"]["false_alarms"] == 0

    on_normal = {t["fault"]: t.get("on_normal") for t in card["trials"] if t["kv_len"] == 8192}
    # Outputs over 8K keys are about 0.02, and one key's share of them is about 1%.
    assert on_normal["zero-output"]["rel_l2"]
    assert not on_normal["lost-key"]["allclose"]
    assert not any(on_normal["input-modified"][rule] for rule in ("allclose", "rel_l2"))
    assert attndiff("report", "out", "--format", "markdown").code == 0


def test_a_fault_that_gets_through_fails_the_selftest(build, tmp_path):
    """No check sees this one where the kernel promises nothing about NaN in its padding."""
    shutil.copy(build / "attndiff", tmp_path)
    shutil.copytree(build / "share", tmp_path / "share")
    (tmp_path / "lib").symlink_to(build / "lib")
    config = tmp_path / "share/attndiff/implementations/splitkv.yaml"
    config.write_text(config.read_text().replace("nan_padding: true", "nan_padding: false"))
    flags = ["--fault", "read-past-length", "--lengths", "1k", "--out", "out", *CPU]
    run = subprocess.run(
        ["./attndiff", "selftest", *flags],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 1
    assert "MISSED read-past-length" in run.stdout
    assert [trial["outcome"] for trial in scorecard(tmp_path / "out")["trials"]] == ["missed"]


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
    flags = ("--fault", "zero-output", "--lengths", "1M", "--out", "out", *CPU)
    run = attndiff("selftest", *flags, env={"ATTNDIFF_MEMORY_LIMIT": "64M"})
    assert run.code == 125
    assert [trial["outcome"] for trial in scorecard(run.out)["trials"]] == ["untested"]


@pytest.mark.parametrize("flags", [("--fault", "lost-kee"), ("--lengths", "1000"), ("--jobs", "0")])
def test_a_bad_flag_is_refused_before_anything_runs(attndiff, flags):
    run = attndiff("selftest", *flags, *CPU, "--out", "out")
    assert run.code == 2
    assert flags[0] in run.stderr
    assert not run.out.exists()
