"""The examples of paged, ragged, quantised and stateful functions, and the Triton one."""

import os
from collections import Counter
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"
BATCH = {"batch": 4, "kv_heads": 2, "q_len": "[1, same]"}
LENGTHS = {**BATCH, "lengths": "[ragged, mixed, with-empty]"}
STEPS = {"operator": "cached-attention", "batch": 3, "lengths": "ragged", "prompt_window": 24}
REFUSALS = "[none, padded-after-past, total-is-tokens, total-is-capacity, past-capacity]"

pytestmark = pytest.mark.usefixtures("needs_numpy")


@pytest.mark.parametrize(
    ("name", "matrix", "count"),
    [
        ("paged", {**LENGTHS, "layout": "paged", "page_size": 8, "shared_prefix": 9}, 6),
        ("ragged", {**LENGTHS, "layout": "packed"}, 6),
        ("quantised", {"kv_dtype": "[int8, fp8-e4m3]", "kv_scale": "[tensor, head, block]"}, 6),
        ("stateful", {**STEPS, "chunks": 1, "q_len": 3, "decodes": 2, "refuse": REFUSALS}, 5),
    ],
)
def test_an_example_passes_on_its_kind_of_case(sweep, name, matrix, count):
    run = sweep(f"{EXAMPLES}/{name}_attention.py:attention", {**matrix, "head_dim": 40})
    assert Counter(run.verdicts) == {"pass": count}, run.stdout


@pytest.mark.long
def test_the_triton_example_passes_in_tritons_interpreter(sweep, needs, monkeypatch):
    if folder := os.environ.get("ATTNDIFF_TRITON_FOLDER"):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", folder)
    needs("torch", "triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    run = sweep(
        f"{EXAMPLES}/triton_attention.py:attention",
        {"kv_len": 70, "heads": 2, "kv_heads": 1, "sinks": "true", "window": 9, "dtype": "fp16"},
        {"q_len": 9, "kv_len": 5, "heads": 1, "kv_heads": 1, "batch": 2, "head_dim": 24},
        {"q_len": 3, "kv_len": 70, "kv_heads": 2, "causal": "false", "k_order": "bshd"},
    )
    assert run.verdicts == ["pass"] * 3, run.stdout
