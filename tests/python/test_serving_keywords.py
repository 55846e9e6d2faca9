"""Plain functions that name more keywords: masks, quantised caches, layouts and cache steps."""

import sys
from collections import Counter
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"

pytestmark = pytest.mark.usefixtures("needs_numpy")


def test_the_serving_example_passes_on_every_option(sweep, needs_torch):
    chunk = {"batch": 2, "q_len": 7, "kv_heads": 2, "lse": "true"}
    formats = "[int8, fp8-e4m3, fp8-e5m2, fp8-e4m3-fnuz, fp8-e5m2-fnuz]"
    run = sweep(
        f"{EXAMPLES}/serving_attention.py:attention",
        {**chunk, "align": "[bottom-right, top-left]", "chunk": "[none, 6]", "alibi": "true"},
        {**chunk, "causal": "false", "window": 4, "window_right": "[0, 3]", "softcap": 2},
        {**chunk, "mask": "[boolean, additive]", "mask_shape": "[k, bhqk]", "masked_rows": "true"},
        {**chunk, "kv_dtype": formats, "kv_scale": "[tensor, head, block]", "v_head_dim": 80},
        {"dtype": "bf16", "misalign": 3, "fused_qkv": "true", "sinks": "true"},
    )
    assert Counter(run.verdicts) == {"pass": 26}


def test_a_feature_must_be_named_and_is_never_swallowed(sweep, function):
    impl = function("q: np.ndarray, k, v, **case", "return right(q, k, v, **case)")
    needs = [
        ({"softcap": 2}, "'softcap'"),
        ({"mask": "boolean", "alibi": "true"}, "'mask' or 'alibi_slopes'"),
        ({"v_head_dim": 16}, "'v_head_dim'"),
        ({"lse": "true"}, "'return_lse'"),
        ({"kv_dtype": "int8"}, "'k_scale' or 'v_scale'"),
        ({"kv_dtype": "q8_0"}, "'kv_format'"),
        ({"operator": "cached-attention"}, "'kv_lens' or 'k_new' or 'v_new' or 'total_len'"),
    ]
    run = sweep(impl, *(matrix for matrix, _ in needs), {"misalign": 1, "seed": 1})
    assert run.verdicts == ["unsupported"] * len(needs) + ["pass"]
    for (_, keywords), result in zip(needs, run.results):
        assert result["message"].endswith(f"f() has no keyword {keywords}")


def test_an_unused_feature_is_its_default_or_none_and_an_option_keeps_its_name(
    sweep, function, write
):
    impl = function(
        "q: np.ndarray, k, v, *, causal, mask, softcap=0.0, return_lse=True, chunk=1",
        "raise ValueError([mask, softcap, return_lse, chunk])",
    )
    config = write("mine.yaml", f"name: mine\npath: {impl}\noptions: {{chunk: 64}}\n")
    plain, capped, chunked = sweep(config, {}, {"softcap": 2}, {"chunk": 8}).results
    assert "[None, 0.0, False, 64]" in plain["message"]
    assert "[None, 2.0, False, 64]" in capped["message"]
    assert "has no keyword 'chunk'" in chunked["message"]


def test_a_missing_or_misshapen_lse_is_an_error_and_a_false_one_is_wrong(sweep, function):
    body = "out = right(q, k, v, **case); "
    body += "return [out, (out, out), (out, out[..., 0])][k.shape[2] - 1]"
    run = sweep(
        function("q: np.ndarray, k, v, return_lse, **case", body), {"kv_len": "1..3", "lse": "true"}
    )
    assert run.verdicts == ["error", "error", "wrong"]
    assert "must return (out, lse)" in run.results[0]["message"]
    assert "expected [1, 4, 2], which is one LSE a row" in run.results[1]["message"]


