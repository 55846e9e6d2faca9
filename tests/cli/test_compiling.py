"""A config's own time limits, and the time that compilers take."""

import json
import os
import resource
import shutil
import sys

import pytest

CPU = ("--device", "cpu")
HANGS = ("--case", "kv_len=200 inputs=normal")

# As in AITER, the worker that gets the lock builds, and any other waits with no child of its own.
# The build runs from a shell, as under a build tool, and takes its time once another is waiting.
BUILDS = """
import os, subprocess, time
import numpy as np

def f(q: np.ndarray, k, v, *, causal, program: str):
    try:
        os.mkdir("lock")
    except FileExistsError:
        os.makedirs("waiting", exist_ok=True)
        while not os.path.exists("built"):
            time.sleep(0.1)
        return v
    seconds = 60 if "waits" in program else 6  # two jobs double the limit, to 4
    build = f"until [ -e waiting ]; do sleep 0.1; done; sleep {seconds}; true"
    subprocess.run(["sh", "-c", f"{program} -c '{build}'; mkdir built"], check=True)
    return v
"""


def test_a_config_sets_its_own_limit_and_a_flag_replaces_it(attndiff, misbehaving):
    config = misbehaving("hang", timeouts={"call": "1h", "first_call": "300ms"})
    [result] = attndiff("run", *HANGS, "--impl", config, *CPU).results
    assert (result["verdict"], result["message"][:22]) == ("hang", "no answer within 0.3 s")
    for flags in (["--first-call-timeout", "400ms"], ["--timeout", "100ms"]):
        [result] = attndiff("run", *HANGS, "--impl", config, *CPU, *flags).results
        assert result["message"].startswith("no answer within 0.4 s")


@pytest.mark.parametrize(
    ("timeouts", "cause"),
    [
        ("5m", "timeouts are given by name"),
        ("{call: soon}", "expected a time such as"),
        ("{cal: 5m}", "did you mean 'call'"),
    ],
)
def test_a_bad_limit_is_refused_with_its_line(attndiff, suite, timeouts, cause):
    run = attndiff("run", *HANGS, "--impl", suite(f"extends: cpu\ntimeouts: {timeouts}"))
    assert run.code == 2
    assert ".yaml:2: " in run.stderr and cause in run.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize(("program", "verdict"), [("clang++-19", "pass"), ("waits", "hang")])
def test_only_a_compiler_lets_its_worker_and_one_that_waits_for_it_outlast_the_limit(
    attndiff, needs, tmp_path, program, verdict
):
    needs("numpy")
    os.symlink(shutil.which("sh"), tmp_path / program)
    (tmp_path / "mine.py").write_text(BUILDS)
    config = tmp_path / "mine.yaml"
    config.write_text(json.dumps({"path": "mine.py:f", "options": {"program": f"./{program}"}}))
    flags = ("--first-call-timeout", "2s", "--repeat", "0", "--python", sys.executable)
    cases = ("--case", "kv_len=1 inputs=normal", "--set", "seed=1,2", "--jobs", "2")
    run = attndiff("run", *cases, "--impl", config, *CPU, *flags)
    assert run.verdicts == [verdict, verdict]


@pytest.mark.unsanitized
@pytest.mark.parametrize(("wanted", "limit"), [("", 0), ("1", 4096)])
def test_a_worker_dumps_no_core_unless_asked(attndiff, needs, tmp_path, wanted, limit):
    needs("numpy")
    _, most = resource.getrlimit(resource.RLIMIT_CORE)
    if most == 0:
        pytest.skip("core dumps are forbidden here already")
    (tmp_path / "mine.py").write_text(
        "import resource\nraise ValueError(f'limit {resource.getrlimit(resource.RLIMIT_CORE)[0]}.')"
    )
    run = attndiff(
        *("doctor", "--impl", "mine.py:f", "--python", sys.executable, *CPU),
        env={"ATTNDIFF_CORE_DUMPS": wanted},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (4096, most)),
    )
    assert f"limit {limit}." in run.stdout
