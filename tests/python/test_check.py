"""attndiff.check, as a pytest user calls it."""

import functools
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from attndiff import CouldNotTestError, UntestedWarning, check

ROOT = Path(__file__).resolve().parents[2]
SMALL = {"kv_len": 9, "q_len": "same", "head_dim": 16, "dtype": np.float32, "inputs": "normal"}

pytestmark = [pytest.mark.unsanitized, pytest.mark.filterwarnings("ignore:running .* on the CPU")]


@pytest.fixture(autouse=True)
def surroundings(build, monkeypatch, tmp_path):
    monkeypatch.setenv("ATTNDIFF_PROGRAM", str(build / "attndiff"))
    monkeypatch.syspath_prepend(ROOT / "examples/python")
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


def scaled(q: np.ndarray, k, v, *, causal, scale, gain=1):
    from numpy_attention import attention

    return gain * attention(q, k, v, causal=causal, scale=scale)


class Kernel:
    gain = 2

    def __call__(self, q: np.ndarray, k, v, *, causal, scale):
        return scaled(q, k, v, causal=causal, scale=scale, gain=self.gain)


def closure(gain):
    def attention(q: np.ndarray, k, v, *, causal, scale, depth=1):
        if depth:
            return attention(q, k, v, causal=causal, scale=scale, depth=0) / 2
        return scaled(q, k, v, causal=causal, scale=scale, gain=gain)

    return attention


def test_a_pass_returns_the_results_and_leaves_nothing(tmp_path):
    results = check(scaled, SMALL, axes={"kv_len": range(3, 5), "window": None}, device="cpu")
    assert [(r["case"]["kv_len"], r["verdict"]) for r in results] == [(3, "pass"), (4, "pass")]
    assert list((tmp_path / "temporary").iterdir()) == []


@pytest.mark.long
def test_any_callable_arrives_with_its_state():
    from numpy_attention import attention

    kernel = Kernel()
    kernel.gain = 1
    for function in (closure(2), kernel, functools.partial(attention, sinks=None)):
        assert check(function, SMALL)
    assert check(
        lambda q, k, v, causal, scale: kernel(q, k, v, causal=causal, scale=scale),
        SMALL,
        arrays="numpy",
    )


@pytest.mark.long
def test_a_failure_says_what_is_wrong_and_how_to_see_it_again():
    with pytest.raises(AssertionError, match="attndiff found a failure in attention") as failure:
        check(closure(2.1), [SMALL])
    text = str(failure.value)
    assert "kv_len=9 head_dim=16 dtype=fp32" in text
    assert "budget" in text
    [repro] = [line for line in text.splitlines() if " run --case " in line]
    assert subprocess.run(shlex.split(repro), cwd=tempfile.tempdir, check=False).returncode == 1


def test_an_exception_is_located_in_the_functions_own_file():
    line = scaled.__code__.co_firstlineno + 3
    with pytest.raises(AssertionError, match=f"test_check.py:{line}: TypeError"):
        check(functools.partial(scaled, gain=None), SMALL)


@pytest.mark.long
def test_what_was_not_tested_is_never_a_quiet_pass(monkeypatch):
    assert not issubclass(CouldNotTestError, AssertionError)
    with pytest.raises(CouldNotTestError, match=r"scaled\(\) has no keyword 'window'"):
        check(scaled, {**SMALL, "window": 3})
    half = {**SMALL, "window": [None, 3]}
    with pytest.warns(UntestedWarning, match="1 of 2 cases were not tested\n.*'window'"):
        check(scaled, half)
    with pytest.raises(CouldNotTestError):
        check(scaled, half, min_tested=1)
    monkeypatch.setenv("ATTNDIFF_PROGRAM", "absent")
    with pytest.raises(CouldNotTestError, match="ATTNDIFF_PROGRAM is 'absent'"):
        check(scaled, SMALL)


