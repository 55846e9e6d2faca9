"""What is still judged where a NaN, or a change of bits, is allowed."""

import sys

import pytest

pytestmark = pytest.mark.usefixtures("needs_numpy")

PLAIN = "q: np.ndarray, k, v, **case"


@pytest.mark.parametrize(
    ("output", "verdict", "words"),
    [
        ("out", "pass", ""),
        ("2 * out", "wrong", "over budget"),
        ("np.where(np.isnan(out), np.inf, out)", "wrong", "the worst is not finite"),
    ],
)
def test_a_nan_in_v_excuses_only_its_own_channel(sweep, function, output, verdict, words):
    impl = function(PLAIN, f"out = right(q, k, v, **case); return {output}")
    (result,) = sweep(impl, {"nan": "v", "heads": 1, "kv_heads": 1, "q_len": 1}).results
    assert result["verdict"] == verdict
    assert words in result["message"]


@pytest.mark.parametrize(("promised", "verdict"), [("false", "pass"), ("true", "wrong")])
def test_rejecting_nan_in_padding_fails_only_under_the_promise(
    sweep, function, write, promised, verdict
):
    impl = function(
        "q: np.ndarray, k, v, *, q_lens, kv_lens, **case",
        "assert np.isfinite(k).all(), 'k is not finite'; "
        "return right(q, k[:, :, : kv_lens[0]], v[:, :, : kv_lens[0]], **case)",
    )
    config = write("mine.yaml", f"path: {impl}\npromises: {{nan_padding: {promised}}}\n")
    (result,) = sweep(config, {"layout": "right-padded", "q_len": 1, "causal": "false"}).results
    assert (result["verdict"], result["same_bits"]["nan_padding"]) == (verdict, False)
    assert ("k is not finite" in result["message"]) == (verdict == "wrong")


@pytest.mark.parametrize(
    ("rare_gain", "inputs", "words"),
    [("1", "telescope", ""), ("2", "telescope", "over budget"), ("np.nan", "normal", "NaN")],
)
def test_repeat_finds_a_rare_race_in_a_kernel_whose_bits_may_vary(
    attndiff, function, write, rare_gain, inputs, words
):
    impl = function(
        PLAIN,
        "n = next(calls); "
        f"return right(q, k, v, **case) * (1 + n % 2 * 1e-7) * ({rare_gain} if n == 9 else 1)",
        head="import itertools; calls = itertools.count()",
    )
    config = write("mine.yaml", f"path: {impl}\npromises: {{reruns: false}}\n")
    case = f"kv_len=20 kv_heads=1 dtype=fp32 inputs={inputs}"
    flags = ("--device", "cpu", "--repeat", "10", "--python", sys.executable)
    (result,) = attndiff("run", "--case", case, "--impl", config, *flags).results
    expected = "wrong" if words else "pass"
    assert (result["verdict"], result["checks"]["rerun_output"]) == (expected, expected)
    assert words in result["message"]
