import os
import re
import resource
import signal
import subprocess
import sys
import time

import pytest

CPU = ("--device", "cpu")


@pytest.mark.parametrize(
    ("does", "verdict", "check", "message"),
    [
        ("nan", "wrong", "finite", "NaN or infinity in 1 of 4 rows (sequence 0, head 3, query 0)"),
        ("infinity", "wrong", "finite", "NaN or infinity"),
        ("skip-store", "wrong", "written", "output never written in 1 of 4 rows"),
        ("overrun", "wrong", "guards", "past the end of out"),
        ("underrun", "wrong", "guards", "4 bytes before the start of out"),
        ("race", "wrong", "reruns", "other bits"),
        ("gain", "wrong", "budget", "4 of 4 checked rows over budget"),
        ("abort", "crash", None, "SIGABRT; it last printed: assertion 7 failed"),
        ("exit", "crash", None, "exited with status 0"),
        ("throw", "error", None, "out of ideas"),
        ("refuse", "error", None, "refused a valid call: bad lengths"),
        ("decline", "unsupported", None, "no kernel for this"),
        ("chatter", "pass", "budget", ""),
    ],
)
def test_misbehaviour_becomes_a_verdict_and_the_sweep_goes_on(
    attndiff, misbehaving, around_200, does, verdict, check, message
):
    run = attndiff("run", around_200, "--impl", misbehaving(does), *CPU)
    assert run.verdicts == ["pass", verdict, "pass"]
    assert run.code == (0 if verdict in ("pass", "unsupported") else 1)
    assert message in run.results[1]["message"]
    assert message in run.stdout
    if check:
        assert run.results[1]["checks"][check] == verdict


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_for(condition):
    deadline = time.monotonic() + 500  # only so that a fault cannot hang the tests
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def hung_worker(out):
    log = out / "workers.log"
    found = log.exists() and re.search(r"pid (\d+)\n", log.read_text())
    return found and int(found[1])


