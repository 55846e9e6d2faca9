import pytest

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]

LAYOUTS = ["dense", "right-padded", "paged"]


def test_prefill_takes_each_layout_with_sinks_and_fp8(sweep, outcomes):
    run = sweep(
        "flashinfer-fa2",
        {
            "layout": [*LAYOUTS, "packed"],
            "q_len": 7,
            "window": 9,
            "lse": True,
            "sinks": [False, True],
        },
        {"layout": "paged", "q_len": [1, 7], "lengths": "with-empty", "softcap": 1, "scale": 0.3},
        {"layout": "paged", "q_len": 7, "kv_dtype": ["fp8-e4m3", "fp8-e5m2", "int8"], "splits": 2},
        {"layout": "packed", "q_len": 7, "causal": False, "head_dim": 192, "v_head_dim": 128},
        {"head_dim": 80},
        {"kv_dtype": "fp8-e4m3", "kv_scale": "head"},
    )
    assert outcomes(run) == {
        "BatchPrefillWithPagedKVCacheWrapper": 7,
        "BatchAttentionWithAttentionSinkWrapper": 3,
        "BatchPrefillWithRaggedKVCacheWrapper": 2,
        "FlashInfer has no ragged wrapper with sinks": 1,
        "FlashInfer takes no int8 cache here": 1,
        "FlashInfer takes head sizes of 64, 128, 256, not 80": 1,
        "FlashInfer takes one scale for a cache": 1,
    }


def test_decode_takes_one_query_and_reports_a_bound_on_its_splits(sweep, outcomes):
    run = sweep(
        "flashinfer-decode-tc",
        {"layout": LAYOUTS, "kv_len": 300, "window": 9, "lse": True, "sinks": [False, True]},
        {"q_len": 2},
    )
    assert outcomes(run) == {
        "BatchDecodeWithPagedKVCacheWrapper": 3,
        "BatchDecodeWithAttentionSinkWrapper": 3,
        "FlashInfer decodes one query for each sequence": 1,
    }
    bounds = {r["case"]["layout"]: r["splits_used"] for r in run.results if r["verdict"] == "pass"}
    assert bounds == {"dense": 1, "right-padded": 1, "paged": 3}
