"""scripts/attndiff, on a copy of the scripts around a program of a few lines."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(attndiff C)
add_executable(attndiff main.c)
"""
PROGRAM = r"""
#include <stdio.h>
#include <unistd.h>
int main(int argc, char** argv) {
  printf("%s\n", getcwd(NULL, 0));
  for (int i = 1; i < argc; ++i) printf("%s\n", argv[i]);
  for (int c; (c = getchar()) != EOF;) putchar(c);
  return 7;
}
"""


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    shutil.copytree(CHECKOUT / "scripts", folder / "scripts")
    shutil.copy(CHECKOUT / "CMakePresets.json", folder)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "main.c").write_text(PROGRAM)
    return folder


def launch(checkout, *arguments, stdin=""):
    return subprocess.run(
        [checkout / "scripts" / "attndiff", *arguments],
        cwd=checkout.parent,
        env={name: value for name, value in os.environ.items() if "ATTNDIFF" not in name},
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_program_gets_the_callers_folder_arguments_and_streams(checkout):
    result = launch(checkout, "run", "two words", stdin="typed")
    assert result.returncode == 7, result.stderr
    assert result.stdout.splitlines() == [str(checkout.parent), "run", "two words", "typed"]


def test_nothing_is_said_when_the_build_is_up_to_date(checkout):
    assert "building" in launch(checkout).stderr
    assert launch(checkout).stderr == ""


def test_a_failed_build_exits_125_instead_of_running_the_old_program(checkout):
    assert launch(checkout).returncode == 7
    (checkout / "main.c").write_text("#error broken on purpose\n")
    result = launch(checkout)
    assert (result.returncode, result.stdout) == (125, "")
    assert "broken on purpose" in result.stderr


def test_a_failed_configuration_exits_125_and_is_tried_again(checkout):
    (checkout / "CMakeLists.txt").write_text(PROJECT + "message(FATAL_ERROR unconfigurable)\n")
    result = launch(checkout)
    assert result.returncode == 125
    assert "unconfigurable" in result.stderr
    (checkout / "CMakeLists.txt").write_text(PROJECT)
    assert launch(checkout).returncode == 7


def test_a_checkout_that_has_moved_is_built_again(checkout):
    assert launch(checkout).returncode == 7
    moved = checkout.rename(checkout.with_name("elsewhere"))
    (moved / "main.c").write_text(PROGRAM.replace("return 7", "return 8"))
    assert launch(moved).returncode == 8
