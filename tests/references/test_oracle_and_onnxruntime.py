"""Steps on a cache against ONNX Runtime's GroupQueryAttention.

These go through the program, since the oracle has no RoPE and no cache of its own: the worker turns
Q and K backwards, and checks the cache after each step.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

FUNCTION = f"{Path(__file__).with_name('onnxruntime_gqa.py')}:attention"
BASE = {
    "operator": "cached-attention",
    "kv_len": 21,
    "decodes": 2,
    "heads": 4,
    "kv_heads": 2,
    "head_dim": 32,
    "dtype": "fp32",
    "inputs": "normal",
}


@pytest.fixture
def run(attndiff, suite, needs):
    needs("onnx", "onnxruntime")

    def run(matrices, slip="none"):
        config = suite(json.dumps({"name": "gqa", "path": FUNCTION, "options": {"slip": slip}}))
        cases = suite(json.dumps({"matrices": [{**BASE, **matrix} for matrix in matrices]}))
        return attndiff("run", cases, "--impl", config, "--device=cpu", "--python", sys.executable)

    return run


def test_outputs_and_caches_agree_after_every_step(run):
    options = {
        "rope": ["none", "half", "interleaved"],
        "rope_dim": ["same", 16],
        "window": ["none", 8],
        "softcap": ["none", 1.5],
        "sinks": [False, True],
    }
    outcome = run(
        [
            # It takes further chunks for one sequence only.
            {**options, "chunks": 2, "q_len": 5, "scale": 0.3},
            {**options, "batch": 3, "layout": "right-padded", "prompt_window": 32},
            {
                "rope": "half",
                "window": 8,
                "dtype": ["fp32", "fp16"],
                "inputs": ["telescope", "outlier"],
            },
        ]
    )
    assert Counter(outcome.verdicts) == {"pass": 84}, outcome.stdout
    assert all(result["checks"]["cache"] == "pass" for result in outcome.results)
    assert max(result["rel_l2"] for result in outcome.results[:80]) < 1e-6


@pytest.mark.parametrize(
    ("slip", "axes"),
    [
        ("pairing", {"rope": "half"}),
        ("direction", {"rope": "interleaved"}),
        ("window", {"window": 8}),
        ("softcap", {"softcap": 1.5}),
        ("sinks", {"sinks": True}),
    ],
)
def test_another_convention_would_not_agree(run, slip, axes):
    assert run([{}, axes], slip).verdicts == ["pass", "wrong"]
