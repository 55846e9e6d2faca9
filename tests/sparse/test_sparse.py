"""The sparse operators, through the program: right plug-ins pass, and wrong ones are caught."""

import json
import re

import pytest

CPU = ("--device", "cpu")
STAGES = {"indexer": "indexer", "top-k": "top_k", "sparse-attention": "sparse_attention"}
OPERATORS = [*STAGES, "sparse-chain"]

# V4 in small, with 300 rows.
SMALL = {
    "record": "v4",
    "compress_ratio": 4,
    "kv_len": 1200,
    "top_k": 128,
    "index_heads": 8,
    "index_dim": 32,
    "heads": 2,
    "dtype": "fp32",
    "window": 16,
    "sinks": True,
}
FNUZ = {"index_fp8": "fnuz", "cache_fp8": "fnuz", "window_fp8": "fnuz"}


@pytest.fixture
def plain(build, suite):
    """A config for the plug-in of plain loops."""

    def config(more=None, **options):
        path = build / "tests/sparse/libplain_sparse.so"
        keys = {"name": "plain", "path": str(path), "options": options}
        return suite(json.dumps({**keys, **(more or {})}))

    return config


@pytest.fixture
def sweep(attndiff, suite):
    def run(impl, *matrices, command="run", flags=()):
        cases = suite(json.dumps({"matrices": [{**SMALL, **axes} for axes in matrices]}))
        return attndiff(command, cases, "--impl", impl, *CPU, *flags)

    return run


def failed_checks(result):
    return {name for name, verdict in result["checks"].items() if verdict != "pass"}


def test_the_oracles_agree_with_plain_fp64_loops_to_the_last_rounding(sweep, plain):
    every = {"operator": OPERATORS, "lse": True}
    run = sweep(
        plain(),
        {**every, "record": ["v3.2", "v4"], "layout": ["dense", "paged"]},
        {**every, **FNUZ, "compress_ratio": 1, "kv_len": 300, "sinks": False},
        {**every, "q_len": "same", "kv_len": 41, "top_k": 7},
        {**every, "batch": 5, "q_len": 2, "lengths": "with-empty", "layout": "paged"},
        {"operator": "sparse-attention", "holes": True, "inputs": ["peaked", "telescope"]},
        {"operator": "sparse-attention", "compress_ratio": ["none", 128], "top_k": "all"},
    )
    assert set(run.verdicts) == {"pass"}, run.stdout
    assert {result["case"]["operator"] for result in run.results} == set(OPERATORS)
    assert max(result["worst_row_rel_l2"] for result in run.results) <= 2**-24


@pytest.mark.parametrize("impl", ["sparse", "sparse-wave32"])
def test_the_kernel_passes_at_the_edges(sweep, impl):
    every = {"operator": OPERATORS, "lse": True}
    run = sweep(
        impl,
        {**every, **FNUZ, "kv_len": [1, 4, 511, 516], "dtype": "fp16", "layout": "paged"},
        {**every, "record": "v3.2", "heads": 9, "index_heads": 33, "splits": [1, 50]},
        {**every, "q_len": 9, "kv_len": 5, "sinks": False, "page_size": 1, "layout": "paged"},
        {"operator": "sparse-attention", "heads": 8, "tp": 8, "holes": True, "dtype": "bf16"},
    )
    # A telescope's one key may be of the other class, and then the sink takes all of the weight.
    others = [result for result in run.results if result["verdict"] != "pass"]
    assert all(r["case"]["kv_len"] == 1 and failed_checks(r) == {"sensitivity"} for r in others)
    assert run.code == 0, run.stdout


def test_the_quick_part_of_the_suite_reaches_past_the_incident_in_every_stage(attndiff):
    run = attndiff("run", "sparse-long-context", "--quick", *CPU)
    # A telescope's weights are the same at any scale.
    for result in run.results:
        if result["verdict"] != "pass":
            assert (result["case"]["inputs"], failed_checks(result)) == ("telescope", {"options"})
    for operator in OPERATORS:
        cases = [r["case"] for r in run.results if r["case"]["operator"] == operator]
        assert any(c["compress_ratio"] == 4 and c["kv_len"] >= 5294 for c in cases), operator
        assert any(c["q_len"] != 1 for c in cases), operator
    for axis in FNUZ:
        assert {r["case"][axis] for r in run.results} == {"ocp", "fnuz"}, axis


