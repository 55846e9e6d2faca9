"""An eager call must never count as a compiled pass."""

import pytest

pytestmark = [pytest.mark.usefixtures("needs_torch"), pytest.mark.long]


def test_a_function_is_still_compiled_past_the_recompile_limit(sweep, write):
    impl = write(
        "mine.py",
        """
        import torch

        @torch.compile(backend="eager", dynamic=False)
        def f(q, k, v, *, causal):
            out = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
            return out if torch.compiler.is_dynamo_compiling() else -out
        """,
    )
    assert sweep(f"{impl}:f", {"kv_len": "2..13"}).verdicts == ["pass"] * 12


def test_a_compiled_adapter_tests_nothing_while_compiling_is_turned_off(sweep, monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    run = sweep("torch-flash-compiled")
    assert (run.code, run.verdicts) == (125, ["unsupported"])
    assert "fell back to eager" in run.results[0]["message"]