@pytest.mark.long
def test_a_pass_on_the_cpu_is_quiet_only_if_the_cpu_was_asked_for(recwarn):
    check(scaled, SMALL, device="cpu", flags=["--jobs", 1])
    assert not recwarn
    with pytest.warns(UntestedWarning, match="running scaled on the CPU"):
        check(scaled, SMALL, min_tested=1)


@pytest.mark.long
def test_a_signature_that_cannot_be_called_is_named_with_its_own_file():
    with pytest.raises(CouldNotTestError, match=r"test_check.py: lambda\(\) cannot be called as"):
        check(lambda q, k: q, SMALL, arrays="numpy")


def test_rounding_may_be_declared_for_some_cases():
    rounding = {"output-truncated": {"heads": [1, 3]}}
    results = check(scaled, {**SMALL, "heads": [1, 2]}, rounding=rounding)
    assert [result["rounding"] for result in results] == [["output-truncated"], []]


def test_bad_input_is_no_failure_of_the_kernel(tmp_path):
    with pytest.raises(ValueError, match="did you mean 'kv_len'"):
        check(scaled, {"kvlen": 3})
    with pytest.raises(ValueError, match="did you mean 'scores-16bit'"):
        check(scaled, SMALL, rounding="scores-16-bit")
    for suite in (None, ["smoke", "modes"], scaled):
        with pytest.raises(TypeError, match="suite must be a name, a file, a dict or a list"):
            check(scaled, suite)
    with pytest.raises(TypeError, match="axes must be a dict"):
        check(scaled, SMALL, axes=["kv_len=3"])
    with pytest.raises(TypeError, match=r"cannot be handed to a worker process.*lock"):
        check(closure(threading.Lock()), SMALL)
    assert list((tmp_path / "temporary").iterdir()) == []


USER = """
import numpy as np
import attndiff

GAIN = 1

def value(v):
    return GAIN * v

def one_key(q: np.ndarray, k, v, *, causal):
    return value(v)

def test_right():
    attndiff.check(one_key, {"kv_len": 1})

def test_wrong():
    attndiff.check(lambda q, k, v, causal: -value(v), {"kv_len": 1}, arrays="numpy")
"""


@pytest.fixture
def python(build, tmp_path):
    """Runs Python with the build's copy of the package, which must find the program by itself."""

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(build / "share/attndiff/python")}
        environment.update(ATTNDIFF_PROGRAM="", TMPDIR=str(tmp_path))
        command = [sys.executable, "-B", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    return python


@pytest.mark.long
def test_it_works_in_a_test_module_that_cannot_be_imported_and_in_a_script(python, tmp_path):
    (tmp_path / "my-tests").mkdir()
    (tmp_path / "my-tests/test.v2.py").write_text(USER)
    done = python("-m", "pytest", "--import-mode=importlib", "my-tests/test.v2.py")
    assert "1 failed, 1 passed" in done.stdout, done.stdout
    assert "AssertionError: attndiff found a failure in <lambda>" in done.stdout
    assert "checking.py" not in done.stdout

    done = python("-c", f"{USER}\ntest_right()\nprint('passed')\nGAIN = 2\ntest_right()")
    assert done.stdout == "passed\n", done.stderr
    assert "AssertionError: attndiff found a failure in one_key" in done.stderr


def test_the_package_imports_silently_with_the_standard_library_alone(python):
    done = python("-S", "-c", "from attndiff import *; check, capture")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_under_a_tenth_of_the_scope_could_not_be_tested():
    def one_key(q: np.ndarray, k, v, *, causal, scale):
        if k.shape[2] > 1:
            raise NotImplementedError("only one key")
        return v

    cases = SMALL | {"kv_len": range(1, 12)}
    with pytest.raises(CouldNotTestError, match="under a tenth"):
        check(one_key, cases, device="cpu")
    with pytest.warns(UntestedWarning, match="10 of 11"):
        check(one_key, cases, device="cpu", scope={"kv_len": [1, 2]})
