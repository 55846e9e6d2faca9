"""The screen changes no verdict. The GPU's runs on the CPU here, behind its real worker."""

import pytest

CASES = """
matrices:
  - {q_len: 40, kv_len: [80, 100], heads: 2, kv_heads: 1, head_dim: 21, inputs: normal, lse: true}
  - {q_len: 2, kv_len: 70, heads: 1, inputs: normal, nan: [q, v], dtype: bf16}
  - {q_len: 4, kv_len: 70, heads: 1, inputs: steep, dtype: fp16}
  - {kv_len: 40, heads: 1, inputs: normal, operator: cached-attention, decodes: 2}
"""
CASE = ("--case", "q_len=3 kv_len=100 heads=2 inputs=normal", "--device", "cpu")


@pytest.mark.parametrize("oracle", ["eigen", "gpu"])
def test_verdicts_and_errors_are_the_same_with_and_without_it(attndiff, suite, oracle):
    loses_a_key = suite("extends: seeded-lost-key\noptions: {from: 90}")
    flags = (suite(CASES), "--impl", "cpu", "--impl", loses_a_key, "--device", "cpu")
    on, off = (
        attndiff("run", *flags, "--oracle", oracle, "--screen", choice)
        for choice in ("always", "never")
    )
    assert "WARNING" not in on.stderr
    assert {"pass", "wrong"} <= set(off.verdicts)
    shares = set()
    for ours, theirs in zip(on.results, off.results, strict=True):
        assert (ours["verdict"], ours["message"]) == (theirs["verdict"], theirs["message"])
        if theirs["verdict"] == "unsupported":
            continue
        assert theirs["rows_screened"] == 0
        assert "--screen always" in ours["repro"]
        for name in ("rows_checked", "rows_over_budget"):
            assert ours[name] == theirs[name]
        assert ours["rel_l2"] == pytest.approx(theirs["rel_l2"], rel=0.01)
        for name in ("budget_ratio", "lse_ratio"):
            assert (ours[name] or 0) == pytest.approx(theirs[name] or 0, abs=0.01)
        shares.add(ours["rows_screened"] / ours["rows_checked"])
    assert min(shares) < 0.5 and max(shares) == 1


def test_it_stays_out_where_it_is_not_exact_enough(attndiff, suite):
    def screened(*flags):
        run = attndiff("run", *CASE, "--screen", "always", *flags)
        return [result["rows_screened"] for result in run.results]

    coarse = suite("extends: cpu\nname: coarse\nrounding: [weights-fp8]")
    assert screened("--impl", "cpu", "--impl", coarse) == [6, 0]
    assert screened("--impl", "cpu", "--max-rel-l2", "0.01") == [0]


def test_by_default_it_takes_large_cases_alone(attndiff):
    large = ("--case", "q_len=same kv_len=600 heads=4 head_dim=16 inputs=normal")
    run = attndiff("run", *CASE, *large, "--impl", "cpu")
    assert sorted(result["rows_screened"] for result in run.results) == [0, 2400]
