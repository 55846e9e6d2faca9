"""Which steps .ci/run skips, on a copy of the scripts around a step of a few lines."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
STEP = """
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/lib/step.sh"
[[ ! -e ../cannot-set-up ]]
end_of_set_up "${ALL_BUT_THE_MANUAL[@]}"
echo ran >>../runs
source ../behaviour
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.checkout = folder / "a checkout"
        for name in (".ci", "scripts"):
            shutil.copytree(CHECKOUT / name, self.checkout / name)
        for name in ("main.c", "README.md", "docs/page.md", "ignored"):
            self.write(name, "first\n")
        self.write(".gitignore", "ignored\n.deps\n")
        self.write(".ci/step", STEP)
        self.write("../behaviour", "true")
        self.write("../runs", "")
        for name in ("cmake", "hipcc", "python3"):
            self.install(name, "true")
        self.install("dpkg-query", r"printf 'linter\t1\n'")
        for words in (["init", "-q"], ["add", "."]):
            subprocess.run(["git", *words], cwd=self.checkout, check=True)

    def write(self, name, text):
        path = self.checkout / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def install(self, program, script):
        self.write(f"../bin/{program}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def launch(self, *arguments, **variables):
        variables["PATH"] = f"{self.folder}/bin:{os.environ['PATH']}"
        return subprocess.run(
            ["bash", self.checkout / ".ci/run", *arguments],
            env={**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), **variables},
            capture_output=True,
            text=True,
            check=False,
        )

    def run(self, *flags, **variables):
        """What the summary says of the step, once that is seen to be the truth."""
        runs = (self.folder / "runs").read_text()
        done = self.launch(*flags, "step", **variables)
        [outcome] = re.findall(r"^step +(\w+)", done.stdout, re.MULTILINE)
        assert done.returncode == (1 if outcome == "FAILED" else 0), done.stderr
        if outcome != "FAILED":
            assert ((self.folder / "runs").read_text() != runs) == (outcome == "ok")
        return outcome


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


CHANGES = {
    "edited": lambda p: p.write("main.c", "second\n"),
    "untracked": lambda p: p.write("new.c", ""),
    "deleted": lambda p: (p.checkout / "main.c").unlink(),
    "renamed": lambda p: (p.checkout / "main.c").rename(p.checkout / "main2.c"),
    "executable": lambda p: (p.checkout / "main.c").chmod(0o755),
    "step": lambda p: p.write(".ci/step", STEP + "true\n"),
    "compiler": lambda p: p.install("hipcc", "echo 7"),
    "package": lambda p: p.install("dpkg-query", r"printf 'linter\t2\n'"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_step_runs_again_when_an_input_changes(project, change):
    assert project.run() == "ok"
    CHANGES[change](project)
    assert [project.run(), project.run()] == ["ok", "unchanged"]


def test_a_step_is_skipped_when_only_other_things_change(project):
    assert project.run() == "ok"
    for name in ("README.md", "docs/page.md", "ignored"):
        project.write(name, "second\n")
    project.install("dpkg-query", r"printf 'linter\t1\nother\t1\n'")
    project.checkout = project.checkout.rename(project.folder / "elsewhere")
    assert project.run() == "unchanged"


def test_a_step_runs_again_with_other_settings_or_by_force(project):
    assert project.run() == "ok"
    assert project.run("--force") == "ok"
    assert project.run(CXXFLAGS="-DOTHER") == "ok"


def test_a_failure_is_never_skipped_even_after_a_pass(project):
    assert project.run() == "ok"
    project.write("../behaviour", "false")
    assert [project.run("--force"), project.run()] == ["FAILED", "FAILED"]


def test_a_step_that_cannot_be_set_up_fails(project):
    assert project.run() == "ok"
    project.write("../cannot-set-up", "")
    assert project.run() == "FAILED"


@pytest.mark.parametrize("kept", ["first\n", "second\n"])
def test_a_pass_does_not_count_if_a_file_changed_meanwhile(project, kept):
    project.write("../behaviour", "echo second >main.c")
    assert project.run() == "ok"
    project.write("../behaviour", "true")
    project.write("main.c", kept)
    assert project.run() == "ok"


@pytest.mark.parametrize(("code", "outcome"), [(0, "ok"), (1, "FAILED")])
def test_a_step_that_runs_beside_the_others_is_shown_and_counts(project, code, outcome):
    project.write(".ci/tidy", STEP.split("echo ran")[0] + f"echo a finding >&2; exit {code}")
    done = project.launch("tidy", "step")
    assert done.returncode == code
    assert "=== tidy\na finding\n" in done.stdout
    assert dict(re.findall(r"^(step|tidy) +(\w+)", done.stdout, re.MULTILINE)) == {
        "step": "ok",
        "tidy": outcome,
    }
