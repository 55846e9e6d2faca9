"""A config's `rounding`. The kernel here scales its output a little at exactly 200 keys."""

import pytest

CPU = ("--device", "cpu")


def test_a_declaration_widens_the_budget_and_is_shown(attndiff, misbehaving, around_200):
    config = misbehaving("gain", rounding="fp16-accumulator")
    run = attndiff("run", around_200, "--impl", config, *CPU)
    assert run.code == 0
    assert "gain declares extra rounding: fp16-accumulator\n" in run.stdout
    assert run.record["implementations"][0]["rounding"] == ["fp16-accumulator"]


@pytest.mark.parametrize(
    ("conditions", "passes_with_heads"),
    [
        ([{"heads": 2}], [2]),
        ([{"heads": "2.."}], [2, 4]),
        ([{"heads": [1, 4], "dtype": "fp32", "kv_dtype": "same"}], [1, 4]),
        ([{"heads": 1}, {"kv_heads": 4}], [1, 4]),
        ([{"heads": 1, "dtype": "fp16"}], []),
        ([{"device": "cpu", "heads": 1}, {"device": "gpu"}], [1]),
    ],
)
def test_a_declaration_with_conditions_widens_only_the_cases_that_meet_them(
    attndiff, misbehaving, suite, conditions, passes_with_heads
):
    config = misbehaving("gain", rounding=[{"fp16-accumulator": each} for each in conditions])
    # The worker judges telescope inputs, and the driver the others.
    cases = suite("matrices: [{kv_len: 200, dtype: fp32, heads: [1, 2, 4]}]")
    run = attndiff("run", cases, "--impl", config, *CPU)
    assert {result["oracle"] for result in run.results} == {"eigen", "closed-form"}
    for result in run.results:
        holds = result["case"]["heads"] in passes_with_heads
        expected = ("pass", ["fp16-accumulator"]) if holds else ("wrong", [])
        assert (result["verdict"], result["rounding"]) == expected


def test_the_run_records_the_conditions_and_the_summary_counts_where_they_held(
    attndiff, misbehaving, around_200
):
    rounding = [{"fp16-accumulator": {"kv_len": [200, 201], "device": "cpu"}}, "output-truncated"]
    run = attndiff("run", around_200, "--impl", misbehaving("gain", rounding=rounding), *CPU)
    assert "rounding: fp16-accumulator in 2 results, output-truncated\n" in run.stdout
    assert run.record["implementations"][0]["rounding"] == [
        "output-truncated",
        "fp16-accumulator where kv_len=200|201 device=cpu",
    ]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("sloppy: {dtype: fp16}", ":3: unknown rounding 'sloppy'"),
        ("q-int8:", ":3: q-int8 needs conditions"),
        ("q-int8: {}", ":3: q-int8 needs conditions"),
        ("q-int8: false", ":3: q-int8 needs conditions"),
        ("q-int8:\n      kvdtype: q8_0", ":4: unknown axis 'kvdtype'; did you mean 'kv_dtype'"),
        ("q-int8:\n      dtype: []", ":4: dtype has no values"),
        ("q-int8:\n      dtype: fp61", ":4: "),
        ("q-int8:\n      device: rocm", ":4: device must be cpu or gpu, not 'rocm'"),
    ],
)
def test_a_bad_condition_is_named_by_file_and_line(attndiff, suite, entry, cause):
    run = attndiff("run", "smoke", "--impl", suite(f"extends: cpu\nrounding:\n  - {entry}"))
    assert run.code == 2
    assert "file0.yaml" + cause in run.stderr
