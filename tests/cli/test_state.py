"""Between reruns a plan gets other contents in every tensor, and that call is judged."""

import json
import sys

import pytest

CPU = ("--device", "cpu")
BATCH = "batch=3 q_len=9 kv_len=70 kv_heads=2"
STEP = f"operator=cached-attention {BATCH} decodes=1 layout=paged rope=half kv_dtype=int8"
SPARSE = "batch=3 q_len=3 kv_len=600 lengths=ragged layout=packed"
INDEXER = "operator=indexer batch=3 q_len=3 kv_len=600 layout=paged"
KEPT = [
    *[(name, "kv_len=70") for name in ("q", "k", "v")],
    ("kv_lens", "kv_len=70 layout=paged"),
    ("kv_lens", "batch=2 lengths=equal kv_len=70 layout=right-padded"),
    ("page_table", "kv_len=70 layout=paged"),
    *[(name, f"{BATCH} layout=left-padded") for name in ("q_lens", "q_starts", "kv_starts")],
    *[(name, f"{BATCH} layout=packed") for name in ("cu_seqlens_q", "cu_seqlens_kv")],
    ("mask", f"{BATCH} mask=boolean"),
    ("sinks", f"{BATCH} sinks=true"),
    ("alibi_slopes", f"{BATCH} alibi=drawn"),
    *[(name, f"{BATCH} kv_dtype=fp8-e4m3") for name in ("k_scale", "v_scale")],
    ("v_scale", f"{BATCH} kv_dtype=int8 inputs=telescope"),
    *[(name, STEP) for name in ("k_new", "kv_lens", "page_table", "rope_sin", "v_scale")],
    *[(name, INDEXER) for name in ("row_lens", "page_table", "k_cache")],
    *[(name, f"operator=top-k {SPARSE} top_k=64") for name in ("logits", "row_lens")],
    ("indices", f"operator=sparse-attention {SPARSE} top_k=64"),
    ("sinks", f"operator=sparse-chain {SPARSE} top_k=64 sinks=true"),
]

STEP_OVER_ALL_SLOTS = """
import numpy as np

def attention(q: np.ndarray, k, v, *, causal, scale, k_new, v_new, kv_lens, total_len):
    k[:, :, :total_len], v[:, :, :total_len] = k_new, v_new
    seen = np.arange(k.shape[2]) <= np.arange(total_len)[:, None]
    weights = np.where(seen, np.exp(scale * q.astype(float) @ k.swapaxes(2, 3)), 0)
    return weights @ v / weights.sum(-1, keepdims=True)
"""
STEP_INTO_INT8 = """
import numpy as np

def attention(q: np.ndarray, k, v, *, causal, scale, k_new, v_new, kv_lens, total_len, k_scale,
              v_scale):
    k, v = k[:, :, :total_len], v[:, :, :total_len]
    k[...] = (k_new / k_scale).round().clip(LEAST, 127)
    v[...] = (v_new / v_scale).round().clip(LEAST, 127)
    weights = np.tril(np.exp(scale * q.astype(float) @ (k * k_scale).swapaxes(2, 3)))
    return weights @ (v * v_scale) / weights.sum(-1, keepdims=True)
"""
STEP_THAT_SKIPS = """
import numpy as np

first_lengths = {}

def attention(q: np.ndarray, k, v, *, causal, scale, k_new, v_new, kv_lens, total_len):
    rows, out = q.shape[2], np.zeros(q.shape)
    is_other = first_lengths.setdefault(rows, list(kv_lens)) != list(kv_lens)
    for b, end in enumerate(kv_lens):
        past = 0 if total_len == rows else end - rows
        if not (SKIPS and is_other and past > 0 and end < total_len):
            k[b, :, past:end], v[b, :, past:end] = (x[b, :, : end - past] for x in (k_new, v_new))
        scores = scale * q[b].astype(float) @ k[b, :, :end].swapaxes(1, 2)
        weights = np.tril(np.exp(scores), past)
        out[b] = weights @ v[b, :, :end] / weights.sum(-1, keepdims=True)
    return out
"""


