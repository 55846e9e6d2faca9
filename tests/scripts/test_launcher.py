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
file(WRITE "${PROJECT_SOURCE_DIR}/gpu-setting" "${ATTNDIFF_GPU}")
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
    with (folder / "scripts/lib/build.sh").open("a") as script:
        script.write(f"GPU_FILES=('{tmp_path}/gpu')\n")
    return folder


def launch(checkout, *arguments, stdin="", script="attndiff", **variables):
    inherited = {name: value for name, value in os.environ.items() if "ATTNDIFF" not in name}
    return subprocess.run(
        [checkout / "scripts" / script, *arguments],
        cwd=checkout.parent,
        env={**inherited, **variables},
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


def gpu_setting(checkout, **variables):
    assert launch(checkout, **variables).returncode == 7
    return (checkout / "gpu-setting").read_text()


def test_gpu_code_waits_for_a_gpu_and_is_then_kept_up_to_date(checkout, tmp_path):
    assert "no GPU code is built; ATTNDIFF_GPU=auto" in launch(checkout).stderr
    assert gpu_setting(checkout) == "later"
    (tmp_path / "gpu").touch()
    assert gpu_setting(checkout) == "auto"
    (tmp_path / "gpu").unlink()
    assert gpu_setting(checkout) == "auto"


def test_a_machine_with_a_gpu_builds_for_it_at_once(checkout, tmp_path):
    (tmp_path / "gpu").touch()
    assert gpu_setting(checkout) == "auto"


@pytest.mark.parametrize("setting", ["auto", "hip", "none"])
def test_a_gpu_setting_that_was_asked_for_stays(checkout, tmp_path, setting):
    assert gpu_setting(checkout) == "later"
    assert gpu_setting(checkout, ATTNDIFF_GPU=setting) == setting
    assert gpu_setting(checkout) == setting
    (tmp_path / "gpu").touch()
    assert gpu_setting(checkout) == setting


def test_a_preset_for_a_gpu_needs_none_here(checkout):
    assert gpu_setting(checkout, ATTNDIFF_PRESET="hip") == "hip"


def test_an_archive_gets_gpu_code_on_a_machine_without_a_gpu(checkout):
    assert gpu_setting(checkout) == "later"
    launch(checkout, script="pack")
    assert (checkout / "gpu-setting").read_text() == "auto"