@pytest.mark.parametrize(
    ("does", "operator", "check", "words"),
    [
        ("scores-first-rows", "indexer", "indexer", "rows 256..299 (tokens 1,024..1,199)"),
        ("omits-relu", "indexer", "indexer", "the indexer is wrong"),
        ("ignores-index_fnuz", "indexer", "indexer", "the indexer is wrong"),
        ("selects-from-first-rows", "top-k", "top_k", "it left out row 2"),
        ("repeats-a-row", "top-k", "top_k", "repeats row"),
        ("chooses-too-few", "top-k", "top_k", "it chose 127 rows and not 128"),
        ("loses-a-key", "sparse-attention", "budget", "over budget"),
        ("reads-one-scale", "sparse-attention", "budget", "over budget"),
        ("ignores-sinks", "sparse-attention", "budget", "over budget"),
        ("ignores-cache_fnuz", "sparse-attention", "budget", ""),
        ("ignores-window_fnuz", "sparse-attention", "budget", ""),
    ],
)
def test_a_fault_fails_its_own_stage_and_the_chain_only(sweep, plain, does, operator, check, words):
    run = sweep(plain(does=does), {"operator": OPERATORS, **FNUZ})
    wrong = [result for result in run.results if result["verdict"] != "pass"]
    assert run.code == 1
    assert {result["case"]["operator"] for result in wrong} == {operator, "sparse-chain"}
    for result in wrong:
        # A chain's own logits may hide a fault of top-k that its other contents show.
        in_chain = result["case"]["operator"] == "sparse-chain"
        assert check in failed_checks(result) or (in_chain and failed_checks(result) == {"state"})
        assert words in result["message"]


def test_padding_read_as_a_key_is_caught(sweep, plain):
    axes = {"operator": "sparse-attention", "holes": [False, True]}
    run = sweep(plain(does="reads-padding"), axes)
    assert {(r["case"]["holes"], r["verdict"]) for r in run.results} == {
        (False, "pass"),
        (True, "wrong"),
    }


def test_nan_in_an_unread_slot_fails_unless_the_config_says_that_it_may(sweep, plain):
    axes = {"operator": "sparse-attention", "inputs": "normal"}
    (result,) = sweep(plain(does="weighs-slot-0-by-zero"), axes).results
    assert failed_checks(result) == {"nan_padding"}
    excused = plain({"promises": {"nan_padding": False}}, does="weighs-slot-0-by-zero")
    (recorded,) = sweep(excused, axes).results
    assert (recorded["verdict"], recorded["same_bits"]["nan_padding"]) == ("pass", False)


def test_declining_a_later_stage_hides_no_wrong_indexer_and_passes_no_right_one(sweep, plain):
    chain = {"operator": "sparse-chain", "inputs": "normal", "dtype": "bf16"}
    (wrong,) = sweep(plain(does="scores-first-rows"), chain).results
    assert (wrong["verdict"], wrong["checks"]["indexer"]) == ("wrong", "wrong")
    (right,) = sweep(plain(), chain).results
    assert (right["verdict"], right["checks"]) == ("unsupported", {})
    assert right["message"] == "sparse_attention: it takes only fp32"


def test_a_top_k_that_looks_past_the_visible_rows_is_caught(sweep, plain):
    run = sweep(plain(does="ignores-row-lens"), {"operator": "top-k", "q_len": 9})
    assert run.verdicts == ["wrong", "wrong"]
    assert "neither a visible row nor -1" in run.results[0]["message"]


def test_a_near_tie_may_go_either_way_and_a_clear_lead_may_not(sweep, plain):
    # Logits near -1000 lie about a millionth of their size apart.
    axes = {"operator": "top-k", "inputs": "offset", "kv_len": "32k", "q_len": 4}
    near = sweep(plain(does=f"trades-within-{0.9 * 2**-16}"), axes)
    assert near.verdicts == ["pass"]
    assert 0.5 < near.results[0]["budget_ratio"] < 1

    coarse = f"trades-within-{2**-14}"
    clear = sweep(plain(does=coarse), axes)
    assert clear.verdicts == ["wrong"]
    assert "it left out row" in clear.results[0]["message"]

    declared = plain({"rounding": ["scores-16bit"]}, does=coarse)
    assert sweep(declared, axes).verdicts == ["pass"]


