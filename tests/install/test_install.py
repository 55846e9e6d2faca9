"""`cmake --install` and scripts/pack, from the build that the other tests use."""

import importlib.util
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture
def sanitized(build):
    return "ATTNDIFF_SANITIZE:BOOL=ON" in (build / "CMakeCache.txt").read_text()


def install(build, prefix):
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    return prefix


def pack(build, folder, *arguments):
    return subprocess.run(
        [CHECKOUT / "scripts" / "pack", "--no-build", *arguments],
        cwd=folder,
        env={**os.environ, "ATTNDIFF_BUILD_DIR": str(build)},
        capture_output=True,
        text=True,
        check=False,
    )


def test_an_installed_prefix_works_after_it_is_moved(
    build, tmp_path, check_installation, sanitized
):
    moved = install(build, tmp_path / "first").rename(tmp_path / "moved here")
    check_installation(moved, sanitized)


def test_the_shipped_pytorch_adapter_loads_through_a_link_to_the_program(build, tmp_path):
    if importlib.util.find_spec("torch") is None:
        assert os.environ.get("CI") != "true", "CI must have PyTorch"
        pytest.skip("PyTorch is not installed")
    link = tmp_path / "link"
    link.symlink_to(install(build, tmp_path / "prefix") / "bin" / "attndiff")
    command = [link, "run", "--case", "kv_len=9", "--impl", "torch-math", "--device", "cpu"]
    subprocess.run([*command, "--python", sys.executable], cwd=tmp_path, check=True)


def test_the_archive_works_wherever_it_is_unpacked(build, tmp_path, check_installation, sanitized):
    packed = pack(build, tmp_path)
    assert packed.returncode == 0, packed.stderr
    archive = tmp_path / packed.stdout.strip()
    with tarfile.open(archive) as contents:
        members = contents.getmembers()
    [top] = {member.name.split("/")[0] for member in members}
    assert all(member.mode & 0o004 and member.uid == 0 for member in members)

    node = tmp_path / "a node"
    node.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", node], check=True)
    installation = check_installation(node / top, sanitized)
    if not sanitized:
        installation.check_the_c_example()


def test_packing_nothing_is_an_error_and_leaves_no_archive(tmp_path):
    packed = pack(tmp_path / "never built", tmp_path, "out.tar.gz")
    assert packed.returncode == 125
    assert "holds no attndiff" in packed.stderr
    assert not list(tmp_path.iterdir())


def test_an_archive_that_cannot_be_written_is_an_error(build, tmp_path):
    packed = pack(build, tmp_path, "no folder/out.tar.gz")
    assert (packed.returncode, packed.stdout) == (125, "")


@pytest.mark.parametrize("argument", ["--fast", "out.zip"])
def test_pack_refuses_what_it_does_not_know(build, tmp_path, argument):
    packed = pack(build, tmp_path, argument)
    assert packed.returncode == 2
    assert "usage" in packed.stderr
