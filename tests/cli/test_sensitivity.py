"""A budget must be able to fail."""

CPU = ("--device", "cpu")


def test_a_pass_that_zeros_would_get_is_inconclusive_and_tests_nothing(attndiff, suite):
    case = ("--case", "kv_len=100 dtype=bf16 inputs=steep")
    coarse = suite("{extends: cpu, rounding: [scores-16bit]}")
    run = attndiff("run", *case, "--impl", coarse, *CPU)
    assert (run.code, run.verdicts) == (125, ["inconclusive"])
    assert "zeros would pass" in run.results[0]["message"]
    plain = attndiff("run", *case, "--impl", "cpu", *CPU)
    assert (plain.code, plain.results[0]["checks"]["sensitivity"]) == (0, "pass")


def test_zeros_on_a_long_tail_are_wrong_under_weights_fp8(attndiff, suite):
    zeros = suite("""
        path: ${lib}/cpu/libseeded.so
        options: {wraps: '${lib}/cpu/libeigen.so', fault: zero-output}
        rounding: [weights-fp8]
    """)
    run = attndiff("run", "--case", "kv_len=20k inputs=long-tail", "--impl", zeros, *CPU)
    assert run.verdicts == ["wrong"]
    assert run.results[0]["rows_over_budget"] == run.results[0]["rows_total"]
