import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def releases(lacking):
    """What .ci/engines fetches: a folder for each release, and `shared` for their imports."""
    if "ATTNDIFF_ENGINES" not in os.environ:
        lacking("ATTNDIFF_ENGINES does not name the engines' wheels")
    return Path(os.environ["ATTNDIFF_ENGINES"])


@pytest.fixture
def interpret(attndiff, releases):
    """Runs a shipped adapter on the CPU, with a release's name or another folder on its path."""

    def interpret(release, impl, *arguments):
        path = os.pathsep.join(str(releases / folder) for folder in (release, "shared"))
        flags = ("--impl", impl, "--device", "cpu", "--python", sys.executable, "--timeout", "2m")
        run = attndiff("run", *arguments, *flags, env={"PYTHONPATH": path, "OMP_NUM_THREADS": "1"})
        assert run.code in (0, 1), run.stdout + run.stderr
        return run

    return interpret
