import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
FUNCTION = """
import numpy as np

def attention(q: np.ndarray, k, v, *, causal):
    return v
"""


class Installation:
    """A prefix that holds attndiff, used from another folder with next to no environment."""

    def __init__(self, prefix, folder):
        self.prefix = prefix
        self.folder = folder

    def shell(self, command, cwd=None):
        environment = {"PATH": f"{self.prefix}/bin:/usr/bin:/bin", "PYTHON": sys.executable}
        # A Python that was fetched without root needs it.
        environment["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
        environment["ATTNDIFF_TEST_CLOCK"] = os.environ["ATTNDIFF_TEST_CLOCK"]
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=cwd or self.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=500,
            check=False,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def results(self, command, cwd=None):
        self.shell(f"{command} --overwrite --out '{self.folder}/out'", cwd)
        lines = (self.folder / "out" / "results.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def check_smoke_and_its_repro(self):
        passed = [
            result
            for result in self.results("attndiff run smoke --device cpu")
            if result["verdict"] == "pass"
        ]
        assert {"fused", "splitkv", "cpu"} <= {result["impl"] for result in passed}
        [again] = self.results(passed[-1]["repro"], cwd="/")
        assert (again["id"], again["output_hash"]) == (passed[-1]["id"], passed[-1]["output_hash"])
        assert f"{self.prefix}/lib/attndiff" in self.shell("attndiff doctor --impl cpu")

    def check_python(self):
        # With one key the output is its value.
        (self.folder / "mine.py").write_text(FUNCTION)
        [result] = self.results(
            'attndiff run --case kv_len=1 --impl mine.py:attention --python "$PYTHON" --device cpu'
        )
        assert result["verdict"] == "pass"

    def check_the_c_example(self):
        # CMake finds the package from the program's place on the PATH.
        environment = {**os.environ, "PATH": f"{self.prefix}/bin:{os.environ['PATH']}"}
        source = self.prefix / "share/attndiff/examples/c"
        for words in (["-S", source, "-B", "c"], ["--build", "c"]):
            subprocess.run(["cmake", *words], cwd=self.folder, env=environment, check=True)
        results = self.results(
            "attndiff run --case 'dtype=fp32 q_len=9 kv_heads=2 batch=2 k_order=bshd'"
            " --set kv_len=5,70 --set causal=true,false --impl c/libmine.so"
        )
        assert [result["verdict"] for result in results] == ["pass"] * 4

    def check_files(self):
        for source, copy in [
            ("configs", "share/attndiff"),
            ("kernels/adapters", "share/attndiff/adapters"),
            ("include", "include"),
        ]:
            files = [
                path
                for path in (CHECKOUT / source).rglob("*")
                if path.suffix in (".yaml", ".yml", ".json", ".py", ".h")
            ]
            assert files
            for path in files:
                installed = self.prefix / copy / path.relative_to(CHECKOUT / source)
                assert installed.read_bytes() == path.read_bytes()

    def check_it_needs_nothing_from_the_build(self, sanitized):
        libraries = self.prefix / "lib" / "attndiff"
        programs = [self.prefix / "bin" / "attndiff", libraries / "attndiff-worker"]
        for path in programs + list(libraries.rglob("*.so")):
            dynamic = subprocess.check_output(["readelf", "--dynamic", path], text=True)
            for search_path in re.findall(r"R(?:UN)?PATH.*", dynamic):
                assert str(CHECKOUT) not in search_path, path
            assert sanitized or "libstdc++" not in dynamic, path


@pytest.fixture
def check_installation(tmp_path):
    """Checks all that an installed attndiff must do."""

    def check(prefix, sanitized=False):
        folder = tmp_path / "some other folder"
        folder.mkdir()
        installation = Installation(prefix, folder)
        installation.check_files()
        installation.check_it_needs_nothing_from_the_build(sanitized)
        installation.check_smoke_and_its_repro()
        installation.check_python()
        return installation

    return check
