"""A function's keywords follow from the harness's list, and its arrays from one table."""

import ctypes
import json
import sys
from pathlib import Path

import pytest

from attndiff import abi, keywords
from attndiff.plugin import Plugin

pytestmark = pytest.mark.usefixtures("needs_numpy")

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"
NEW_AXES = {
    "dropout": {"form": "number"},
    "upcast": {"form": "flag"},
    "gates": {"form": "tensor"},
    "tiling": {"form": "number", "words": {"1": "rows", "2": "columns"}},
    "lse": {"form": "tensor"},
}


@pytest.fixture
def host(function, monkeypatch):
    """Loads a function as a worker would whose axes were NEW_AXES."""
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("sys.argv", [])
    monkeypatch.setattr("sys.stdout", None)
    return lambda signature, body: Host(function(signature, body))


class Host:
    def __init__(self, target):
        self.plugin, self.description = Plugin(), abi.Description()
        options = {"attndiff.target": target, "attndiff.call_names": json.dumps(NEW_AXES)}
        raw = (abi.Option * 2)(*((name.encode(), text.encode()) for name, text in options.items()))
        self.problem = self.message(self.plugin.table.describe, raw, 2, self.description)

    def listed(self, field):
        strings = iter(getattr(self.description, field))
        return [string.decode() for string in iter(lambda: next(strings), None)]

    def message(self, function, *arguments):
        reply = abi.Reply()
        function(*arguments, reply)
        return reply.message.decode()

    def call(self, operator, scalars, **arrays):
        """The first message of `supports`, `prepare` and `enqueue`. Arrays are fp32 vectors."""
        assert {*scalars, *arrays} <= {*self.listed("names")}
        assert operator in self.listed("operators")
        raw_scalars = (abi.Scalar * len(scalars))()
        for raw, (name, value) in zip(raw_scalars, scalars.items()):
            raw.name, raw.integer, raw.real = name.encode(), int(value), value
            raw.type = abi.ScalarType.REAL if type(value) is float else abi.ScalarType.INTEGER
        tensors = (abi.Tensor * len(arrays))()
        for raw, (name, array) in zip(tensors, arrays.items()):
            raw.name, raw.data, raw.format = name.encode(), array.ctypes.data, abi.Format.FP32
            raw.access = abi.Access.OUT if name in ("out", "lse") else abi.Access.IN
            raw.rank, raw.shape[0], raw.strides[0] = 1, len(array), 1
        call = abi.Call(0, operator.encode(), raw_scalars, len(scalars), tensors, len(arrays))
        table, plan = self.plugin.table, ctypes.c_void_p()
        return (
            self.message(table.supports, None, call)
            or self.message(table.prepare, None, call, plan)
            or self.message(table.enqueue, None, plan, call)
        )


def vectors(**values):
    import numpy as np

    return {name: np.full(4, value, np.float32) for name, value in values.items()}


def test_an_axis_that_python_never_heard_of_reaches_a_function_that_names_it(host):
    named = host(
        "q: np.ndarray, k, v, *, upcast, gates, dropout=0.0, tiling='any'",
        "raise ValueError([upcast, gates is None or float(gates[0]), dropout, tiling])",
    )
    plain, scale = vectors(q=1, k=2, v=3, out=0), {"scale": 0.5}
    assert "[False, True, 0.0, 'any']" in named.call("attention", scale, **plain)
    scalars = {**scale, "upcast": 1, "dropout": 0.25, "tiling": 2}
    said = named.call("attention", scalars, **plain, **vectors(gates=7))
    assert "[True, 7.0, 0.25, 'columns']" in said

    swallows = host("q: np.ndarray, k, v, **case", "return v")
    assert swallows.call("attention", scale, **plain) == ""
    said = swallows.call("attention", scalars, **plain)
    assert said == "f() has no keyword 'dropout' or 'upcast' or 'tiling'"


@pytest.mark.parametrize("arrays", ["left: np.ndarray, right", "*, right: np.ndarray, left"])
def test_a_row_of_the_table_gives_an_operator_with_other_arrays(host, monkeypatch, arrays):
    kind = keywords.Kind(operators=("subtract",), arrays=("left", "right"))
    monkeypatch.setattr(keywords, "KINDS", (*keywords.KINDS, kind))
    subtracts = host(f"{arrays}, return_lse, **rest", "assert not rest; return left - right, left")
    assert subtracts.listed("operators") == ["subtract"]
    given = vectors(left=5, right=3, out=0, lse=0)
    assert subtracts.call("subtract", {}, **given) == ""
    assert (list(given["out"]), list(given["lse"])) == ([2] * 4, [5] * 4)

    assert "cannot be called as f(left, right)" in host("left", "pass").problem
    assert "subtract" not in host("a: np.ndarray, b, c", "pass").listed("operators")


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_a_function_that_names_the_parts_merges_states(attndiff, function, needs, library):
    needs(library)
    impl = f"{EXAMPLES}/merge_states.py:merge"
    if library == "torch":
        body = "lse = part_lses.logsumexp(0); weights = (part_lses - lse).exp().nan_to_num(); "
        body += "out = (weights[..., None] * part_outs.float().nan_to_num()).sum(0); "
        impl = function(
            "part_lses, part_outs, return_lse", body + "return (out, lse) if return_lse else out"
        )
    merges = ["", "empty_parts=some dtype=bf16", "empty_parts=all lse=true q_len=3"]
    cases = [f"--case=operator=merge-states {axes}" for axes in merges] + ["--case=kv_len=9"]
    run = attndiff("run", *cases, "--impl", impl, "--device=cpu", "--python", sys.executable)
    assert (run.code, run.verdicts) == (0, ["pass"] * 3 + ["unsupported"]), run.stdout


def test_the_harness_lists_what_its_axis_table_brings_into_a_call(sweep, function):
    """No file of the package has this flag's name, so only the harness's list can bring it."""
    impl = function("q: np.ndarray, k, v, *, causal, cache_fnuz", "raise ValueError([cache_fnuz])")
    assert "[False]" in sweep(impl).results[0]["message"]
