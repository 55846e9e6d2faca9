import csv
import io
from collections import Counter

import pytest
from edited_runs import CONTROLS, CONTROLS_SHOWN, MARKUP


def parsed(run):
    text = run.report("csv")
    header, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    assert text.count("\r\n") == 1 + len(rows)
    assert len(set(header)) == len(header)
    assert {len(row) for row in rows} == {len(header)}
    return [dict(zip(header, row)) for row in rows]


def test_it_holds_each_result_with_every_axis(sweep):
    rows = parsed(sweep)
    assert len(rows) == 24
    for row, result in zip(rows, sweep.results):
        for name in ("id", "impl", "verdict", "message", "repro", "output_hash"):
            assert row[name] == (result[name] or "")
        for axis, value in result["case"].items():
            assert row[axis] == str(value).lower()
        if result["output_hash"]:
            assert float(row["rel_l2"]) == pytest.approx(result["rel_l2"], rel=1e-8)
        else:
            assert row["rel_l2"] == ""


def test_an_error_that_is_not_finite_differs_from_no_output(sweep):
    sweep.results[0]["rel_l2"] = None
    assert parsed(sweep)[0]["rel_l2"] == "inf"


def test_a_comparison_marks_changes_and_lists_what_vanished(gated):
    rows = parsed(gated)
    assert Counter((row["change"], row["fails"]) for row in rows if row["change"]) == {
        ("new failure", "true"): 1,
        ("coverage lost", "true"): 2,
        ("known failure", "false"): 2,
        ("waived", "false"): 2,
    }
    assert (rows[-1]["verdict"], rows[-1]["kv_len"], rows[-1]["output_hash"]) == ("", "16", "")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        *((text, text) for text in MARKUP if text[0] not in "=@"),
        *((text, "'" + text) for text in ("=1+1", "+1", "-1", "@SUM(A1)", "  =1", '=1,"2"')),
        ("\t=1", r"\x09=1"),
        ("two\nlines", "two\nlines"),
        (CONTROLS, CONTROLS_SHOWN),
    ],
)
def test_names_and_messages_stay_text(sweep, text, shown):
    sweep.say_everywhere(text)
    row = next(row for row in parsed(sweep) if row["verdict"] == "wrong")
    assert [row[name] for name in ("impl", "message", "path", "repro")] == [shown] * 4
