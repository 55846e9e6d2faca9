import collections
import json
import os
import shutil
import subprocess
import sys

import pytest

# Attention in NumPy, with places for a test to put a fault. It uses nothing of attndiff.
KERNEL = """
import numpy as np

calls = 0

def attention(q: np.ndarray, k, v, *, causal, window, sinks, scale, {keywords}):
    global calls
    {first}
    calls += 1
    heads, q_len = q.shape[1:3]
    kv_heads, kv_len = k.shape[1:3]
    q, k, v = (x.astype(np.float64) for x in (q, k, v))
    kv_head = np.arange(heads) // (heads // kv_heads)
    shift = kv_len - q_len
    {before}
    scores = scale * (q @ k[:, kv_head].swapaxes(-1, -2))
    behind = np.arange(q_len)[:, None] + shift - np.arange(kv_len)
    if causal:
        scores[..., behind < 0] = -np.inf
    if window is not None:
        scores[..., behind >= window] = -np.inf
    {scores}
    total = np.logaddexp.reduce(scores, axis=-1, keepdims=True)
    if sinks is not None:
        total = np.logaddexp(total, sinks[:, None, None])
    total[np.isneginf(total)] = 0
    out = np.exp(scores - total) @ v[:, kv_head]
    {after}
    return out
"""


@pytest.fixture
def kernel(tmp_path, needs):
    """Writes the kernel with those lines in it, and returns its name for --impl."""
    needs("numpy")

    def write(name="mine", **lines):
        path = tmp_path / f"{name}.py"
        path.write_text(KERNEL.format_map(collections.defaultdict(str, lines)))
        return f"{path}:attention"

    return write


@pytest.fixture
def explain(attndiff):
    """Runs `explain`, which must find a failure. The outcome's `found` is explanation.json."""

    def explain(*arguments, out="explained"):
        flags = ["--device", "cpu", "--python", sys.executable, "--out", out]
        threads = {"ATTNDIFF_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        outcome = attndiff("explain", *arguments, *flags, env=threads)
        assert outcome.code == 1, outcome.stdout + outcome.stderr
        outcome.found = json.loads((outcome.out / "explanation.json").read_text())
        return outcome

    return explain


@pytest.fixture
def reproduce(tmp_path):
    """Moves a reproducer elsewhere, and runs it where Python cannot import attndiff."""

    def reproduce(folder, *arguments, python=sys.executable):
        moved = tmp_path / "at the maintainer's"
        shutil.copytree(folder, moved, dirs_exist_ok=True)
        return subprocess.run(
            [python, "-E", "-s", moved / "repro.py", *arguments],
            cwd=moved,
            env={"PATH": os.defpath},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    return reproduce


@pytest.fixture
def misbehaves(build, suite):
    """A config for an honest plug-in that does `what` at exactly 200 keys, in fp32."""

    def config(what, **more):
        options = {"wraps": "${lib}/cpu/libeigen.so", "does": what}
        path = str(build / "tests/harness/libmisbehaving.so")
        return suite(json.dumps({"name": what, "path": path, "options": options, **more}))

    return config


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Python hosts the worker of each test that writes a kernel."""
    for item in items:
        if "kernel" in item.fixturenames:
            item.add_marker(pytest.mark.unsanitized)
