"""Each tensor has strides of its own, in any order of its dimensions."""

import pytest

BATCH = "batch=2 q_len=3 kv_len=20 heads=2 dtype=fp32"
GAPS = [
    f"{BATCH} {gap}=3 out_order={order}"
    for gap in ("row_gap", "middle_gap", "outer_gap")
    for order in ("bhsd", "bshd", "sbhd")
]


def run(attndiff, impl, cases):
    chosen = [word for case in cases for word in ("--case", f"{case} inputs=normal")]
    return attndiff("run", *chosen, "--impl", impl, "--device", "cpu")


@pytest.mark.parametrize("fault", ["v-strides-from-k", "out-assumed-contiguous"])
def test_a_gap_shows_strides_that_were_not_read(attndiff, fault):
    cases = [BATCH, f"{BATCH} middle_gap=8", f"{BATCH} outer_gap=8"]
    assert run(attndiff, f"seeded:{fault},wraps=cpu", cases).verdicts == ["pass", "wrong", "wrong"]


def test_orders_and_gaps_change_no_bit(attndiff):
    turned = [f"{BATCH} {name}_order=sbhd" for name in "qkv"]
    results = run(attndiff, "cpu", [BATCH, *GAPS, *turned]).results
    assert {(result["verdict"], result["output_hash"]) for result in results} == {
        ("pass", results[0]["output_hash"])
    }


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("layout=paged v_order=sbhd", "a page lies in one piece"),
        ("row_gap=1 outer_gap=1", "only one of these gaps"),
        ("fused_qkv=true middle_gap=1", "has no gaps"),
        ("layout=paged kv_pool=by-page outer_gap=1", "take page_gap"),
    ],
)
def test_strides_that_no_buffer_can_have_are_refused(attndiff, case, cause):
    refused = run(attndiff, "cpu", [case])
    assert refused.code == 2
    assert cause in refused.stderr


@pytest.mark.parametrize("strides", ["v_order=sbhd", "middle_gap=64", "outer_gap=64"])
def test_explain_names_the_strides_that_were_taken(attndiff, strides):
    impl = "seeded:v-strides-from-k,wraps=cpu"
    case = f"{BATCH} inputs=normal {strides}"
    explained = attndiff("explain", "--case", case, "--impl", impl, "--device", "cpu")
    assert "input-strides-assumed: V is read" in explained.stdout
