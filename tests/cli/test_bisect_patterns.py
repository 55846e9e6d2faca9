"""Searches of a Python function that is wrong wherever a trigger says so."""

import json
import re
import shutil
import sys

import pytest

pytestmark = pytest.mark.unsanitized

SUBJECT = """
import random
import numpy as np

dice = random.Random(1)

def attention(q: np.ndarray, k, v, *, causal, window, sinks, scale):
    batch, n = k.shape[0], k.shape[2]
    scores = scale * (q.astype(np.float64) @ k.astype(np.float64).swapaxes(-1, -2))
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights @ v / weights.sum(-1, keepdims=True) + (1 if {trigger} else 0)
"""
SMALL = "heads=1 head_dim=8 dtype=fp32"
FLAGS = ("--device=cpu", "--python", sys.executable)


@pytest.fixture
def subject(tmp_path):
    def write(trigger, name="mine"):
        (tmp_path / f"{name}.py").write_text(SUBJECT.format(trigger=trigger))
        return f"--impl={name}.py:attention"

    return write


@pytest.fixture
def search(attndiff, subject):
    def run(trigger, *flags, span="1..5000"):
        return attndiff(
            "bisect", "--case", SMALL, subject(trigger), "--range", span, *FLAGS, *flags
        )

    return run


def markdown(attndiff, run, *flags):
    return attndiff("report", run.out, "--format=markdown", *flags).stdout


def listed(search):
    return [n for run in search["failing"] for n in range(run["first"], run["last"] + 1)]


def test_a_periodic_pattern_is_named_and_every_run_of_it_listed(attndiff, search):
    run = search("n > 4096 and 1 <= n % 64 <= 15", span="1..6k")
    (found,) = run.searches
    sentence = "fails when kv_len mod 64 is 1 to 15, from 4,097 on"
    assert (run.code, found["last_good"], found["first_bad"]) == (1, 4096, 4097)
    assert listed(found) == [n for n in range(4097, 6145) if 1 <= n % 64 <= 15]
    (region,) = found["regions"]
    assert (region["modulus"], region["residues"]) == (64, [{"first": 1, "last": 15}])
    probed = {probe["value"] for probe in found["probes"]}
    assert region["inferred"] == len(set(listed(found)) - probed) > 0
    for entry in found["failing"]:
        assert entry.get("inferred", False) == (not {entry["first"], entry["last"]} <= probed)
    html = attndiff("report", run.out, "--format=html").stdout
    for shown in (run.stdout, markdown(attndiff, run), html):
        assert sentence in shown
        assert "4,096 is 2^12" in shown
        assert f"{region['inferred']} of the failing values" in shown


def test_a_prime_modulus_that_the_grid_misses_is_found(search):
    (found,) = search("n > 1500 and n % 251 == 100", span="1..3000").searches
    assert listed(found) == [1606, 1857, 2108, 2359, 2610, 2861]
    assert found["regions"][0]["modulus"] == 251


def test_a_baseline_knows_a_pattern_and_not_what_lies_between_its_runs(search):
    flags = ("--max-modulus=16",)
    baseline = search("n > 300 and n % 10 == 3", *flags)
    later = search("n > 2000 and n % 10 == 3", *flags, "--baseline", baseline.out)
    assert (later.code, "0 new failures" in later.stdout) == (0, True)
    wider = search("n > 2000 and n % 10 in (3, 4)", *flags, "--baseline", baseline.out)
    assert (wider.code, "kv_len=2004 " in wider.stdout) == (1, True)


def test_a_flaky_region_has_a_rate_and_is_retraced_and_gated(attndiff, search):
    # A try calls the function twice, so half of the tries fail.
    flaky = ("n > 700 and dice.random() < 0.29", "--max-modulus=16")
    run = search(*flaky)
    (region,) = run.searches[0]["regions"]
    assert (run.code, region["kind"], region["first"], region["last"]) == (1, "flaky", 701, 5000)
    assert 0.3 < region["failures"] / region["tries"] < 0.85
    for shown in (run.stdout, markdown(attndiff, run)):
        assert re.search(r"fails in \d+ of \d+ tries \(\d+%\), from 701 on", shown)

    copy = shutil.copytree(run.out, run.out.with_name("copy"))
    (copy / "bisect.json").unlink()
    (copy / "run.json").write_text(json.dumps(run.record | {"finished": False, "exit_code": None}))
    resumed = search(*flaky, "--out", copy, "--resume")
    assert (resumed.searches, resumed.results) == (run.searches, run.results)

    other_luck = search("n > 700 and dice.random() > 0.71", flaky[1], "--baseline", run.out)
    assert (other_luck.code, "0 new failures" in other_luck.stdout) == (0, True)
    assert markdown(attndiff, other_luck, "--baseline", run.out).startswith("## Passed")


def test_finding_nothing_says_what_could_have_been_missed(attndiff, search):
    run = search("False", "--max-modulus=32")
    assert (run.code, run.searches[0]["regions"]) == (0, [])
    assert set(range(4969, 5001)) <= {probe["value"] for probe in run.searches[0]["probes"]}
    for shown in (run.stdout, markdown(attndiff, run)):
        assert "no failure found" in shown
        assert "a modulus above 32, or one that does not span 4,969..5,000" in shown


def test_several_cases_and_implementations_are_searched_along_another_axis(attndiff, subject):
    subjects = subject("9 <= batch <= 20", "band"), subject("batch * n > 1000", "size")
    cases = (f"--case={SMALL} kv_len={n}" for n in (25, 100))
    run = attndiff("bisect", *cases, *subjects, "--axis=batch", "--range=1..70", *FLAGS)
    found = {(s["impl"][:4], s["case"]["kv_len"]): listed(s) for s in run.searches}
    assert found == {
        ("band", 25): list(range(9, 21)),
        ("band", 100): list(range(9, 21)),
        ("size", 25): list(range(41, 71)),
        ("size", 100): list(range(11, 71)),
    }
    assert re.search(r"kv_len=25 .* fails from 41 on\n", run.stdout)


def test_an_axis_without_effect_is_no_pass(attndiff):
    flags = ("--impl=cpu", "--axis=page_size", "--range=1..64", "--device=cpu")
    run = attndiff("bisect", "--case=layout=dense", *flags)
    assert (run.code, "page_size has no effect on this case" in run.stdout) == (125, True)


@pytest.mark.parametrize("value", ["0", "5000", "many"])
def test_a_bad_max_modulus_is_refused(attndiff, value):
    run = attndiff("bisect", "smoke", "--range=1..9", f"--max-modulus={value}")
    assert (run.code, "--max-modulus" in run.stderr, run.out.exists()) == (2, True, False)


def test_run_names_the_axes_that_separate_its_failures(attndiff, subject):
    axes = ("--set=kv_len=16,64,256,1k", "--set=batch=1,2", "--set=seed=0,1")
    run = attndiff("run", "--case", SMALL, *axes, subject("n > 100 and batch == 2"), *FLAGS)
    assert re.search(r" 4 +0 +batch = 2 and kv_len >= 256\n", run.stdout)
    assert "| 4 | 0 | `batch = 2 and kv_len >= 256` |" in markdown(attndiff, run)
    assert "batch = 2 and kv_len" in attndiff("report", run.out, "--format=html").stdout
