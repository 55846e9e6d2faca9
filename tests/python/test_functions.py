"""Plain functions that run: right ones pass, wrong ones are caught, and keywords arrive."""

import json
from collections import Counter
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"

pytestmark = pytest.mark.usefixtures("needs_numpy")


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_the_examples_pass_on_every_dense_axis(sweep, request, library):
    request.getfixturevalue(f"needs_{library}")
    run = sweep(
        f"{EXAMPLES}/{library}_attention.py:attention",
        {
            "batch": 2,
            "q_len": "[1, 7, same]",
            "kv_heads": 2,
            "dtype": "[fp32, fp16, bf16]",
            "window": "[none, 5]",
            "sinks": "[false, true]",
            "inputs": "[normal, telescope]",
        },
        {"causal": "false", "scale": 0.3, "kv_heads": "[1, 4]"},
        {"q_len": 30},
    )
    assert Counter(run.verdicts) == {"pass": 75}
    assert run.code == 0


@pytest.mark.parametrize(
    ("slip", "harmless", "harmful"),
    [
        ("case['sinks'] = None", {}, {"sinks": "true"}),
        ("k, v = (np.tile(x, (1, 4 // x.shape[1], 1, 1)) for x in (k, v))", {}, {"kv_heads": 2}),
        ("case['window'] = case['window'] and case['window'] + 1", {}, {"window": 8}),
        ("case['scale'] = 32 ** -0.5", {}, {"scale": 0.25}),
    ],
    ids=["dropped sinks", "wrong GQA map", "window off by one", "ignored scale"],
)
def test_a_slip_is_wrong_only_where_it_matters(sweep, function, slip, harmless, harmful):
    impl = function("q: np.ndarray, k, v, **case", f"{slip}; return right(q, k, v, **case)")
    run = sweep(impl, harmless, harmful)
    assert (run.verdicts, run.code) == (["pass", "wrong"], 1)


def test_a_case_that_needs_a_missing_keyword_or_another_layout_is_unsupported(sweep, function):
    impl = function(
        "q: np.ndarray, k, v",
        "return right(q, k, v, causal=False, window=None, sinks=None, scale=q.shape[3] ** -0.5)",
    )
    plain = {"causal": "false"}
    needs = {"sinks": "true", "splits": 2, "scale": 0.5, "causal": "true"}
    run = sweep(
        impl,
        {**plain, "head_dim": 80},
        *({**plain, axis: value} for axis, value in needs.items()),
        {**plain, "batch": 2, "layout": "[right-padded, left-padded, packed]"},
    )
    assert run.verdicts == ["pass"] + ["unsupported"] * 7
    for axis, result in zip(needs, run.results[1:]):
        assert f"f() has no keyword '{axis}'" in result["message"]


@pytest.mark.parametrize(("parameter", "automatic"), [("splits=4", 4), ("splits", None)])
def test_automatic_splits_are_the_default_or_none(sweep, function, parameter, automatic):
    impl = function(f"q: np.ndarray, k, v, *, causal, {parameter}", "raise ValueError([splits])")
    run = sweep(impl, {"splits": "[auto, 3]"})
    assert f"[{automatic}]" in run.results[0]["message"]
    assert "[3]" in run.results[1]["message"]


@pytest.mark.parametrize(
    ("head", "annotation"),
    [
        ("", "'np.ndarray'"),
        ("import numpy.typing as npt", "npt.NDArray[np.float32]"),
        ("", "'never_imported.NDArray'"),
        ("from __future__ import annotations\nfrom numpy import ndarray as Array", "Array"),
    ],
)
def test_any_spelling_of_the_annotation_asks_for_numpy(sweep, function, head, annotation):
    body = "assert type(q) is np.ndarray; return right(q, k, v, **case)"
    assert sweep(function(f"q: {annotation}, k, v, **case", body, head)).verdicts == ["pass"]


def test_a_file_may_print_and_use_dataclasses_and_its_main_block_stays_idle(sweep, function):
    head = (
        "from __future__ import annotations\n"
        "import dataclasses, os\n"
        "print('loading'); os.write(1, b'raw bytes')\n"
        "@dataclasses.dataclass\n"
        "class Tile:\n"
        "    rows: int = 64\n"
        "assert __name__ != '__main__'"
    )
    body = "print(Tile()); return right(q, k, v, **case)"
    assert sweep(function("q: np.ndarray, k, v, **case", body, head)).verdicts == ["pass"]


def test_config_options_arrive_as_typed_keywords(sweep, function, write):
    impl = function(
        "q: np.ndarray, k, v, *, causal, tile, fast, gain, mode, tag='0'",
        "raise ValueError([tile, fast, gain, mode, tag])",
    )
    options = "{tile: 64, fast: false, gain: 0.5, mode: exact, tag: 7, other: 1}"
    config = write(
        "mine.yaml", f"version: 1\nname: mine\npath: {json.dumps(impl)}\noptions: {options}\n"
    )
    assert "[64, False, 0.5, 'exact', '7']" in sweep(config).results[0]["message"]