def test_numpy_gets_ml_dtypes_for_fp8_and_bytes_that_gguf_reads(sweep, function, needs):
    needs("ml_dtypes", "gguf")
    head = (
        "import gguf\n"
        "def plain(x, scale, name):\n"
        "    if scale is not None: return x.astype('f4') * scale\n"
        "    return gguf.dequantize(x, gguf.GGMLQuantizationType[name.upper()])"
    )
    impl = function(
        "q: np.ndarray, k, v, *, kv_format, k_scale, v_scale, **case",
        "return right(q, plain(k, k_scale, kv_format), plain(v, v_scale, kv_format), **case)",
        head,
    )
    formats = "[int8, fp8-e4m3, fp8-e5m2, fp8-e4m3-fnuz, fp8-e5m2-fnuz, q8_0, q4_0]"
    run = sweep(impl, {"kv_dtype": formats, "head_dim": 64, "k_order": "bshd", "misalign": 1})
    assert run.verdicts == ["pass"] * 7


def test_a_function_for_one_layout_gets_that_layout_alone(sweep, function):
    head = "def cut(x, sums): return np.split(x, sums[1:-1], axis=2)"
    body = "parts = zip(cut(q, cu_seqlens_q), cut(k, cu_seqlens_kv), cut(v, cu_seqlens_kv)); "
    body += "return np.concatenate([right(*part, **case) for part in parts], axis=2)"
    impl = function("q: np.ndarray, k, v, *, cu_seqlens_q, cu_seqlens_kv, **case", body, head)
    run = sweep(impl, {"batch": 3, "layout": "[packed, paged, dense]"})
    assert run.verdicts == ["pass", "unsupported", "unsupported"]
    assert "this case has no 'cu_seqlens_q' or 'cu_seqlens_kv'" in run.results[2]["message"]


@pytest.mark.parametrize(("early", "verdict"), [("pass", "pass"), ("k[:] = 0", "wrong")])
def test_a_cache_is_written_in_place_and_an_exception_is_a_refusal(sweep, function, early, verdict):
    body = f"""rows, end = q.shape[2], kv_lens[0]
    if total_len != rows and end < rows: {early}; raise ValueError('padding after a past')
    past = 0 if total_len == rows else end - rows
    k[:, :, past : past + rows], v[:, :, past : past + rows] = k_new, v_new
    return right(q, k[:, :, : past + rows], v[:, :, : past + rows], **case)"""
    impl = function("q: np.ndarray, k, v, *, k_new, v_new, kv_lens, total_len, **case", body)
    steps = {"operator": "cached-attention", "decodes": 2, "prompt_window": 24}
    run = sweep(impl, {**steps, "dtype": "[fp32, bf16]", "refuse": "padded-after-past"})
    assert run.verdicts == [verdict] * 2


@pytest.mark.parametrize(("spill", "verdict"), [(0, "pass"), (1, "wrong")])
def test_a_step_may_not_write_between_the_rows_of_the_cache(sweep, function, spill, verdict):
    body = f"""end = kv_lens[0]; past = end - q.shape[2]
    wide = np.lib.stride_tricks.as_strided(v, (*v.shape[:3], v.shape[3] + {spill}), v.strides)
    wide[:, :, past:end] = 0
    k[:, :, past:end], v[:, :, past:end] = k_new, v_new
    return right(q, k[:, :, :end], v[:, :, :end], **case)"""
    impl = function("q: np.ndarray, k, v, *, k_new, v_new, kv_lens, total_len, **case", body)
    (result,) = sweep(impl, {"operator": "cached-attention", "row_gap": 4}).results
    assert (result["verdict"], result["checks"]["cache"]) == (verdict, verdict)


def test_returning_nothing_is_no_refusal(attndiff, tmp_path):
    (tmp_path / "silent.py").write_text(
        "import numpy as np\n"
        "def step(q: np.ndarray, k, v, *, causal, k_new, v_new, kv_lens, total_len):\n"
        "    return None\n"
    )
    case = "operator=cached-attention kv_len=3 prompt_window=8 refuse=past-capacity inputs=normal"
    run = attndiff("run", "--case", case, "--impl", "silent.py:step", "--python", sys.executable)
    assert run.verdicts == ["error"]
    assert run.results[0]["message"].startswith("step 1 (refusal): ")


def test_a_missing_gpu_does_not_hide_why_a_function_did_not_load(attndiff, tmp_path):
    (tmp_path / "broken.py").write_text("raise ImportError('no such kernel')")
    flags = ("--impl", "broken.py:f", "--device", "gpu", "--python", sys.executable)
    run = attndiff("run", "smoke", *flags)
    assert run.code == 125
    assert "no such kernel" in run.stderr
