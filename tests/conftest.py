"""Fixtures for the tests that drive the built program."""

import importlib.util
import itertools
import json
import os
import subprocess
import sys
from ctypes.util import find_library
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ATTNDIFF_BUILD_DIR", ROOT / "build")).resolve()


def without_cliff(result):
    """A cliff depends on the machine's speed, and is the verdict only where all else passed."""
    checks = result.get("checks", {})
    if checks.pop("cliff", None) and result["verdict"] == "slow" and "slow" not in checks.values():
        result.update(verdict="pass", message="")
    return result


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    out: Path
    shows_cliffs: bool = False

    @property
    def timed(self):
        """For tests of speed: the same run, with its results exactly as stored."""
        return replace(self, shows_cliffs=True)

    @property
    def results(self):
        stored = map(json.loads, (self.out / "results.jsonl").read_bytes().splitlines())
        return list(stored if self.shows_cliffs else map(without_cliff, stored))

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
    """Runs the program in tmp_path. `run` and `bisect` get a new --out unless one is given."""
    numbers = itertools.count()

    def run(*arguments, env=None, **options):
        words = [str(argument) for argument in arguments]
        out = tmp_path / f"out{next(numbers)}"
        if "--out" in words:
            out = tmp_path / words[words.index("--out") + 1]
        elif words and words[0] in ("run", "bisect"):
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
