"""The axis `sequences`, from a suite or a flag to a stored result."""

import pytest

CPU = ("--device", "cpu")
STEP = "layout=paged heads=2 sequences=1/300+4/90x3+0/0"


def test_a_suite_and_a_flag_name_one_case_however_its_repeats_are_spelled(attndiff, suite):
    cases = suite("matrices: [{layout: paged, heads: 2, sequences: 1/300+4/90+4/90x2+0/0}]")
    normal = ("--set", "inputs=normal", "--impl=cpu", *CPU)
    (listed,) = attndiff("run", cases, *normal).results
    (typed,) = attndiff("run", "--case", STEP, *normal).results
    assert (listed["verdict"], listed["id"]) == ("pass", typed["id"])
    assert listed["case"]["sequences"] == "1/300+4/90x3+0/0"
    assert [listed["case"][axis] for axis in ("batch", "q_len", "kv_len")] == [5, 4, 300]


def test_a_stored_result_serves_as_a_baseline_in_another_process(attndiff):
    first = attndiff("run", "--case", STEP, "--impl=cpu", *CPU)
    same = attndiff("run", "--case", STEP, "--impl=cpu", "--baseline", first.out, *CPU)
    other = attndiff("run", "--case", f"{STEP}x2", "--impl=cpu", "--baseline", first.out, *CPU)
    assert (same.code, other.code) == (0, 1)


def test_packed_and_padded_queries_of_one_problem_are_each_judged_by_their_own_truth(attndiff):
    case = "layout=paged heads=1 sequences=1/90+70/70"
    forms = ("--set", "packed_q=false,true", "--set", "inputs=normal,telescope")
    run = attndiff("run", "--case", case, *forms, "--impl=cpu", *CPU)
    assert [result["verdict"] for result in run.results] == ["pass"] * 4


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ("sequences: 300", "QUERIES/KEYS"),
        ("sequences: 1/300+", "QUERIES/KEYS"),
        ("sequences: 1/-3", "QUERIES/KEYS"),
        ("sequences: 1/3x", "QUERIES/KEYS"),
        ("sequences: 1/2/3", "QUERIES/KEYS"),
        ("sequences: 0/0x4", "a query and a key"),
        ("sequences: 1/3x999999999", "past the limit"),
        ("sequences: 1/300, kv_len: 50", "sequences makes it 300"),
    ],
)
def test_a_bad_list_is_refused_with_its_line_and_cause(attndiff, suite, axes, cause):
    cases = suite(f"matrices:\n  - {{layout: paged, {axes}}}")
    refused = attndiff("list", cases)
    assert refused.code == 2
    assert f"{cases.name}:2" in refused.stderr
    assert cause in refused.stderr


def test_a_length_that_the_list_fixes_cannot_be_bisected(attndiff):
    refused = attndiff("bisect", "--case", STEP, "--impl=cpu", "--range=299..301", *CPU)
    assert "nothing could be tested" in refused.stdout
    assert "sequences fixes kv_len" in refused.stdout
    assert refused.code == 125
