"""A report says no more than its results show."""

import re
import resource
import shlex

import pytest


def mend(results):
    for result in results:
        result.update(verdict="pass", message="", checks={})


def test_a_failure_is_from_a_length_only_if_no_longer_one_passes(sweep):
    assert "wrong from kv_len = 128" in sweep.report("markdown")
    for result in sweep.find("faulty", kv_len=16):
        failure = sweep.find("faulty", kv_len=128)[0]
        result.update({key: failure[key] for key in ("verdict", "message", "checks")})
    text = sweep.report("markdown")
    assert "wrong at kv_len = 16, 128 and 256" in text
    assert "It passes again at kv_len = 64." in text
    assert "wrong from" not in text


def test_known_failures_play_no_part_in_what_separates_new_ones(sweep, copy_of):
    old = copy_of("sweep", "old")
    mend(old.find("faulty", kv_len=128))
    old.save()
    sweep.flags = ["--baseline", old.folder]
    table = sweep.report("markdown").partition("What separates the new failures")[2]
    assert re.search(r"\| faulty \| 2 \| 0 \| kv_len = 128 \|", table)
    assert "256" not in table.partition("\n\n")[2].partition("\n\n")[0]


@pytest.mark.parametrize("code", [1, 125])
@pytest.mark.parametrize("with_baseline", [False, True])
def test_results_that_do_not_explain_the_exit_code_do_not_pass(sweep, code, with_baseline):
    mend(sweep.find("faulty"))
    sweep.flags = ["--baseline", sweep.folder] if with_baseline else []
    sweep.record["exit_code"] = 0
    assert sweep.report("markdown").startswith("## Passed")
    sweep.record["exit_code"] = code
    text = sweep.report("markdown")
    assert text.startswith("## Incomplete")
    assert f"run.json has exit code {code}" in text
    assert "<error" in sweep.report("junit")


def test_commands_in_markdown_hold_no_path_of_the_runner(attndiff, tmp_path, build):
    folder = tmp_path / "it's here"
    folder.mkdir()
    (folder / "mine.yaml").write_text("{extends: seeded-lost-key, options: {from: 9}}")
    case = "--case=kv_len=20 inputs=telescope"
    run = attndiff("run", case, "--impl", folder / "mine.yaml", "--device=cpu")
    text = attndiff("report", run.out, "--format=markdown").stdout
    assert str(tmp_path) not in text
    assert str(build) not in text
    program, *arguments = shlex.split(re.search(r"```sh\n(.*)\n", text)[1])
    assert (program, "./it's here/mine.yaml" in arguments) == ("attndiff", True)
    assert attndiff(*arguments).verdicts == ["wrong"]


FAR_COMMAND = {
    "program": "/opt/a/attndiff",
    "subcommand": "run",
    "cases": ["activations=/data/x.safetensors@1f kv_len=9"],
    "implementations": ["/srv/b/k.py:f"],
    "flags": {"--python": "/srv/venv/bin/python"},
}
FAR_LINE = (
    "/opt/a/attndiff run --case 'activations=/data/x.safetensors@1f kv_len=9' "
    "--impl /srv/b/k.py:f --python /srv/venv/bin/python"
)


@pytest.mark.parametrize("stored", [{"command": FAR_COMMAND}, {"command": None, "repro": FAR_LINE}])
def test_paths_from_outside_the_working_folder_keep_only_their_names(sweep, stored):
    for result in sweep.find("faulty"):
        result.update(stored)
    assert (
        "attndiff run --case 'activations=./x.safetensors@1f kv_len=9' "
        "--impl ./k.py:f --python python3\n"
    ) in sweep.report("markdown")


@pytest.mark.parametrize(
    "command",
    [
        ("report", "new"),
        ("report", "new", "--format=html", "--out=new/report.html"),
        ("compare", "new", "new", "--format=html", "--out=new/report.html"),
    ],
)
def test_a_full_disk_leaves_the_earlier_report(attndiff, sweep, command):
    assert attndiff("report", "new").code == 0
    before = {file.name: file.read_bytes() for file in sweep.folder.iterdir()}
    cut = attndiff(
        *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert (cut.code, "cannot write" in cut.stderr) == (125, True)
    assert {file.name: file.read_bytes() for file in sweep.folder.iterdir()} == before


def test_a_report_is_written_through_a_link(attndiff, sweep, tmp_path):
    (tmp_path / "real.md").write_text("earlier")
    (tmp_path / "link.md").symlink_to("real.md")
    assert attndiff("report", sweep.folder, "--format=markdown", "--out=link.md").code == 0
    assert (tmp_path / "real.md").read_text().startswith("## Failed")
