"""Steps on a cache against ONNX Runtime's GroupQueryAttention.

These go through the program, since the oracle has no RoPE and no cache of its own: the worker turns
Q and K backwards, and checks the cache after each step.
"""

import json
import sys
from collections import Counter

import pytest

# The shipped adapter, with one convention passed on wrongly.
SLIPPING = """
from ort_gqa import GroupQueryAttention

class Slipping(GroupQueryAttention):
    def __init__(self, settings):
        super().__init__(settings)
        run = self._provider.run

        def slip(operator, attributes, inputs, outputs):
            attributes = dict(attributes)
            for values in (attributes, inputs):
                if "{name}" in values:
                    x = values["{name}"]
                    values["{name}"] = {wrong}
            run(operator, attributes, inputs, outputs)

        self._provider.run = slip
"""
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
def run(attndiff, suite, needs, tmp_path):
    needs("onnx", "onnxruntime")

    def run(matrices, **slip):
        config = "ort-gqa"
        if slip:
            (tmp_path / "slipping.py").write_text(SLIPPING.format(**slip))
            environment = {"PYTHONPATH": "${data}/adapters"}
            config = suite(json.dumps({"path": "slipping.py:Slipping", "environment": environment}))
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
    ("name", "wrong", "axes"),
    [
        ("rotary_interleaved", "1 - x", {"rope": "half"}),
        ("sin_cache", "-x", {"rope": "interleaved"}),
        ("local_window_size", "x + 1", {"window": 8}),
        ("softcap", "2 * x", {"softcap": 1.5}),
        ("head_sink", "x / 2", {"sinks": True}),
    ],
)
def test_another_convention_would_not_agree(run, name, wrong, axes):
    assert run([{}, axes], name=name, wrong=wrong).verdicts == ["pass", "wrong"]
