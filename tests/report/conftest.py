"""Two real runs, made once, which each test copies and edits as it needs."""

import json
import shutil
import subprocess

import pytest
from edited_runs import EditedRun
from fake_server import Answer, FakeServer

# The last query loses a key from 100 keys on.
FAULTY = {
    "name": "faulty",
    "path": "${lib}/cpu/libseeded.so",
    "options": {"wraps": "${lib}/cpu/libsplitkv.so", "from": 100},
}
SUITE = """
name: little
matrices:
  - {q_len: 4, kv_len: [16, 64, 128, 256], heads: 2, head_dim: 16, dtype: fp32,
     splits: [auto, 3], inputs: normal}
"""


@pytest.fixture(scope="session")
def originals(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "faulty.yaml").write_text(json.dumps(FAULTY))
    (folder / "little.yaml").write_text(SUITE)
    for command in (
        "run little.yaml --impl splitkv --impl cpu --out sweep",
        "bisect little.yaml --set splits=auto --range 8..300 --out search",
    ):
        words = [build / "attndiff", *command.split(), "--impl", "faulty.yaml", "--device", "cpu"]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 1, done.stderr
    sweep = EditedRun(folder / "sweep", None)
    for result in sweep.find("cpu", splits=3):
        result.update(verdict="unsupported", message="declined", checks={}, output_hash=None)
    sweep.save()
    return folder


@pytest.fixture
def copy_of(originals, attndiff, tmp_path):
    def copy(name, to):
        return EditedRun(shutil.copytree(originals / name, tmp_path / to), attndiff)

    return copy


@pytest.fixture
def sweep(copy_of):
    """24 results: `faulty` is wrong in 4, at 128 and 256 keys, and `cpu` declines 4."""
    return copy_of("sweep", "new")


@pytest.fixture
def search(copy_of):
    return copy_of("search", "search")


@pytest.fixture
def served(attndiff, libcurl):
    """At 600 tokens a server loses its first needle and corrupts its second."""

    def behave(request):
        _, second, third = request.codes
        return Answer(f"<b>lost</b> {second[:-1]}; {third}") if request.tokens > 500 else None

    with FakeServer(behave) as server, FakeServer() as reference:
        flags = ["--url", server.url, "--reference-url", reference.url, "--range", "600..600"]
        run = attndiff("needle", *flags, "--trials", 5, "--seed", 1, "--out", "served")
    return EditedRun(run.out, attndiff)


@pytest.fixture
def gated(sweep, copy_of, suite):
    """The sweep with one new failure, two known, two waived, and two results of lost coverage."""
    baseline = copy_of("sweep", "old")
    for result in baseline.find("faulty", kv_len=256):
        result.update(verdict="pass", message="", checks={})
    baseline.save()
    sweep.find("splitkv", kv_len=64, splits=3)[0].update(verdict="crash", message="it died")
    sweep.find("cpu", kv_len=16, splits="auto")[0].update(verdict="unsupported", message="no more")
    sweep.results.remove(sweep.find("splitkv", kv_len=16, splits=3)[0])
    # So that the missing result reads as a change to the suite, and not as a damaged file.
    sweep.record["cases"] -= 1
    waivers = suite("waivers: [{implementation: faulty, kv_len: 256, reason: filed upstream}]")
    sweep.flags = ["--baseline", baseline.folder, "--waivers", waivers]
    return sweep
