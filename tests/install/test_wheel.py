"""The wheel, built from a copy of the working tree. ccache makes that quick after a build."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture
def source(tmp_path):
    """A git repository with one commit, which holds the working tree."""
    folder = tmp_path / "source"
    names = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
        cwd=CHECKOUT,
        text=True,
    )
    for name in names.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(CHECKOUT / name, folder / name)
    subprocess.run(
        "git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm tree",
        shell=True,
        cwd=folder,
        check=True,
    )
    return folder


@pytest.fixture
def venv(tmp_path):
    folder = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder


def in_venv(venv, folder, command):
    environment = {**os.environ, "PATH": f"{venv}/bin:{os.environ['PATH']}", "ATTNDIFF_GPU": "none"}
    # The names that CMake would pick by itself, since ccache tells c++ from g++.
    environment = {"CC": "cc", "CXX": "c++", "PIP_NO_CACHE_DIR": "1", **environment}
    subprocess.run(["bash", "-c", command], cwd=folder, env=environment, check=True)


def test_a_built_wheel_works_without_its_sources_and_uninstalls(
    source, venv, tmp_path, check_installation
):
    in_venv(venv, source, "pip wheel . --wheel-dir dist")
    [wheel] = (source / "dist").iterdir()
    assert "-py3-none-linux_" in wheel.name
    (source / "dist").rename(tmp_path / "dist")
    shutil.rmtree(source)
    in_venv(venv, tmp_path, "pip install --no-index dist/attndiff-*.whl")
    installation = check_installation(venv)
    assert installation.shell("attndiff --version").split()[1] == wheel.name.split("-")[1]
    installation.check_the_c_example()
    # The function has no NumPy here, so reaching that message takes the program and a worker.
    script = "import attndiff; attndiff.check(lambda q, k, v: v, arrays='numpy')"
    printed = installation.shell(f'! PATH= "{venv}/bin/python" -c "{script}" 2>&1')
    assert f"NumPy is not installed for {venv}/bin/python" in printed

    in_venv(venv, tmp_path, "pip uninstall --yes attndiff")
    assert not [
        path for path in venv.rglob("*") if path.is_file() and "attndiff" in path.parts[-4:]
    ]


def test_pip_installs_from_a_git_url(source, venv, tmp_path, check_installation):
    in_venv(venv, tmp_path, f"pip install 'git+{source.as_uri()}'")
    shutil.rmtree(source)
    check_installation(venv)


def configure_without_cli11(source, path):
    """As pip's back end does, on a system whose own CLI11, if it has one, is hidden."""
    hidden = [f"{top}/cmake/CLI11" for top in ("/usr/share", "/usr/lib", "/lib")]
    return subprocess.run(
        [
            *("cmake", "-B", "build", "-DSKBUILD=2", "-DATTNDIFF_TESTS=OFF", "-DATTNDIFF_GPU=none"),
            *("-DSKBUILD_SCRIPTS_DIR=scripts", "-DSKBUILD_DATA_DIR=data"),
            "-DCMAKE_IGNORE_PATH=" + ";".join(hidden),
        ],
        cwd=source,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_missing_library_is_fetched(source):
    configured = configure_without_cli11(source, os.environ["PATH"])
    assert configured.returncode == 0, configured.stderr
    cache = (source / "build" / "CMakeCache.txt").read_text()
    assert f"CLI11_DIR:PATH={source}/.deps/libraries/" in cache


def test_a_library_that_cannot_be_fetched_is_named(source, tmp_path):
    (tmp_path / "offline").mkdir()
    (tmp_path / "offline" / "apt-get").symlink_to(shutil.which("false"))
    configured = configure_without_cli11(source, f"{tmp_path}/offline:{os.environ['PATH']}")
    assert configured.returncode != 0
    assert re.search(r"Missing libraries.*apt-get\s+install.*libcli11-dev", configured.stderr, re.S)
