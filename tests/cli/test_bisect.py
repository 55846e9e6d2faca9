import pytest

CPU = ("--device", "cpu")


@pytest.mark.parametrize("threshold", [2, 777, pytest.param(4097, marks=pytest.mark.unsanitized)])
def test_bisect_names_the_last_good_and_first_bad_length(attndiff, suite, threshold):
    fault = suite(f"extends: seeded-lost-key\noptions: {{from: {threshold}}}")
    run = attndiff("bisect", "long-decode", "--impl", fault, "--range", "1..5k", *CPU)
    (search,) = run.searches
    assert run.code == 1
    assert search["failing"] == [{"first": threshold, "last": 5120}]
    assert (search["last_good"], search["first_bad"]) == (threshold - 1, threshold)
    assert f"first bad  kv_len = {threshold:,}" in run.stdout
    assert f"kv_len={threshold} " in search["repro"]


@pytest.mark.unsanitized
def test_an_honest_kernel_has_no_threshold(attndiff):
    flags = ("--impl=cpu", "--range=1..64k", "--max-modulus=1")
    run = attndiff("bisect", "long-decode", *flags, *CPU)
    assert run.code == 0
    assert run.searches[0]["failing"] == []
    assert "no failure found" in run.stdout


def test_bisect_survives_a_crash(attndiff, misbehaving, around_200):
    run = attndiff("bisect", around_200, "--impl", misbehaving("abort"), "--range=190..210", *CPU)
    assert run.searches[0]["failing"] == [{"first": 200, "last": 200}]


def test_a_search_that_tests_nothing_is_no_pass(attndiff, misbehaving, around_200):
    run = attndiff("bisect", around_200, "--impl", misbehaving("decline-all"), "--range=1..9", *CPU)
    assert run.code == 125
    assert "nothing could be tested" in run.stdout


def test_impossible_values_of_another_axis_are_reported_as_untested(attndiff):
    run = attndiff(
        "bisect", "--case=kv_heads=2", "--impl=cpu", "--axis=heads", "--range=1..6", *CPU
    )
    assert run.code == 0
    assert [p["value"] for p in run.searches[0]["probes"] if p["verdict"] == "pass"] == [2, 4, 6]
    assert "must be a multiple of kv_heads" in run.stdout


def test_the_last_line_says_how_many_probes_were_not_tested(attndiff, misbehaving, around_200):
    run = attndiff("bisect", around_200, "--impl", misbehaving("decline"), "--range=199..201", *CPU)
    assert run.code == 0
    assert "with 1 probe not tested" in run.stdout.splitlines()[-1]


def test_bisect_can_find_where_an_option_starts_to_show(attndiff):
    search = ("bisect", "--case", "window=20", "--impl=cpu", "--range=1..40", *CPU)
    assert attndiff(*search).code == 0
    run = attndiff(*search, "--fail-on", "inconclusive")
    assert run.searches[0]["failing"] == [{"first": 1, "last": 20}]
