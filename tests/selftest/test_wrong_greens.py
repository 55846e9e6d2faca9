"""Wrong kernels that convenient inputs or a narrow suite would pass. Plain `pr` must fail each."""

import json

import pytest

CPU = ("--device", "cpu")


@pytest.fixture
def failure(attndiff):
    """The result at which a run of a seeded fault stops."""

    def failure(fault, *selection):
        run = attndiff("run", *selection, "--impl", f"seeded:{fault}", "--fail-fast", *CPU)
        assert run.code == 1, run.stdout + run.stderr
        return run.results[-1]

    return failure


@pytest.fixture
def case_of_pr(attndiff):
    """For a case so late in `pr` that the way there would take minutes."""

    def case_of_pr(text):
        assert f"  {text}\n" in attndiff("list", "pr").stdout
        return "--case", text

    return case_of_pr


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "fault",
    [
        "sinks-by-group",
        "scale-exponent-only",
        "finite-mask-ignored",
        "stale-lengths",
        "lengths-need-causal",
        "paged-sinks-ignored",
        *(
            pytest.param(fault, marks=pytest.mark.long)
            for fault in ("rope-cosine-dropped", "bf16-in-fp16", "lengths-modulo")
        ),
    ],
)
def test_the_quick_part_fails(failure, fault):
    assert failure(f"{fault},wraps=cpu", "pr", "--quick")["verdict"] == "wrong"


def test_the_suite_of_gpt_oss_fails_sinks_that_are_read_by_group(failure):
    assert failure("sinks-by-group,wraps=cpu", "gpt-oss-sinks", "--quick")["verdict"] == "wrong"


@pytest.mark.long
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "fault", ["u32-offset-wrap", "i32-offset-overflow", "pool-size-wrap", "lost-address-carry"]
)
def test_an_offset_that_wraps_at_32_bits_fails(failure, fault):
    """The trigger only spares the slow kernel the cases with few pages, where nothing wraps."""
    result = failure(f"{fault},pages>=64k,wraps=cpu", "pr")
    assert result["verdict"] in ("wrong", "crash")
    assert result["case"]["first_page"] > 2**16


@pytest.mark.unsanitized
def test_unscaled_fp8_weights_fail_even_where_fp8_weights_are_declared(failure, case_of_pr, suite):
    config = suite(json.dumps({"extends": "cpu", "rounding": ["weights-fp8"]}))
    case = case_of_pr("kv_len=16900 heads=2 kv_heads=1 inputs=long-tail")
    result = failure(f"weights-fp8-unscaled,wraps={config}", *case)
    assert (result["verdict"], result["rounding"]) == ("wrong", ["weights-fp8"])


@pytest.mark.long
@pytest.mark.unsanitized
def test_one_inner_row_of_a_16k_prefill_fails(failure, case_of_pr):
    case = case_of_pr("q_len=same kv_len=16384 heads=2 kv_heads=1")
    result = failure("inner-row-spoiled,wraps=cpu", *case)
    assert result["rows_over_budget"] == 1
    assert result["worst_row"] == {"sequence": 0, "head": 0, "query": 9001}


@pytest.mark.unsanitized
def test_fp32_that_is_rounded_to_fp16_only_at_128k_keys_fails(failure, case_of_pr):
    case = case_of_pr("kv_len=131072 heads=2 kv_heads=1 dtype=fp32 inputs=steep")
    assert failure("silent-fp16,kv_len>=128k", *case)["verdict"] == "wrong"


@pytest.mark.long
@pytest.mark.unsanitized
def test_a_maximum_that_is_floored_far_down_fails(failure):
    assert failure("floored-maximum,floor=-50000,scale>1,wraps=cpu", "pr")["verdict"] == "wrong"
