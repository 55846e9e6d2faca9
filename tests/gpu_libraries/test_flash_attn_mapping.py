import pytest

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]

SCORES = {"softcap": 1, "alibi": True, "scale": 0.3}
ROPE = {"rope": ["half", "interleaved"], "rope_dim": 16}
REFUSALS = ["padded-after-past", "total-is-tokens", "total-is-capacity", "past-capacity"]
BAND = {"causal": False, "window": 9, "window_right": 3, "alibi": True, "lse": True}


def test_dense_packed_and_paged_cases_reach_the_right_function(sweep, outcomes):
    layouts = {"layout": ["dense", "packed", "paged"], "page_size": 256, "q_len": [1, 7]}
    run = sweep(
        "flash-attn",
        {**layouts, **SCORES, "kv_len": 300},
        {**layouts, "q_len": 1, "lse": True},
        {**layouts, **BAND, "q_len": 7},
        {"layout": "paged", "page_size": 256, "q_len": 7, "lengths": "with-empty", "lse": True},
        {"q_len": 50, "lse": True, "alibi": [False, True]},
        {"layout": ["paged", "right-padded"]},
        {"dtype": "fp32"},
        {"misalign": 1},
    )
    assert outcomes(run) == {
        "flash_attn_varlen_func": 9,
        "flash_attn_func": 5,
        "flash-attention shifts each causal row's ALiBi terms, which changes its log-sum-exp and"
        " a sink's weight": 1,
        "flash-attention takes page sizes that are multiples of 256": 1,
        "flash-attention takes padded keys only in flash_attn_with_kvcache": 1,
        "flash-attention takes only fp16 and bf16": 1,
        "flash-attention needs rows that start on 16-byte boundaries": 1,
    }
    assert run.record["implementations"][0]["version"].startswith("flash-attn stand-in, torch ")


def test_autograd_gives_the_gradients_of_both_functions_with_and_without_dropout(sweep, outcomes):
    layouts = {"layout": ["dense", "packed"], "q_len": "same"}
    backward = {**layouts, "operator": "attention-backward"}
    run = sweep(
        "flash-attn",
        {**backward, "softcap": 1, "alibi": True, "scale": 0.3},
        {**backward, **BAND, "lse": False, "q_len": 7},
        {**layouts, "operator": ["attention", "attention-backward"], "dropout": 0.25},
        {"softcap": 1, "dropout": 0.25},
    )
    assert outcomes(run) == {
        "flash_attn_varlen_func": 4,
        "flash_attn_func": 4,
        "flash-attention has no dropout with softcap": 1,
    }


def test_only_a_deterministic_case_asks_for_the_deterministic_mode(sweep):
    case = {"operator": "attention-backward", "q_len": "same", "deterministic": [False, True]}
    run = sweep("flash-attn", case, environment={"STAND_IN_ATOMICS": 1})
    assert [result["checks"]["reruns"] == "pass" for result in run.results] == [False, True]


def test_the_cache_function_takes_padding_pages_and_steps(sweep, outcomes):
    layouts = {"layout": ["dense", "right-padded", "left-padded", "paged"], "page_size": 256}
    steps = {
        "operator": "cached-attention",
        "q_len": 3,
        "chunks": 1,
        "decodes": 1,
        "page_size": 256,
    }
    run = sweep(
        "flash-attn-kvcache",
        {**layouts, **SCORES, "q_len": [1, 7], "splits": 3},
        {**layouts, **BAND, "q_len": 7},
        {**steps, **ROPE, "layout": ["right-padded", "paged"], "prompt_window": 48},
        {**steps, "layout": "right-padded", "prompt_window": 48, "refuse": REFUSALS},
        {"splits": 129},
    )
    assert outcomes(run) == {
        "flash_attn_with_kvcache": 16,
        "flash-attention leaves it to the caller to refuse an invalid step": 4,
        "flash-attention takes up to 128 splits": 1,
    }


def test_the_cpu_is_never_taken_for_a_gpu(sweep):
    run = sweep("flash-attn", {}, options={"allow_cpu": False})
    assert run.code == 125
    assert "flash-attention runs only on a GPU" in run.stdout + run.stderr
