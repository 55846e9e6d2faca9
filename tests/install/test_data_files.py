"""cmake/Data.cmake, in a project that has nothing else."""

import subprocess
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "cmake/Data.cmake"


def test_a_rebuild_drops_the_copy_of_a_removed_file_and_keeps_a_users_own(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(data NONE)\n"
        f'set(ATTNDIFF_DATA_DIR "${{PROJECT_BINARY_DIR}}/share")\ninclude("{DATA}")\n'
    )
    configs, share = tmp_path / "configs", tmp_path / "build/share"
    configs.mkdir()
    for name in ("kept.yaml", "removed.yaml"):
        (configs / name).touch()

    def build():
        subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, check=True)
        return {path.name for path in share.iterdir()}

    subprocess.run(["cmake", "-B", "build"], cwd=tmp_path, check=True)
    assert build() == {"kept.yaml", "removed.yaml"}
    (configs / "removed.yaml").unlink()
    (share / "own.yaml").touch()
    assert build() == {"kept.yaml", "own.yaml"}
