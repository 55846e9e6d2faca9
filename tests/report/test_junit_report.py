from collections import Counter
from xml.etree import ElementTree

import pytest
from edited_runs import CONTROLS, CONTROLS_SHOWN, MARKUP


def parsed(run):
    """Also checks that every total is that of the elements it stands for."""
    root = ElementTree.parse(run.report_file("junit")).getroot()
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for group in (root, *root):
        for total, tag in tags.items():
            assert int(group.get(total)) == len(group.findall(f".//{tag}"))
    return root


def outcomes(root):
    return Counter(
        (case.get("classname"), child.tag, child.get("message", "").split(":")[0])
        for case in root.iter("testcase")
        for child in case
    )


def test_wrong_fails_and_unsupported_is_skipped(sweep):
    root = parsed(sweep)
    assert root.get("tests") == "24"
    assert outcomes(root) == {
        ("faulty", "failure", "wrong"): 4,
        ("cpu", "skipped", "unsupported"): 4,
    }
    assert sweep.find("faulty", kv_len=128)[0]["repro"] in root.find(".//failure").text


def test_only_new_failures_and_lost_coverage_fail_a_comparison(gated):
    assert outcomes(parsed(gated)) == {
        ("splitkv", "failure", "new failure"): 1,
        ("splitkv", "failure", "coverage lost"): 1,
        ("cpu", "failure", "coverage lost"): 1,
        ("faulty", "skipped", "known failure"): 2,
        ("faulty", "skipped", "waived"): 2,
        ("cpu", "skipped", "unsupported"): 4,
    }


def test_drift_fails_only_if_the_run_asked(sweep):
    sweep.find("splitkv")[0].update(verdict="drift", message="a little")
    assert parsed(sweep).get("failures") == "4"
    sweep.record["fail_on"] = ["drift"]
    assert parsed(sweep).get("failures") == "5"


def test_an_unfinished_run_is_an_error(sweep):
    sweep.kill()
    root = parsed(sweep)
    assert root.get("failures") == "0"
    assert "unfinished" in root.find(".//error").get("message")


@pytest.mark.parametrize(("text", "shown"), [*zip(MARKUP, MARKUP), (CONTROLS, CONTROLS_SHOWN)])
def test_names_and_messages_stay_text(sweep, text, shown):
    sweep.say_everywhere(text)
    case = parsed(sweep).find(".//failure/..")
    assert case.get("classname") == shown
    assert case[0].get("message") == f"wrong: {shown}"
    assert case[0].text == f"wrong: {shown}\nrerun: {shown}"


def test_bytes_that_are_no_character_leave_it_valid(gated):
    # A file's name is the one text that does not pass through JSON on its way to a report.
    folder = gated.folder.parent
    waivers = folder / b"\xff\xed\xa0\x80\xe0\x80\x80.yaml".decode(errors="surrogateescape")
    waivers.write_bytes(b"waivers: [{kv_len: 7, reason: stale}]")
    gated.flags[-1] = waivers
    assert parsed(gated).get("failures") == "5"
    for kind in ("markdown", "html"):
        shown = gated.report(kind).replace("\\u005c", "\\")
        assert r"\xff\xed\xa0\x80\xe0\x80\x80.yaml" in shown
