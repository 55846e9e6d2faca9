"""Suites as users write them: included in others, with models, digit groups and long lists."""

import signal
import subprocess
from pathlib import Path

import pytest


def cases_of(listing):
    assert listing.code == 0, listing.stderr
    return [line.split(maxsplit=1)[1] for line in listing.stdout.splitlines()]


def test_an_included_suite_is_found_from_the_file_and_obeys_exclusions_and_set(attndiff, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.yaml").write_text("matrices: [{kv_len: [1, 2], inputs: normal}]")
    (tmp_path / "in/b.yaml").write_text(
        "include: a.yaml\nexclude: [{kv_len: 2}]\nmatrices: [{kv_len: [3, 1], inputs: normal}]"
    )
    assert cases_of(attndiff("list", "in/b.yaml")) == ["kv_len=1", "kv_len=3"]
    assert cases_of(attndiff("list", "in/b.yaml", "--set", "heads=1")) == [
        "kv_len=1 heads=1",
        "kv_len=3 heads=1",
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("include: [file0.yaml]", "'file0.yaml' would include itself"),
        ("include: [smok]", "did you mean 'smoke'"),
        ("include: [absent.yaml]", "there is no suite"),
        ("include: []", "include has no values"),
        ("{include: smoke, order: shortest}", "unknown order"),
        ("{impossible: skip, matrices: [{heads: 4, kv_heads: 3}]}", "must be a multiple"),
    ],
)
def test_a_bad_suite_key_is_refused_with_its_line(attndiff, suite, text, complaint):
    listing = attndiff("list", suite(text))
    assert listing.code == 2
    assert "file0.yaml:1: " in listing.stderr
    assert complaint in listing.stderr


def test_a_case_may_name_a_model_and_its_own_axes_win(attndiff):
    def listing(text):
        return attndiff("run", "--case", text, "--impl", "cpu", "--device", "cpu")

    (result,) = listing("head_dim=32 model=Llama-3-8B kv_len=5").results
    assert [result["case"][axis] for axis in ("heads", "kv_heads", "head_dim")] == [32, 8, 32]
    assert "did you mean 'llama-3-8b'" in listing("model=llama3-8b").stderr
    assert "did you mean 'model'" in listing("modell=llama-3-8b").stderr
    assert "given twice" in listing("model=gpt2 model=phi-2").stderr


@pytest.mark.parametrize(
    ("axis", "reading"),
    [
        ("kv_len: [32,768]", "32,768 is read as two values, 32 and 768; write 32768"),
        ("kv_len: [5, 30..32,768]", "is read as two values, 30..32 and 768; write 30..32768"),
        ("kv_len: [32, 768]", None),
        ("kv_len: [32,64]", None),
        ("kv_len: [1024,768]", None),
        ("head_dim: [64,128]", None),
    ],
)
def test_a_comma_that_may_group_digits_is_reported(attndiff, suite, axis, reading):
    listing = attndiff("list", suite(f"matrices:\n- {axis}"))
    assert listing.code == 0
    if reading:
        assert "file0.yaml:2: kv_len " in listing.stderr
        assert reading in listing.stderr
    else:
        assert "WARNING" not in listing.stderr


def test_set_reports_such_a_comma_too(attndiff):
    assert "32 and 768" in attndiff("list", "smoke", "--set", "kv_len=32,768").stderr
    assert "WARNING" not in attndiff("list", "smoke", "--set", "kv_len=32, 768").stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("form", ["entries", "ranges", "values"])
def test_fifty_thousand_exclusions_are_applied_to_a_million_lengths(attndiff, suite, form):
    """Compared with each in turn, the cases would outlast the fixture's time limit."""
    exclusions = {
        "entries": [f"{{heads: 4, kv_len: {n}}}" for n in range(3, 50_001)],
        "ranges": [f"{{kv_len: {n}..{n + 5}}}" for n in range(3, 50_001)],
        "values": [f"{{kv_len: [{', '.join(map(str, range(50_000, 2, -1)))}]}}"],
    }[form]
    text = f"exclude: [{', '.join(exclusions)}, {{kv_len: 50001..1048575}}]\n"
    listing = attndiff("list", suite(text + "matrices: [{kv_len: 1..1M, inputs: normal}]"))
    assert cases_of(listing) == ["kv_len=1", "kv_len=2", "kv_len=1048576"]


def test_a_long_expansion_stops_at_sigterm(build, suite):
    # Each of these spans every length, so each case meets them all, which would take minutes.
    exclusions = ", ".join(f"{{kv_len: {n}..1M+500000}}" for n in range(1, 5000))
    path = suite(f"exclude: [{exclusions}]\nmatrices: [{{kv_len: 1..1M}}]")
    with subprocess.Popen([build / "attndiff", "list", path], stdout=subprocess.DEVNULL) as lister:

        def is_listening():
            caught = Path(f"/proc/{lister.pid}/status").read_text().split("SigCgt:")[1].split()[0]
            return int(caught, 16) >> (signal.SIGTERM - 1) & 1

        try:
            while lister.poll() is None and not is_listening():
                pass
            lister.terminate()
            assert lister.wait(timeout=60) == 128 + signal.SIGTERM
        finally:
            lister.kill()
