import importlib
import os
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "python"))


@pytest.fixture
def needs_numpy(needs):
    needs("numpy")


@pytest.fixture
def needs_torch(needs):
    needs("torch")


@pytest.fixture
def torch_231(lacking):
    return os.environ.get("ATTNDIFF_TORCH_231_PYTHON") or lacking(
        "ATTNDIFF_TORCH_231_PYTHON does not name an interpreter with PyTorch 2.3.1"
    )


@pytest.fixture
def adapter(monkeypatch):
    """Makes a shipped adapter on the CPU, in this process."""
    from attndiff.settings import Settings

    monkeypatch.syspath_prepend(ROOT / "kernels" / "adapters")

    def adapter(module, name, **options):
        settings = Settings(Path(module), name, "cpu", "none", staging=False, options=options)
        return getattr(importlib.import_module(module), name)(settings)

    return adapter


@pytest.fixture
def write(tmp_path):
    """Writes a file whose line 1 is the first line of text, and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write


@pytest.fixture
def function(write, tmp_path):
    """Writes a NumPy function `f` that may call the example, a sibling file, as `right`."""
    shutil.copy(ROOT / "examples/python/numpy_attention.py", tmp_path)

    def function(signature, body, head=""):
        imports = "import numpy as np\nfrom numpy_attention import attention as right"
        text = f"{head}\n{imports}\ndef f({signature}):\n    {body}\n"
        return f"{write('mine.py', text)}:f"

    return function


@pytest.fixture
def sweep(attndiff, suite):
    """Runs matrices on the CPU. Each is a dict of the axes that differ from a small prefill."""

    def sweep(impls, *matrices, python=sys.executable):
        base = {
            "batch": 1,
            "q_len": "same",
            "kv_len": 20,
            "heads": 4,
            "kv_heads": 4,
            "head_dim": 32,
            "dtype": "fp32",
            "causal": "true",
            "inputs": "normal",
        }
        text = "version: 1\nname: bridge\nmatrices:\n"
        for index, matrix in enumerate(matrices or [{}]):
            text += f"  - name: m{index}\n"
            text += "".join(f"    {axis}: {value}\n" for axis, value in {**base, **matrix}.items())
        impls = impls if isinstance(impls, list) else [impls]
        flags = [word for impl in impls for word in ("--impl", str(impl))]
        return attndiff("run", str(suite(text)), *flags, "--device", "cpu", "--python", python)

    return sweep
