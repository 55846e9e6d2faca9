import re

import pytest

CPU = ("--device", "cpu")
INCIDENTS = ["gpt-oss-sinks", "backend-matrix", "fallback-cliff", "padded-prompt"]


@pytest.mark.parametrize(
    "name",
    [
        "features",
        *(
            pytest.param(name, marks=pytest.mark.unsanitized)
            for name in [*INCIDENTS, "model-shapes", "edges", "masks-and-sums"]
        ),
    ],
)
@pytest.mark.long
def test_the_built_in_kernels_pass_the_quick_part(attndiff, name):
    run = attndiff("run", name, "--quick", *CPU)
    assert run.code == 0, run.stdout
    declined = [result for result in run.results if result["verdict"] == "unsupported"]
    assert all(result["case"]["mode"] != "eager" for result in declined)
    assert run.verdicts.count("pass") >= 50
    if name in INCIDENTS:
        assert "inconclusive" not in run.verdicts


def test_a_padded_prompt_is_held_to_its_cache_its_refusals_and_a_full_window(attndiff):
    case = (
        "operator=cached-attention kv_len=5 prompt_window=16 decodes=1 rope=half kv_dtype=int8 "
        "refuse=padded-after-past"
    )
    run = attndiff("run", "--case", case, "--impl", "fused", "--impl", "decomposed", *CPU)
    for result in run.results:
        for check in ("cache", "refusal", "padding", "full_window", "reruns", "budget"):
            assert result["checks"][check] == "pass"
    assert len({result["path"] for result in run.results}) == 2


def test_edges_has_a_key_that_starts_past_a_32_bit_offset(attndiff):
    gaps = re.findall(r"kv_len=4096 heads=1 .*row_gap=(\d+)", attndiff("list", "edges").stdout)
    last_keys = [4095 * (64 + int(gap)) for gap in gaps]
    assert min(last_keys) < 2**31 < max(last_keys)
