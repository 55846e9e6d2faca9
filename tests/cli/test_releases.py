import re

import pytest

CPU = ("--device", "cpu")
CASE = "--case=heads=1 head_dim=16 inputs=telescope"
LOST_FROM = {"v1": 700, "v2": 700, "v3": 300, "v4": 9000}
EXPECTED = ["v1 699 700", "v2 699 700", "v3 299 300 moved", "v4 1,024 none moved"]


def rows(run):
    """The lines of the threshold tables, with single spaces."""
    return [" ".join(row.split()) for row in re.findall(r"^    v\d .*", run.stdout, re.MULTILINE)]


@pytest.fixture
def kernel(suite):
    def kernel(name, lost_from, more=""):
        options = f"{{from: {lost_from}, wraps: '${{lib}}/cpu/libeigen.so'}}"
        return suite(f"name: {name}\nextends: seeded-lost-key\noptions: {options}\n{more}")

    return kernel


@pytest.fixture
def search(attndiff, kernel):
    def search(out, lost_from, span="1..1k"):
        mine = kernel("mine", lost_from)
        return attndiff("bisect", CASE, "--impl", mine, "--range", span, "--out", out, *CPU)

    return search


@pytest.mark.unsanitized
def test_folders_in_order_give_each_threshold_and_where_it_first_moved(attndiff, search):
    for release, lost_from in LOST_FROM.items():
        search(release, lost_from)
    run = attndiff("compare", *LOST_FROM)
    assert (run.code, rows(run)) == (1, EXPECTED)
    assert "it first moved in v3" in run.stdout

    same = attndiff("compare", "v1", "v2")
    assert (same.code, "it was not seen to move" in same.stdout) == (0, True)
    # The later threshold's probes are new values, but they lie where the fault was known.
    assert attndiff("compare", "v3", "v1", "v4").code == 0


@pytest.mark.unsanitized
def test_one_bisection_can_hold_the_releases(attndiff, kernel):
    flags = [f"--impl={kernel(*release)}" for release in LOST_FROM.items()]
    run = attndiff("bisect", CASE, *flags, "--range=1..1k", *CPU)
    again = attndiff("compare", run.out)
    for shown in (run, again):
        assert (shown.code, rows(shown)) == (1, EXPECTED)
        assert "it first moved in v3" in shown.stdout


def test_a_sweep_gives_thresholds_at_its_own_lengths(attndiff, kernel):
    flags = [
        f"--impl={kernel(name, lost_from, f'environment: {{RELEASE: {name}}}')}"
        for name, lost_from in LOST_FROM.items()
    ]
    run = attndiff("run", CASE, "--set=kv_len=128..1k*2", *flags, *CPU)
    assert rows(run) == ["v1 512 1,024", "v2 512 1,024", "v3 256 512 moved", "v4 1,024 none moved"]
    assert rows(attndiff("compare", run.out)) == rows(run)


@pytest.mark.unsanitized
def test_a_shorter_search_is_lost_coverage_and_no_fix(attndiff, search):
    search("v1", 700)
    search("v2", 700, "1..512")
    run = attndiff("compare", "v1", "v2")
    assert (run.code, rows(run)) == (1, ["v1 699 700", "v2 512 none"])
    assert "coverage lost" in run.stdout
    assert "fixed" not in run.stdout


def test_the_release_in_which_the_bits_changed_is_named(attndiff, misbehaving, around_200):
    for release, what in {"v1": "nothing", "v2": "nothing", "v3": "nudge"}.items():
        mine = misbehaving(what, name="mine", environment={"HSA_XNACK": int(release == "v3")})
        attndiff("run", around_200, "--impl", mine, "--out", release, *CPU)
    run = attndiff("compare", "v1", "v2", "v3")
    in_v2, in_v3 = run.stdout.splitlines()[-1].split(";")
    assert (run.code, "bits" in in_v2, "1 bits changed" in in_v3) == (0, False, True)
    assert "mine: HSA_XNACK went from '0' to '1'" in run.stdout
    assert attndiff("compare", "v1").code == 2


def test_shipped_kernels_are_not_taken_for_releases(attndiff):
    run = attndiff("bisect", "--case=heads=1", "--impl=cpu", "--impl=fused", "--range=1..4", *CPU)
    assert (run.code, len(run.searches), "release" in run.stdout.split()) == (0, 2, False)
