"""Plain functions on the forms of call that engines make, and on writes to a cache."""

import sys
from collections import Counter
from pathlib import Path

import pytest

FORMS = Path(__file__).with_name("engine_forms.py")
STEP = "layout=paged sequences=1/40+0/0+5/21 heads=4 kv_heads=2 dtype=bf16"
WRITE = "operator=cache-write sequences=1/40+0/0+5/21 heads=2"


@pytest.fixture
def cases(attndiff, needs):
    needs("numpy", "ml_dtypes", "torch")

    def cases(impl, base, *others):
        flags = [f"--case={base} {axes}" for axes in others]
        return attndiff("run", *flags, "--impl", impl, "--device=cpu", "--python", sys.executable)

    return cases


@pytest.mark.parametrize("name", ["attention", "torch_attention"])
def test_a_function_reads_every_form(cases, name):
    forms = [
        "packed_q=true kv_pool=by-head page_gap=8",
        "page_index=csr page_size=1 mask=tree",
        "kv_tiles=keys kv_pool=stacked",
        "kv_tiles=both kv_pool=by-page kv_dtype=fp8-e4m3",
        "v_in_k=true v_head_dim=32",
        "kv_dtype=int8 kv_scale=token",
        "kv_dtype=mxfp4",
        "kv_dtype=nvfp4",
        "q_dtype=fp8-e4m3 out_dtype=fp8-e4m3",
    ]
    run = cases(f"{FORMS}:{name}", STEP, *forms)
    assert Counter(run.verdicts) == {"pass": len(forms)}, run.stdout


def test_a_form_must_be_named(cases, function):
    known = "causal, q_lens=None, kv_lens=None, page_table=None, cu_seqlens_q=None"
    impl = function(f"q: np.ndarray, k, v, *, {known}, k_scale, v_scale", "return q")
    needs = {
        "packed_q=true": "'packed_q'",
        "page_index=csr": "'kv_indptr' or 'kv_indices'",
        "kv_tiles=keys": "'kv_tiles'",
        "kv_dtype=int8 kv_scale=token": "'token_scales'",
        "kv_dtype=nvfp4": "'kv_format' or 'k_block_scales' or 'v_block_scales'",
        "q_dtype=fp8-e4m3": "'q_scale'",
    }
    messages = [result["message"] for result in cases(impl, STEP, *needs).results]
    assert messages == [f"f() has no keyword {keywords}" for keywords in needs.values()]


@pytest.mark.parametrize("name", ["write", "torch_write"])
def test_a_function_that_names_slot_mapping_writes_to_the_cache(cases, name):
    run = cases(f"{FORMS}:{name}", WRITE, "", "dtype=bf16 kv_pool=by-token", "kv_tiles=keys")
    assert sorted(run.verdicts) == ["pass", "pass", "unsupported"], run.stdout


def test_a_write_of_skipped_tokens_is_wrong(cases):
    assert cases(f"{FORMS}:write_skipped_too", WRITE, "dtype=bf16").verdicts == ["wrong"]
