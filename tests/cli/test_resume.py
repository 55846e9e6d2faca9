import json
import os
import shutil
import signal
import subprocess
import time

CPU = ("--device", "cpu")


def facts(run):
    """What no timing affects."""
    keys = ("id", "impl", "verdict", "checks", "output_hash", "message", "repro")
    return [[result[key] for key in keys] for result in run.results]


def summary(run):
    return [
        line
        for line in run.stdout.replace(str(run.out), "OUT").splitlines()[:-1]
        if not line.startswith("Resuming")
    ]


def killed_copy(run, whole_lines):
    """The folder as a kill would have left it, in the middle of the next line."""
    folder = run.out.with_name(f"killed{whole_lines}")
    shutil.copytree(run.out, folder)
    lines = (folder / "results.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "results.jsonl").write_bytes(b"".join(lines[:whole_lines]) + lines[whole_lines][:99])
    (folder / "run.json").write_text(
        json.dumps(run.record | {"finished": False, "exit_code": None})
    )
    (folder / "bisect.json").unlink(missing_ok=True)
    return folder


def test_a_run_that_was_killed_is_readable_and_resume_completes_it(
    attndiff, build, misbehaving, around_200, tmp_path
):
    limits = ("--timeout=1h", "--first-call-timeout=1h")
    flags = (
        "run",
        around_200,
        "--impl",
        misbehaving("hang-then-abort"),
        *limits,
        "--out",
        "r",
        *CPU,
    )
    log = tmp_path / "r/workers.log"
    with subprocess.Popen([build / "attndiff", *flags], cwd=tmp_path) as driver:
        while driver.poll() is None and not (log.exists() and "pid" in log.read_text()):
            time.sleep(0.01)
        driver.kill()
    first = (tmp_path / "r/results.jsonl").read_text()
    assert json.loads(first)["verdict"] == "pass"
    assert attndiff("report", "r").code == 0
    assert attndiff("compare", "r", "r").code == 125
    assert attndiff(*flags).code == 2

    resumed = attndiff(*flags, "--resume")
    assert (resumed.code, resumed.verdicts) == (1, ["pass", "crash", "pass"])
    assert resumed.results[0] == json.loads(first)


def test_a_worker_that_a_scheduler_stops_before_the_driver_is_no_crash(
    build, misbehaving, around_200, patiently, tmp_path
):
    def stop_in_turn(attempt):
        out = tmp_path / f"r{attempt}"
        flags = ("run", around_200, "--impl", misbehaving("hang"), "--timeout=1h", "--out", out)
        log = out / "workers.log"
        with subprocess.Popen([build / "attndiff", *flags, *CPU]) as driver:
            while driver.poll() is None and not (log.exists() and log.read_text().endswith("\n")):
                time.sleep(0.01)
            worker, start = int(log.read_text().split()[-1]), time.monotonic()
            os.kill(worker, signal.SIGTERM)
            time.sleep(0.1)  # if the driver has not yet seen it die, the test is only easier
            driver.terminate()
            gap = time.monotonic() - start
        return driver.returncode, (out / "results.jsonl").read_text().splitlines(), gap

    # The driver waits 2 seconds for its own signal, which a stalled test may send too late.
    code, stored, _ = patiently(stop_in_turn, until=lambda outcome: outcome[2] < 2)
    assert (code, [json.loads(line)["verdict"] for line in stored]) == (143, ["pass"])


def test_resume_fills_gaps_wherever_they_are(attndiff, around_200):
    flags = ("run", around_200, "--impl=cpu", "--out", "r", "--resume", *CPU)
    file = attndiff(*flags).out / "results.jsonl"
    _, second, third = file.read_text().splitlines(keepends=True)
    file.write_text(f"{third}\n{second}")
    assert attndiff(*flags).code == attndiff(*flags).code == 0
    *kept, added = file.read_text().splitlines(keepends=True)
    assert (kept, json.loads(added)["case"]["kv_len"]) == ([third, "\n", second], 199)


def test_a_last_result_that_lacks_only_its_newline_is_kept(attndiff, around_200):
    flags = ("run", around_200, "--impl=cpu", "--out", "r", "--resume", *CPU)
    file = attndiff(*flags).out / "results.jsonl"
    *others, last = file.read_text().splitlines(keepends=True)
    rare_failure = "".join(others) + json.dumps(json.loads(last) | {"verdict": "wrong"})
    file.write_text(rare_failure)
    assert attndiff(*flags).code == 1
    assert file.read_text() == rare_failure + "\n"


def test_a_result_that_is_stored_twice_stands_in_for_no_other(attndiff, around_200):
    flags = ("run", around_200, "--impl=cpu", "--out", "r", "--resume", *CPU)
    file = attndiff(*flags).out / "results.jsonl"
    first, second, _ = file.read_text().splitlines(keepends=True)
    file.write_text(first + second + first)
    for command in (("compare", "r", "r"), flags):
        run = attndiff(*command)
        assert run.code == 125 and "results.jsonl repeats 1 result" in run.stdout


def test_ctrl_c_stops_a_long_report(attndiff, build):
    file = attndiff("run", "--case=kv_len=3", "--impl=cpu", *CPU).out / "results.jsonl"
    file.write_text(file.read_text() * 5000)
    command = [build / "attndiff", "report", file.parent, "--format=csv"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as report:
        report.stdout.read(1)  # the rest does not fit in the pipe
        report.send_signal(signal.SIGINT)
        assert report.stdout.read().count(b"\n") < 5000
    assert report.returncode == 130


def test_promises_and_the_summary_are_the_same_wherever_it_stopped(attndiff, misbehaving, suite):
    cases = suite("matrices: [{kv_len: 199..200, dtype: fp32, inputs: normal, splits: [auto, 2]}]")
    wraps = {"wraps": "${lib}/cpu/libsplitkv.so", "does": "nudge-splits"}
    kernel = misbehaving("mine", options=wraps, promises={"splits": True, "same_as": ["splitkv"]})
    flags = ("run", cases, "--impl=splitkv", "--impl", kernel, *CPU)
    whole = attndiff(*flags)
    assert (
        whole.results[-1]["checks"]["splits"] == whole.results[-1]["checks"]["same_as"] == "wrong"
    )
    for count in range(len(whole.results)):
        folder = killed_copy(whole, count)
        resumed = attndiff(*flags, "--out", folder, "--resume")
        assert (resumed.code, facts(resumed), summary(resumed)) == (1, facts(whole), summary(whole))
        assert resumed.results[:count] == whole.results[:count]
        assert resumed.record["finished"] is True


def test_a_bisection_resumes_without_probing_anything_twice(attndiff, misbehaving, around_200):
    flags = ("bisect", around_200, "--impl", misbehaving("gain"), "--range=190..210", *CPU)
    whole = attndiff(*flags)
    resumed = attndiff(*flags, "--out", killed_copy(whole, 12), "--resume")
    assert (resumed.code, facts(resumed), resumed.searches) == (1, facts(whole), whole.searches)
    assert resumed.results[:12] == whole.results[:12]
    other = attndiff(*flags, "--out", whole.out, "--resume", "--axis=seed")
    assert (other.code, "--axis went from 'kv_len' to 'seed'" in other.stderr) == (2, True)


def test_resume_starts_a_new_folder_and_adds_nothing_to_a_finished_one(attndiff, around_200):
    flags = ("run", around_200, "--impl=cpu", "--out", "r", "--resume", *CPU)
    first = attndiff(*flags)
    results = first.results
    again = attndiff(*flags)
    assert (first.code, again.code, len(results), again.results) == (0, 0, 3, results)
    assert attndiff(*flags, "--overwrite").code == 2


def test_resume_refuses_another_run_and_changes_nothing(attndiff, build, around_200, tmp_path):
    library = shutil.copy(build / "lib/attndiff/cpu/libeigen.so", tmp_path / "libmine.so")
    flags = ("run", around_200, "--impl", library, *CPU)
    folder = killed_copy(attndiff(*flags), 1)

    def assert_refused(cause, *more, env=None):
        before = {file.name: file.read_bytes() for file in folder.iterdir()}
        run = attndiff(*flags, "--out", folder, "--resume", *more, env=env)
        assert (run.code, cause in run.stderr) == (2, True)
        assert {file.name: file.read_bytes() for file in folder.iterdir()} == before

    assert_refused("other cases", "--set=kv_len=1..3")
    assert_refused("--rows went from 'auto' to '2'", "--rows=2")
    assert_refused("--fail-on went from none to 'drift'", "--fail-on=drift")
    assert_refused("its implementations are", "--impl=cpu")
    assert_refused("HSA_XNACK", env={"HSA_XNACK": "1"})
    record = (folder / "run.json").read_text()
    (folder / "run.json").write_text(record.replace('"gpu": ""', '"gpu": "MI300X"'))
    assert_refused("device went from 'MI300X' to 'the CPU'")
    (folder / "run.json").write_text(record)
    with library.open("ab") as file:
        file.write(b"rebuilt")
    assert_refused("its file or config has changed")
