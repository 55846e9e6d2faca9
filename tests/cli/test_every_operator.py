"""Each operator gets every check that applies to it, with no code of its own that asks for it."""

import pytest

CPU = ("--device", "cpu")
EVERYWHERE = {"inputs", "written", "finite", "guards", "budget", "state", "reruns"}
WITH_FILLER = {"padding", "nan_padding", "other_sequences"}
WITH_KEYS = WITH_FILLER | {"page_order", "future_keys"}
PAGED = "batch=3 q_len=9 kv_len=70 heads=2 layout=paged"
SPARSE = f"{PAGED} top_k=16 index_heads=4 index_dim=8 window=5 sinks=true"


@pytest.mark.parametrize(
    ("case", "control", "checks"),
    [
        (f"{PAGED} window=5", "splitkv", WITH_KEYS | {"options", "past_keys"}),
        (
            f"operator=cached-attention {PAGED} chunks=1 rope=half kv_dtype=fp8-e4m3 window=5",
            "splitkv",
            WITH_KEYS | {"options", "past_keys", "cache"},
        ),
        (f"operator=indexer {SPARSE}", "sparse", WITH_KEYS | {"indexer"}),
        (f"operator=top-k {SPARSE}", "sparse", WITH_FILLER | {"top_k"}),
        (f"operator=sparse-attention {SPARSE}", "sparse", WITH_KEYS | {"options"}),
        (f"operator=sparse-chain {SPARSE}", "sparse", WITH_KEYS | {"options", "indexer", "top_k"}),
        (
            "operator=merge-states batch=2 q_len=5 parts=3 empty_parts=all lse=true",
            "merge-states",
            WITH_FILLER | {"lse"},
        ),
        (
            "operator=cache-write sequences=3/40+1/17 kv_dtype=fp8-e4m3 kv_tiles=both",
            "cache-write",
            WITH_FILLER | {"page_order", "cache"},
        ),
        (
            "operator=attention-backward batch=3 q_len=9 kv_len=70 heads=2 layout=left-padded "
            "window=5 sinks=true d_sinks=true mask=additive d_mask=true",
            "backward",
            WITH_FILLER | {"future_keys", "past_keys", "options", "padding_gradients", "zeroed"},
        ),
    ],
)
def test_its_control_passes_each(attndiff, case, control, checks):
    run = attndiff("run", "--case", case, "--set", "inputs=normal", "--impl", control, *CPU)
    (result,) = run.results
    assert result["verdict"] == "pass", result["message"]
    assert set(result["checks"]) >= EVERYWHERE | checks


@pytest.mark.parametrize(
    ("axes", "library"),
    [
        ("layout=paged", "fused"),
        ("operator=cached-attention layout=paged", "fused"),
        ("operator=cache-write", "cache_write"),
    ],
)
def test_a_write_before_the_first_page_is_seen(attndiff, misbehaving, axes, library):
    # So many pages as the second has stay unmapped.
    pages = "first_page=50,50k"
    case = f"{axes} kv_len=9 heads=1 head_dim=8 dtype=fp32 page_size=200 inputs=normal"
    for does, verdict in [("nothing", "pass"), ("stray-page", "wrong")]:
        options = {"wraps": f"${{lib}}/cpu/lib{library}.so", "does": does}
        impl = misbehaving(does, options=options)
        run = attndiff("run", "--case", case, "--set", pages, "--impl", impl, *CPU)
        assert [result["checks"]["guards"] for result in run.results] == [verdict] * 2
    assert "it wrote to the pages of v before first_page" in run.stdout


def test_a_window_that_sparse_attention_could_drop_unseen_is_inconclusive(attndiff):
    # Its one key is among thousands.
    case = "operator=sparse-attention kv_len=4k top_k=all heads=1 dtype=bf16 scale=0.001 window=1"
    run = attndiff("run", "--case", case, "--set", "inputs=peaked", "--impl=sparse", *CPU)
    (result,) = run.results
    assert (result["verdict"], result["checks"]["options"]) == ("inconclusive", "inconclusive")