@pytest.mark.parametrize(
    ("does", "operator"),
    [
        ("spoils-one-logit", "indexer"),
        ("loses-a-key-once", "sparse-attention"),
        ("spoils-one-lse", "sparse-attention"),
    ],
)
def test_one_wrong_query_of_a_prefill_is_found_outside_the_sample(sweep, plain, does, operator):
    axes = {"operator": operator, "q_len": "same", "kv_len": 400, "top_k": 8, "lse": True}
    run = sweep(plain(does=does), {**axes, "inputs": "telescope"}, flags=("--rows", 2))
    assert run.verdicts == ["wrong"]
    assert "query 333" in run.results[0]["message"]


@pytest.mark.parametrize(
    ("does", "check", "words"),
    [
        ("overruns", "guards", "past the end of"),
        ("modifies-input", "inputs", "it modified its input"),
        ("writes-nothing", "budget", "never written"),
    ],
)
def test_every_stage_has_guards_poison_and_checked_inputs(sweep, plain, does, check, words):
    run = sweep(plain(does=does), {"operator": OPERATORS, "inputs": "normal"})
    assert run.verdicts == ["wrong"] * 4
    for result in run.results:
        assert check in failed_checks(result)
        assert words in result["message"]


@pytest.mark.parametrize("operator", STAGES)
def test_state_kept_from_the_last_call_shows_in_the_rerun(sweep, plain, operator):
    run = sweep(plain(does="keeps-state"), {"operator": operator, "inputs": "normal"})
    assert "reruns" in failed_checks(run.results[0])


@pytest.mark.parametrize(
    ("operator", "fault"),
    [("indexer", "omits-relu"), ("top-k", "repeats-a-row"), ("sparse-attention", "loses-a-key")],
)
def test_a_plug_in_may_supply_one_stage(sweep, plain, operator, fault):
    for does, verdict in [("nothing", "pass"), (fault, "wrong")]:
        run = sweep(plain(only=STAGES[operator], does=does), {"operator": OPERATORS})
        assert {(r["case"]["operator"], r["verdict"]) for r in run.results} == {
            (other, verdict if other in (operator, "sparse-chain") else "unsupported")
            for other in OPERATORS
        }
        path = next(r["path"] for r in run.results if r["case"]["operator"] == "sparse-chain")
        assert re.findall(r"(\w+): tested", path) == [STAGES[operator]]


def test_a_dense_kernel_cannot_pass_the_chain(sweep):
    run = sweep("fused", {"operator": OPERATORS})
    assert (run.code, set(run.verdicts)) == (125, {"unsupported"})


@pytest.mark.parametrize(
    ("does", "operator"), [("scores-first-rows", "indexer"), ("selects-from-first-rows", "top-k")]
)
def test_bisect_gives_the_threshold_in_tokens_and_in_rows(sweep, plain, does, operator):
    flags = ("--range", "1..2k")
    run = sweep(plain(does=does), {"operator": operator}, command="bisect", flags=flags)
    # Row 256 is the first that goes wrong, and it exists once there are 257 x 4 tokens.
    (search,) = run.searches
    assert search["failing"] == [{"first": 1028, "last": 2048}]
    assert search["compressed_rows"] == {"last_good": 256, "first_bad": 257}
    assert "kv_len = 1,028 (257 compressed rows)" in run.stdout


def test_stored_sparse_results_serve_as_a_baseline(sweep, plain):
    wrong = plain(does="omits-relu")
    axes = {"operator": OPERATORS, "heads": 16, "tp": 8}
    first = sweep(wrong, axes)
    assert first.code == 1
    assert sweep(wrong, axes, flags=("--baseline", first.out)).code == 0


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ({"operator": "indexer", "layout": "left-padded"}, "dense, packed and paged"),
        ({"operator": "sparse-chain", "top_k": "all"}, "only the operator sparse-attention"),
        ({"operator": "indexer", "inputs": "needle"}, "takes the inputs normal, telescope"),
        ({"operator": "top-k", "softcap": 30}, "softcap does not apply"),
        ({"operator": "attention"}, "record does not apply"),
    ],
)
def test_an_impossible_case_is_refused_with_its_cause(sweep, axes, words):
    run = sweep("sparse", axes)
    assert run.code == 2
    assert words in run.stderr