@pytest.fixture
def keeping(build, suite):
    def config(tensor, wraps):
        options = {"keeps": tensor, "wraps": f"${{lib}}/cpu/lib{wraps}.so"}
        path = str(build / "tests/harness/libkeeping_plugin.so")
        return suite(json.dumps({"path": path, "options": options}))

    return config


@pytest.mark.parametrize(("tensor", "case"), KEPT)
def test_a_kernel_that_keeps_a_tensor_of_its_first_call_is_wrong(attndiff, keeping, tensor, case):
    wraps = "sparse" if "kv_len=600" in case else "eigen"
    both = ("--impl", keeping("nothing", wraps), "--impl", keeping(tensor, wraps))
    honest, faulty = attndiff("run", "--case", case, *both, *CPU).results
    assert (honest["verdict"], honest["checks"]["state"]) == ("pass", "pass")
    assert (faulty["verdict"], faulty["checks"]["state"]) == ("wrong", "wrong")
    assert faulty["checks"]["budget"] == "pass"


@pytest.mark.parametrize(("tensor", "verdict"), [("nothing", "pass"), ("kv_lens", "wrong")])
def test_a_warmed_plan_is_judged_after_a_shorter_call(attndiff, keeping, tensor, verdict):
    case = "kv_len=70 layout=paged mode=warmed"
    (result,) = attndiff("run", "--case", case, "--impl", keeping(tensor, "eigen"), *CPU).results
    assert (result["verdict"], result["checks"]["budget"]) == (verdict, verdict)


def test_with_one_call_there_is_no_such_check(attndiff):
    run = attndiff("run", "--case", "kv_len=70", "--impl", "cpu", "--repeat", 0, *CPU)
    assert "state" not in run.results[0]["checks"]


def test_nan_from_a_caches_unused_slots_fails_where_reruns_need_not_agree(attndiff, suite):
    config = suite("""
        path: ${lib}/cpu/libseeded.so
        options: {wraps: '${lib}/cpu/libsplitkv.so', fault: read-past-length}
        promises: {reruns: false}
    """)
    run = attndiff("run", "--case", "kv_len=70 layout=paged", "--impl", config, *CPU)
    assert (run.code, run.results[0]["checks"]["nan_padding"]) == (1, "wrong")


@pytest.mark.unsanitized
def test_a_step_that_weighs_unused_slots_by_zero_is_wrong(attndiff, tmp_path):
    (tmp_path / "step.py").write_text(STEP_OVER_ALL_SLOTS)
    case = ("--case", "operator=cached-attention kv_len=20 dtype=fp32")
    run = attndiff("run", *case, "--impl", "step.py:attention", "--python", sys.executable, *CPU)
    checks = run.results[0]["checks"]
    assert {name for name in checks if checks[name] != "pass"} == {"nan_padding"}


@pytest.mark.unsanitized
@pytest.mark.parametrize("least", [-127, -128])
def test_an_append_to_int8_may_saturate_at_either_code(attndiff, tmp_path, least):
    (tmp_path / "step.py").write_text(STEP_INTO_INT8.replace("LEAST", str(least)))
    case = ("--case", "operator=cached-attention kv_len=40 dtype=fp32 kv_dtype=int8")
    run = attndiff("run", *case, "--impl", "step.py:attention", "--python", sys.executable, *CPU)
    assert run.verdicts == ["pass"]


@pytest.mark.unsanitized
@pytest.mark.parametrize(("skips", "verdict"), [(False, "pass"), (True, "wrong")])
def test_a_shorter_sequence_must_get_its_token_with_other_contents_too(
    attndiff, tmp_path, skips, verdict
):
    (tmp_path / "step.py").write_text(STEP_THAT_SKIPS.replace("SKIPS", str(skips)))
    case = "operator=cached-attention batch=2 kv_len=20 decodes=1 heads=1 layout=right-padded"
    run = attndiff(
        "run", "--case", case, "--impl", "step.py:attention", "--python", sys.executable, *CPU
    )
    assert (run.results[0]["verdict"], run.results[0]["checks"]["state"]) == (verdict, verdict)
