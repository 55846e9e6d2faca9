import json
import os
import subprocess
import sys

import pytest

QUIET_THREADS = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture
def ggml(lacking):
    return os.environ.get("ATTNDIFF_GGML") or lacking("ATTNDIFF_GGML does not name a build of ggml")


@pytest.fixture
def ort_1242(lacking):
    return os.environ.get("ATTNDIFF_ORT_1242_PYTHON") or lacking(
        "ATTNDIFF_ORT_1242_PYTHON does not name an interpreter with ONNX Runtime 1.24.2"
    )


@pytest.fixture
def drive(attndiff, suite):
    """Runs a command on a shipped implementation with other options. A list is its matrices."""

    def drive(command, *arguments, impl, python=sys.executable, env=None, **options):
        config = suite(json.dumps({"name": "mine", "extends": impl, "options": options}))
        words = [suite(json.dumps({"matrices": a})) if type(a) is list else a for a in arguments]
        flags = ["--impl", config, "--python", python]
        return attndiff(command, *words, *flags, env={**QUIET_THREADS, **(env or {})})

    return drive


@pytest.fixture
def confirm(drive):
    """Writes a failing case's reproducer. Returns a function that runs it with no attndiff."""

    def confirm(case, impl, python=sys.executable, **options):
        flags = ["--case", case, "--time-limit", "1ms", "--out", "bug", "--overwrite"]
        explained = drive("explain", *flags, impl=impl, python=python, **options)
        assert explained.code == 1, explained.stdout + explained.stderr

        def reproduce(*arguments, python=python):
            command = [python, "-E", "-s", explained.out / "repro.py", *arguments]
            return subprocess.run(command, env=QUIET_THREADS, capture_output=True, text=True)

        return reproduce

    return confirm
