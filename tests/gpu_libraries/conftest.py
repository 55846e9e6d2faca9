import json
import sys
from collections import Counter
from pathlib import Path

import pytest

STAND_INS = Path(__file__).with_name("stand_ins")
SMALL = {"batch": 3, "kv_len": 40, "heads": 4, "kv_heads": 2, "inputs": "normal"}


@pytest.fixture
def sweep(attndiff, suite, needs, tmp_path):
    """Runs matrices on the CPU, with a shipped config and the stand-in for its library."""
    needs("torch")

    def sweep(name, *matrices, base=SMALL, options=None, environment=None):
        config = tmp_path / "config.yaml"
        paths = {"PYTHONPATH": str(STAND_INS), "OMP_NUM_THREADS": 1}
        settings = {
            "extends": name,
            "options": {"allow_cpu": True, **(options or {})},
            "environment": {**paths, **(environment or {})},
        }
        config.write_text(json.dumps(settings))
        cases = suite(json.dumps({"matrices": [{**base, **matrix} for matrix in matrices]}))
        return attndiff(
            "run", cases, "--impl", config, "--device", "cpu", "--python", sys.executable
        )

    return sweep


@pytest.fixture
def outcomes():
    """Counts the paths of the results that passed, and the messages of all others."""

    def outcomes(run):
        assert run.code == 0, run.stdout + run.stderr
        return Counter(
            result["path"] if result["verdict"] == "pass" else result["message"]
            for result in run.results
        )

    return outcomes