def test_a_hang_is_killed_and_the_sweep_goes_on(attndiff, misbehaving, around_200, patiently):
    flags = ("run", around_200, "--impl", misbehaving("hang"), *CPU)
    run = patiently(
        lambda seconds: attndiff(*flags, f"--timeout={seconds}s"),
        until=lambda run: run.verdicts.count("hang") <= 1 and hung_worker(run.out),
    )
    assert (run.code, run.verdicts) == (1, ["pass", "hang", "pass"])
    assert not is_running(hung_worker(run.out))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_keeps_its_results_and_leaves_no_worker(
    attndiff, build, misbehaving, around_200, tmp_path, number, code
):
    out = tmp_path / "stopped"
    command = ["run", around_200, "--impl", misbehaving("hang"), "--timeout=1h", "--out", out]
    with subprocess.Popen(
        [build / "attndiff", *command, *CPU],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        worker = wait_for(lambda: hung_worker(out))
        assert "another run" in attndiff(*command, "--overwrite").stderr
        os.kill(driver.pid, number)
    assert driver.returncode == code
    wait_for(lambda: not is_running(worker))
    assert (out / "results.jsonl").read_text().count("\n") == 1


def test_a_closed_form_judges_all_rows_without_holding_them_on_the_host(attndiff):
    case = "q_len=same kv_len=16k heads=2 window=4 inputs=telescope"
    flags = ("--case", case, "--impl=cpu", "--repeat=0", "--rows=all", *CPU)
    (result,) = attndiff("run", *flags, env={"ATTNDIFF_MEMORY_LIMIT": "60M"}).results
    assert (result["verdict"], result["rows_checked"]) == ("pass", 32768)


@pytest.mark.unsanitized
def test_an_oracle_with_hours_to_go_stops_on_ctrl_c(build, suite, tmp_path):
    (tmp_path / "zeros.py").write_text(
        "import numpy as np\n"
        "def attention(q: np.ndarray, k, v, *, causal, scale):\n"
        "    print('keys', k.shape[2])\n"
        "    return np.zeros_like(q)\n"
    )
    cases = suite(
        "matrices: [{q_len: same, kv_len: [9, 1M], heads: 1, head_dim: 8, inputs: normal}]"
    )
    flags = ["--impl=zeros.py:attention", "--python", sys.executable, "--rows=all", "--repeat=0"]
    log = tmp_path / "out/workers.log"

    def cpu_ticks():
        with open(f"/proc/{driver.pid}/stat") as stat:
            return int(stat.read().split()[13])

    with subprocess.Popen(
        [build / "attndiff", "run", cases, *flags, "--oracle=eigen", "--out=out", *CPU],
        cwd=tmp_path,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        try:
            wait_for(lambda: log.exists() and "keys 1048576" in log.read_text())
            # Only the oracle gives the driver that much to do.
            busy = cpu_ticks() + os.sysconf("SC_CLK_TCK")
            wait_for(lambda: cpu_ticks() > busy)
            driver.send_signal(signal.SIGINT)
            assert driver.wait(timeout=60) == 130
        finally:
            driver.kill()
    assert (tmp_path / "out/results.jsonl").read_text().count("\n") == 1


def test_a_full_disk_is_an_error_and_leaves_whole_lines(attndiff):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run = attndiff("run", "smoke", *CPU, preexec_fn=limit)
    assert run.code == 125
    assert "cannot write" in run.stderr
    assert 0 < len(run.results) < 50


def test_a_plug_ins_text_stays_text(attndiff, misbehaving, around_200):
    run = attndiff("run", around_200, "--impl", misbehaving("error", name="a\nb\x1b"), *CPU)
    assert run.results[1]["message"] == '\x1b[31m\ufffd"launch"\n::error::failed'
    assert "\x1b" not in run.stdout + run.stderr
    assert "\n::error::" not in run.stdout + run.stderr


def test_an_implementation_that_cannot_be_tested_exits_125(attndiff, build, misbehaving):
    for implementation, cause in [
        ("./absent.so", "No such file"),
        (build / "lib/attndiff/libattndiff_worker.so", "does not export attndiff_plugin_entry"),
        (misbehaving("nothing", environment={"FUTURE_ABI": 1}), "ABI 99"),
        (misbehaving("die-loading"), "SIGKILL"),
        (misbehaving("decline-all"), "No case was tested on decline-all"),
    ]:
        run = attndiff("run", "--case=kv_len=9", "--impl=cpu", "--impl", implementation, *CPU)
        assert run.code == 125
        assert cause in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("does", "axis", "promises"),
    [
        ("nudge-splits", "splits=auto,2", {"splits": True}),
        ("nudge-layouts", "layout=dense,packed", {"layouts": True}),
        ("nudge", "splits=auto", {"same_as": "cpu"}),
    ],
)
def test_other_bits_fail_only_where_promised(
    attndiff, misbehaving, around_200, tmp_path, does, axis, promises
):
    command = ("run", around_200, "--set", axis, "--impl", "cpu", *CPU, "--impl")
    assert attndiff(*command, misbehaving(does)).code == 0
    run = attndiff(*command, misbehaving(does, promises=promises))
    (broken,) = [result for result in run.results if result["verdict"] != "pass"]
    assert run.code == 1
    assert broken["checks"][next(iter(promises))] == "wrong"
    assert subprocess.run(broken["repro"], shell=True, cwd=tmp_path, check=False).returncode == 1


def test_reruns_may_differ_where_the_config_says_so(attndiff, misbehaving, around_200):
    config = misbehaving("race", promises={"reruns": False})
    run = attndiff("run", around_200, "--impl", config, *CPU)
    assert run.code == 0
    assert [result["bit_equal"] for result in run.results] == [True, False, True]


def test_a_suite_can_add_a_plain_relative_l2_gate(attndiff, suite):
    gated = suite("max_rel_l2: 1e-3\nmatrices: [{dtype: [fp16, bf16], inputs: normal}]")
    run = attndiff("run", gated, "--impl", "cpu", *CPU)
    assert [result["checks"]["max_rel_l2"] for result in run.results] == ["pass", "wrong"]
    assert "--max-rel-l2 0.001" in run.results[1]["repro"]


def test_nan_in_the_padding_is_reported_and_fails_only_where_promised(attndiff, suite):
    def run(promised):
        config = suite(
            f"{{extends: 'seeded:read-past-length', promises: {{nan_padding: {promised}}}}}"
        )
        return attndiff("run", "--case", "kv_len=70 layout=right-padded", "--impl", config, *CPU)

    tolerated = run("false")
    assert (tolerated.code, tolerated.results[0]["same_bits"]["nan_padding"]) == (0, False)
    assert "does not promise `nan_padding`, and its bits changed in 1 result" in tolerated.stdout
    assert run("true").results[0]["checks"]["nan_padding"] == "wrong"


@pytest.mark.parametrize(
    ("case", "promises", "code"),
    [
        ("layout=paged", "{}", 1),
        ("layout=right-padded", "{}", 0),
        ("layout=paged", "{nan_padding: false}", 0),
    ],
)
def test_nan_in_a_caches_unused_slots_fails_by_default(attndiff, suite, case, promises, code):
    config = suite(f"""
        path: ${{lib}}/cpu/libseeded.so
        options: {{wraps: '${{lib}}/cpu/libsplitkv.so', fault: read-past-length}}
        promises: {promises}
    """)
    run = attndiff("run", "--case", f"kv_len=70 {case}", "--impl", config, *CPU)
    assert (run.code, run.results[0]["same_bits"]["nan_padding"]) == (code, False)
    assert run.results[0]["checks"].get("nan_padding") == ("wrong" if code else None)
