"""Fixtures for the tests that drive the built program."""

import importlib.util
import itertools
import json
import os
import subprocess
import sys
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ATTNDIFF_BUILD_DIR", ROOT / "build")).resolve()

# Every call takes the same time unless a test says otherwise, so no test can see or miss a `slow`
# because of the machine. See harness/worker/test_clock.hpp.
os.environ["ATTNDIFF_TEST_CLOCK"] = "0.00001"
# Tests run side by side, so a library's idle threads must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    out: Path

    @property
    def results(self):
        return list(map(json.loads, (self.out / "results.jsonl").read_bytes().splitlines()))

    @property
    def verdicts(self):
        return [result["verdict"] for result in self.results]

    @property
    def searches(self):
        return json.loads((self.out / "bisect.json").read_text())["searches"]

    @property
    def record(self):
        return json.loads((self.out / "run.json").read_text())


@pytest.fixture(scope="session")
def build():
    assert (BUILD / "attndiff").is_file(), f"{BUILD} holds no attndiff; run scripts/test"
    return BUILD


@pytest.fixture(scope="session")
def lacking():
    """Skips the test, or fails it in CI, which must run them all."""

    def lacking(what):
        if os.environ.get("CI") == "true":
            pytest.fail(f"{what}, and CI must run this test")
        pytest.skip(what)

    return lacking


@pytest.fixture(scope="session")
def needs(lacking):
    def needs(*modules):
        for module in modules:
            if importlib.util.find_spec(module) is None:
                lacking(f"{module} is not installed for {sys.executable}")

    return needs


@pytest.fixture
def attndiff(build, tmp_path):
    """Runs the program in tmp_path. Commands that store results get a new --out by default."""
    numbers = itertools.count()

    def run(*arguments, env=None, **options):
        words = [str(argument) for argument in arguments]
        out = tmp_path / f"out{next(numbers)}"
        if "--out" in words:
            out = tmp_path / words[words.index("--out") + 1]
        elif words and words[0] in ("run", "bisect", "hunt"):
            words += ["--out", str(out)]
        done = subprocess.run(
            [build / "attndiff", *words],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=500,
            check=False,
            **options,
        )
        return Outcome(done.returncode, done.stdout, done.stderr, out)

    return run


@pytest.fixture(scope="session")
def patiently():
    """For a test that plants a hang or a delay, which honest work must not be taken for.

    Calls attempt(seconds) with ever more seconds, until its outcome shows that they were enough for
    this machine. A fault in the product shows at every length, so it still fails the test.
    """

    def patiently(attempt, until):
        for seconds in (1, 4, 16):
            if until(outcome := attempt(seconds)):
                return outcome
        return attempt(64)

    return patiently


@pytest.fixture(scope="session")
def libcurl():
    if not (
        find_library("curl") or find_library("curl-gnutls") or (ROOT / ".deps/libcurl").exists()
    ):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs libcurl")


@pytest.fixture
def suite(tmp_path):
    """Writes YAML to a new file and returns its path."""
    numbers = itertools.count()

    def write(text):
        path = tmp_path / f"file{next(numbers)}.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
