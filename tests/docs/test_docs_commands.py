"""Runs the `sh` blocks of each page. docs/guides/building.md gives the rules."""

import importlib.util
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_pages import CHECKOUT, PAGES, commands, unprinted

LINKED = ("configs", "examples", "include", "numeric", "runtime", "scripts")

# Commands that would fetch and build again. Each has the file in which CI runs it as it stands,
# and what runs here in its place. The rest of the line is kept.
SET_UP = {
    "scripts/attndiff": (".ci/smoke", "attndiff"),
    "scripts/test": (".ci/test", "true"),
    "scripts/pack": (".ci/install", "scripts/pack --no-build"),
    "pip wheel . --wheel-dir dist": ("tests/install/test_wheel.py", "true"),
    "pip install --no-index dist/attndiff-*.whl": ("tests/install/test_wheel.py", "true"),
}


def without_set_up(text):
    for command, (_, replacement) in SET_UP.items():
        if text.startswith((command + " ", command + "\n")):
            return replacement + text.removeprefix(command)
    return text


def run_page(markdown, build, folder):
    """Runs it in one shell. Returns what went wrong with a command or its output, or None."""
    script = "set -o pipefail\n"
    for command in commands(markdown):
        label = shlex.quote(f"line {command.line}: {command.text}")
        script += f"printf %s {label}\n{without_set_up(command.text)}"
        script += f"code_=$?; ((code_ == {command.exit_code})) || "
        script += f'{{ echo "exited $code_, not {command.exit_code}"; exit 1; }}\n'
    # Proves that no command ended the shell early.
    script += f"touch {shlex.quote(str(folder / 'finished'))}\n"

    for name in ("work", "home", "bin"):
        (folder / name).mkdir()
    for name in LINKED:
        (folder / "work" / name).symlink_to(CHECKOUT / name)
    (folder / "work" / "build").symlink_to(build)
    (folder / "bin" / "attndiff").symlink_to(build / "attndiff")
    (folder / "page.sh").write_text(script)
    path = [folder / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    # Some commands show a fault of speed, which the CPU's time shows however busy the machine is.
    environment = {**os.environ, "ATTNDIFF_TEST_CLOCK": "cpu"}
    done = subprocess.run(
        ["bash", folder / "page.sh"],
        cwd=folder / "work",
        env={**environment, "PATH": ":".join(map(str, path)), "HOME": str(folder / "home")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=900,
        check=False,
    )
    if not (folder / "finished").exists():
        return done.stdout[-6000:]
    missing = unprinted(markdown, done.stdout)
    return missing and f"{done.stdout}\nNo command printed {missing}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```sh" in page.read_text()], ids=lambda page: page.name
)
@pytest.mark.long
def test_a_pages_commands_exit_and_print_as_it_says(page, build, tmp_path):
    markdown = page.read_text()
    assert list(commands(markdown))
    if "torch" in "".join(command.text for command in commands(markdown)):
        needs_torch()
    failure = run_page(markdown, build, tmp_path)
    assert failure is None, failure


def needs_torch():
    if importlib.util.find_spec("torch") is None:
        assert os.environ.get("CI") != "true", "CI must have PyTorch"
        pytest.skip("the page's commands need PyTorch")


@pytest.mark.parametrize("command", SET_UP)
def test_ci_runs_each_set_up_command_itself(command):
    lines = (CHECKOUT / SET_UP[command][0]).read_text().splitlines()
    assert any(command in line for line in lines if not line.lstrip().startswith("#"))


@pytest.mark.parametrize(
    ("block", "passes"),
    [
        ("attndiff list nonesuch  # exit 2", True),
        ("a=1\ncat >f <<END\n$a\nEND\nfor i in 1; do\n  grep $i \\\n    f\ndone", True),
        ("attndiff list nonesuch\ntrue", False),
        ("attndiff list  # exit 1", False),
        ("false | cat", False),
        ("exit 0\nfalse", False),
        ("scripts/attndiff run nonesuch", False),
    ],
)
def test_the_runner_tells_a_good_page_from_a_bad_one(block, passes, build, tmp_path):
    markdown = f"```console\nfalse\n```\n\n```sh\n{block}\n```\n"
    assert (run_page(markdown, build, tmp_path) is None) == passes


@pytest.mark.parametrize(
    ("shown", "passes"),
    [
        ("first bad   522\n...\nOK in ... s", True),
        ("first bad 521", False),
        ("first bad", False),
        ("OK in ... s\nfirst bad 522", False),
    ],
)
def test_the_runner_tells_real_output_from_made_up(shown, passes, build, tmp_path):
    command = "echo '  first bad 522'; echo other; echo 'OK in 0.4 s'"
    markdown = f"```sh\n{command}\n```\n\n```text\n{shown}\n```\n"
    assert (run_page(markdown, build, tmp_path) is None) == passes
