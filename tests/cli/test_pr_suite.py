"""What the gate must hold, whatever is added to it."""

import hashlib
import itertools
import math
import re
import statistics

import pytest

CPU = ("--device", "cpu")
OPERATORS = {
    "cached-attention",
    "indexer",
    "top-k",
    "sparse-attention",
    "sparse-chain",
    "merge-states",
    "cache-write",
    "attention-backward",
}
SHAPE = {"operator", "batch", "q_len", "kv_len", "heads", "kv_heads", "head_dim", "dtype"}
PLAIN = SHAPE | {"causal", "layout", "page_size"}
OPTIONS = ["window", "chunk", "mask", "softcap", "alibi", "sinks", "scale", "lse", "kv_dtype"]
BASES = [
    ("dense", "prefill"),
    ("dense", "chunk"),
    ("dense", "decode"),
    ("right-padded", "prefill"),
    ("right-padded", "decode"),
    ("left-padded", "prefill"),
    ("left-padded", "decode"),
    ("packed", "prefill"),
    ("paged", "decode"),
    ("paged", "chunk"),
]


@pytest.fixture
def listed(attndiff):
    """The cases by their ids, in order, each with the axes that it sets."""

    def listed(*arguments):
        listing = attndiff("list", *arguments)
        assert listing.code == 0, listing.stderr
        lines = [line.split() for line in listing.stdout.splitlines()]
        return {key: dict(axis.split("=") for axis in axes) for key, *axes in lines}

    return listed


def base_of(case):
    queries = {"1": "decode", "same": "prefill"}.get(case.get("q_len", "1"), "chunk")
    return case.get("layout", "dense"), queries


def is_alone(option, case):
    return "operator" not in case and set(case) - PLAIN == {option}


@pytest.mark.parametrize("part", [(), ("--quick",)])
def test_every_axis_and_every_named_value_is_there(attndiff, listed, part):
    held = {pair for case in listed("pr", *part).values() for pair in case.items()}
    axes = re.findall(r"^  (\w+) .*\n +(.*); default (.*)", attndiff("list", "axes").stdout, re.M)
    assert len(axes) > 50
    for axis, values, default in axes:
        if axis == "activations":
            continue
        assert any(name == axis for name, _ in held), axis
        words = {word for word in re.split(", | or ", values) if " " not in word}
        # A float format is a cache's only as the dtype, which is spelled `same`.
        moot = {"fp32", "fp16", "bf16"} if axis == "kv_dtype" else set()
        for word in words - moot - {default, "normal"}:
            assert (axis, word) in held, f"{axis}={word}"
    assert {value for name, value in held if name == "operator"} == OPERATORS


def test_each_option_is_alone_on_each_base_causal_or_not_in_both_halves(listed):
    cases = listed("pr").values()
    for option in OPTIONS:
        found = {
            (base_of(case), case.get("causal", "true"), case.get("dtype", "fp16"))
            for case in cases
            if is_alone(option, case) and case.get("head_dim", "64") in ("64", "128")
        }
        assert found >= set(itertools.product(BASES, ("true", "false"), ("fp16", "bf16"))), option
        assert any(option in case and case.get("head_dim") == "576" for case in cases), option


def test_the_quick_part_has_each_option_alone_on_each_base(listed):
    cases = listed("pr", "--quick").values()
    for option in OPTIONS:
        assert {base_of(case) for case in cases if is_alone(option, case)} >= set(BASES), option


@pytest.mark.parametrize("part", [(), ("--quick",)])
def test_a_kernel_with_no_option_and_no_layout_is_tested_on_over_a_tenth(listed, part):
    cases = listed("pr", *part).values()
    plain = [case for case in cases if set(case) <= SHAPE - {"operator"} | {"causal", "inputs"}]
    assert len(plain) > 0.1 * len(cases)


def test_it_passes_the_limits_of_grids_page_ids_and_offsets(listed):
    cases = listed("pr").values()

    def most(axis, layout):
        return max(int(case.get(axis, 0)) for case in cases if base_of(case)[0] == layout)

    for layout in ("right-padded", "left-padded", "packed", "paged"):
        assert most("batch", layout) > 1024
        assert most("kv_len", layout) > 2**16
    assert min(most("batch", "dense"), most("heads", "dense")) > 2**16
    assert most("first_page", "paged") * 2 * 16 * 64 > 2**32
    strided = [case for case in cases if "row_gap" in case]
    assert max(int(case["row_gap"]) * int(case.get("kv_len", 128)) for case in strided) > 2**32
    assert any(
        "mask" in case and case.get("q_len") == "same" and int(case.get("kv_len", 0)) > 2**16
        for case in cases
    )


def test_short_cases_run_first(listed):
    def work(case):
        keys = int(case.get("kv_len", 128))
        queries = keys if case.get("q_len") == "same" else int(case.get("q_len", 1))
        return int(case.get("batch", 1)) * queries * min(keys, int(case.get("window", keys)))

    works = [work(case) for case in listed("pr").values()]
    size = math.ceil(len(works) / 4)
    quarters = [works[first : first + size] for first in range(0, len(works), size)]
    assert statistics.mean(quarters[0]) < statistics.mean(quarters[2])
    assert max(quarters[0] + quarters[1] + quarters[2]) < max(quarters[3]) / 1000


def test_it_keeps_the_cases_that_stored_baselines_hold(listed):
    def digest(cases):
        return hashlib.sha256(" ".join(sorted(cases)).encode()).hexdigest()[:16]

    assert digest(listed("basics")) == "bb101f9f6be71d66"
    # Where cases were only added, this takes the new digest.
    assert digest(listed("pr")) == "029df79c8f0a6403"


@pytest.mark.parametrize("part", [(), ("--quick",)])
def test_nightly_holds_pr_which_holds_basics(listed, part):
    assert set(listed("basics", *part)) < set(listed("pr", *part)) < set(listed("nightly", *part))


def test_an_axis_can_be_set_though_some_operators_lack_it(listed):
    cases = listed("pr", "--set", "head_dim=128", "--set", "layout=paged").values()
    assert {(case["head_dim"], case["layout"]) for case in cases} == {("128", "paged")}


def test_features_ties_no_option_to_a_mode(listed):
    in_modes = [case for case in listed("features").values() if "mode" in case]
    assert in_modes
    assert all(set(case) <= PLAIN | {"mode", "lengths", "inputs"} for case in in_modes)


@pytest.mark.long
@pytest.mark.unsanitized
def test_the_quick_part_passes_with_every_row_judged(attndiff):
    run = attndiff("run", "pr", "--quick", "--impl=cpu", *CPU)
    assert run.code == 0, run.stdout
    tested = [result for result in run.results if result["verdict"] != "unsupported"]
    assert len(tested) > 0.8 * len(run.results)
    assert sum(result["verdict"] != "pass" for result in tested) < 0.01 * len(tested)
    assert all(result["rows_checked"] == result["rows_total"] for result in tested)
