import pytest

LENGTHS = list(range(100, 900, 100))


@pytest.fixture
def run(attndiff, suite):
    """Runs LENGTHS on a kernel named `mine` that loses a key from `lost_from` keys on."""
    cases = suite(f"matrices: [{{kv_len: {LENGTHS}, inputs: telescope}}]")

    def run(lost_from, *flags):
        kernel = suite(f"name: mine\nextends: seeded-lost-key\noptions: {{from: {lost_from}}}")
        return attndiff("run", cases, "--impl", kernel, "--device=cpu", *flags)

    return run


@pytest.mark.parametrize("jobs", [1, 3])
def test_it_stops_at_the_first_failure_and_resume_completes_it(attndiff, run, jobs):
    stopped = run(300, "--fail-fast", "--jobs", jobs)
    assert (stopped.code, stopped.verdicts) == (1, ["pass", "pass", "wrong"])
    assert (stopped.record["exit_code"], stopped.record["stopped_early"]) == (1, True)
    assert "--fail-fast stopped the run" in stopped.stdout.splitlines()[-1]
    assert "Failed" in attndiff("report", stopped.out, "--format=markdown").stdout

    again = run(300, "--fail-fast", "--out", stopped.out, "--resume")
    assert (again.code, len(again.results)) == (1, 3)
    whole = run(300, "--out", stopped.out, "--resume")
    assert (whole.code, whole.verdicts) == (1, ["pass"] * 2 + ["wrong"] * 6)
    assert whole.record["stopped_early"] is False


@pytest.mark.parametrize(("lost_from", "code"), [(1000, 0), (800, 1)])
def test_a_run_that_reaches_its_last_case_is_whole(run, lost_from, code):
    whole = run(lost_from, "--fail-fast")
    assert (whole.code, len(whole.results), whole.record["stopped_early"]) == (code, 8, False)


def test_known_and_waived_failures_do_not_stop_it(attndiff, run, suite):
    baseline = run(300)
    known = run(300, "--fail-fast", "--baseline", baseline.out)
    assert (known.code, len(known.results)) == (0, 8)

    waivers = suite("waivers: [{kv_len: 100..500, reason: known}]")
    waived = run(300, "--fail-fast", "--waivers", waivers)
    assert (waived.code, len(waived.results)) == (1, 6)

    new = run(200, "--fail-fast", "--baseline", baseline.out)
    assert (new.code, len(new.results)) == (1, 2)
    assert "coverage lost" not in new.stdout
    assert attndiff("compare", baseline.out, new.out, "--waivers", waivers).code == 125


def test_fail_on_and_lost_coverage_stop_it(attndiff, misbehaving, around_200):
    def sweep(what, *flags):
        kernel = misbehaving(what, name="mine")
        return attndiff("run", around_200, "--impl", kernel, "--device=cpu", "--fail-fast", *flags)

    assert sweep("decline").code == 0
    for flags in (["--fail-on=unsupported"], ["--baseline", sweep("nothing").out]):
        stopped = sweep("decline", *flags)
        assert (stopped.code, stopped.verdicts[-1]) == (1, "unsupported")
        assert stopped.verdicts.count("unsupported") == 1


def test_a_shard_that_stopped_is_not_merged(attndiff, run):
    shards = [run(100, "--fail-fast", "--shard", f"{index}/2").out for index in (1, 2)]
    merged = attndiff("merge", *shards, "--out", "whole")
    assert (merged.code, "--resume" in merged.stderr, merged.out.exists()) == (2, True, False)
