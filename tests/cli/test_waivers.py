import json

import pytest

CPU = ("--device", "cpu")


@pytest.fixture
def gate(attndiff, misbehaving, around_200, suite):
    """Runs a kernel that does `what` at 200 keys, under one waiver."""

    def gate(waiver, *flags, what="gain"):
        waivers = suite(f"version: 1\nwaivers:\n  - {{reason: known, {waiver}}}")
        kernel = misbehaving(what, name="mine")
        return attndiff("run", around_200, "--impl", kernel, "--waivers", waivers, *CPU, *flags)

    return gate


@pytest.mark.parametrize(
    ("waiver", "code"),
    [
        ("kv_len: 200", 0),
        ("kv_len: [1, 150..4k], dtype: [float32, bf16]", 0),
        ("kv_len: 200..", 0),
        ("kv_len: 201..", 1),
        ("kv_len: 200, dtype: fp16", 1),
        ("kv_heads: 4, window: null", 0),
        ("implementation: [other, 'mi*']", 0),
        ("implementation: min", 1),
        ("architecture: CPU", 0),
        ("architecture: gfx942", 1),
        ("version: 1", 0),
        ("version: '2.*'", 1),
        ("runtime_version: '6.*'", 1),
        ("kv_len: 200, waives: wrong", 0),
        ("kv_len: 200, waives: [crash, hang]", 1),
    ],
)
def test_a_waiver_excuses_only_what_matches_all_of_it(gate, waiver, code):
    run = gate(waiver)
    assert run.code == code
    assert ("STALE waiver" in run.stdout) == bool(code)


def test_a_waiver_matches_the_gpu_and_release_of_a_stored_run(attndiff, gate, suite):
    old, new = gate("kv_len: 1", what="nothing"), gate("kv_len: 1")
    record = new.record
    record["implementations"][0] |= {
        "gpu": "MI300X",
        "version": "torch 2.3.1+rocm6.0",
        "gpu_facts": {"architecture": "gfx942:sramecc+:xnack-", "runtime_version": "6.4.43484"},
    }
    (new.out / "run.json").write_text(json.dumps(record))
    for waiver, code in [
        ("architecture: gfx942, version: 2.3.1, runtime_version: '6.4.*'", 0),
        ("architecture: gfx94", 1),
        ("architecture: cpu", 1),
        ("version: 2.3", 1),
    ]:
        waivers = suite(f"waivers: [{{reason: known, {waiver}}}]")
        assert attndiff("compare", old.out, new.out, "--waivers", waivers).code == code


def test_an_expired_waiver_excuses_nothing_and_says_so(gate):
    assert gate("kv_len: 200, expires: 9999-01-01").code == 0
    run = gate("kv_len: 200, expires: 2020-02-29")
    assert run.code == 1
    assert ".yaml:3 expired on 2020-02-29" in run.stdout


def test_lost_coverage_is_excused_only_by_name(gate):
    baseline = ("--baseline", gate("kv_len: 200").out)
    assert gate("kv_len: 200", *baseline, what="decline").code == 1
    assert gate("kv_len: 200, waives: coverage-lost", *baseline, what="decline").code == 0


def test_a_waiver_for_a_known_failure_is_not_stale(gate):
    run = gate("kv_len: 200", "--baseline", gate("kv_len: 200").out)
    assert (run.code, "STALE" in run.stdout) == (0, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("waivers:\n- kv_len: 5", ":2: a waiver needs a `reason`"),
        ("waivers:\n- kv_len: 5\n  reason: ' '", ":2: a waiver needs a `reason`"),
        ("waivers:\n- reason: r", ":2: this would waive everything"),
        ("waivers:\n- reason: r\n  kvlen: 5", ":3: unknown key 'kvlen'; did you mean 'kv_len'?"),
        ("waivers:\n- reason: r\n  kv_len: 9..1", ":3: the range"),
        ("waivers:\n- reason: r\n  kv_len: 9\n  implementation: []", ":4: implementation has no"),
        ("waivers:\n- reason: r\n  kv_len: 9\n  expires: 01/02/2030", ":4: expires must be a date"),
        ("waivers:\n- reason: r\n  kv_len: 9\n  expires: 2030-02-30", ":4: expires must be a date"),
        ("waivers:\n- reason: r\n  kv_len: 9\n  waives: pass", ":4: unknown finding 'pass'"),
        ("version: 2\nwaivers: []", ":1: version '2' is not known"),
    ],
)
def test_a_bad_waiver_is_named_by_file_and_line(attndiff, suite, text, cause):
    run = attndiff("run", "smoke", "--waivers", suite(text))
    assert (run.code, run.out.exists()) == (2, False)
    assert "file0.yaml" + cause in run.stderr


@pytest.mark.parametrize("text", ["waivers: []", "version: 1\nwaivers:\n"])
def test_a_file_with_no_waivers_left_is_fine(attndiff, suite, text):
    assert (
        attndiff("run", "--case=kv_len=1", "--impl=cpu", "--waivers", suite(text), *CPU).code == 0
    )
