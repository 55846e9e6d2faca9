"""`guards` and `inputs` see what a kernel does to staged copies, or else do not say `pass`."""

import shutil
import sys
from pathlib import Path

import pytest

on_a_gpu = pytest.mark.skipif(
    not (shutil.which("nvidia-smi") or Path("/dev/kfd").exists()), reason="needs a GPU"
)

# The number of keys picks the fault. None of them is seen by PyTorch's count of changes in place.
LIBRARY = """
import ctypes
from types import SimpleNamespace

import torch
from attndiff.gpu_library import GpuLibrary
from attndiff.torch_modes import MODE_NAMES

def spoil(address, device):
    if device.type == "cpu":
        return ctypes.memset(address, 1, 4)
    interface = {"shape": (4,), "typestr": "|u1", "data": (address, False), "version": 2}
    torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device=device).fill_(1)

def attend(q, k, v, out):
    out.copy_((q @ k.mT / 8).softmax(-1) @ v)
    places = {
        4: k.data_ptr() + 40,
        5: out.data_ptr() + out.nbytes,
        6: q.data_ptr() - 4096,
    }
    if k.shape[2] in places:
        spoil(places[k.shape[2]], q.device)

class Library(GpuLibrary):
    label = module = "torch"
    names = ("q", "k", "v", "out", "scale", "causal", *MODE_NAMES)

    def check(self, call):
        pass

    def path(self, call):
        return ""

    def run(self, call, views):
        q, k, v, out = (views[name] for name in ("q", "k", "v", "out"))
        written = torch.empty_like(out) if k.shape[2] == 2 else out
        self.call(attend, q.clone() if k.shape[2] == 3 else q, k, v, written)
        out.copy_(written)
"""
SEEN = {
    1: ("pass", "pass"),
    2: (None, "pass"),
    3: ("pass", None),
    4: ("pass", "wrong"),
    5: ("wrong", "pass"),
    6: ("wrong", "pass"),
}


def guards_and_inputs(result):
    return result["checks"].get("guards"), result["checks"].get("inputs")


@pytest.mark.parametrize(
    ("device", "mode"),
    [
        ("cpu", "eager"),
        *(pytest.param("gpu", mode, marks=on_a_gpu) for mode in ("eager", "stream")),
    ],
)
def test_damage_to_staged_copies_reaches_the_checks(attndiff, needs_torch, write, device, mode):
    write("mine.py", LIBRARY)
    config = write("mine.yaml", "path: mine.py:Library\noptions: {staging: true, allow_cpu: true}")
    case = ["--case", f"heads=1 dtype=fp32 inputs=normal mode={mode}", "--set", "kv_len=1..6"]
    run = attndiff("run", *case, "--impl", config, "--device", device, "--python", sys.executable)
    results = {result["case"]["kv_len"]: result for result in run.results}
    assert {keys: guards_and_inputs(result) for keys, result in results.items()} == SEEN
    assert results[5]["message"] == "it wrote 4 bytes past the end of out"
    assert results[4]["message"] == "it modified its input k"


def test_a_function_allocates_its_output_so_its_guards_are_not_seen(sweep, function, needs_numpy):
    run = sweep(function("q: np.ndarray, k, v, **more", "return right(q, k, v, **more)"))
    assert [guards_and_inputs(result) for result in run.results] == [(None, "pass")]


def test_a_change_to_the_widened_copy_of_a_bf16_input_is_seen(sweep, function, needs_numpy):
    body = "out = right(q, k, v, **more); ctypes.memset(k.ctypes.data, 1, 4); return out"
    run = sweep(function("q: np.ndarray, k, v, **more", body, "import ctypes"), {"dtype": "bf16"})
    assert run.verdicts == ["error"]
    assert "'k' was changed in place" in run.results[0]["message"]


def test_a_plugin_that_uploads_by_itself_passes_neither_check(attndiff, build, write):
    options = "{wraps: '${lib}/cpu/libeigen.so', does: upload}"
    config = write(
        "mine.yaml", f"path: {build}/tests/harness/libmisbehaving.so\noptions: {options}"
    )
    [result] = attndiff("run", "--case", "kv_len=9 inputs=normal", "--impl", config).results
    assert (result["verdict"], guards_and_inputs(result)) == ("pass", (None, None))
