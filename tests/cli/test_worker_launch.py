import json

import pytest

CPU = ("--device", "cpu")
CASE = "--case=kv_len=9"


@pytest.fixture
def config(suite):
    return lambda **keys: suite(json.dumps({"name": "mine", "extends": "cpu", **keys}))


@pytest.fixture
def script(tmp_path):
    def script(body):
        path = tmp_path / "launch"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return "./launch"

    return script


@pytest.mark.parametrize("launcher", [["env", "-i", "HIP_X=1"], "env -i HIP_X=1"])
def test_variables_cross_a_launcher_that_inherits_none(attndiff, config, launcher):
    mine = config(launcher=launcher, environment={"HSA_OVERRIDE_GFX_VERSION": "11.0.0"})
    run = attndiff("run", CASE, "--impl", mine, "--impl=cpu", *CPU, env={"HSA_XNACK": "1"})
    inside, outside = run.record["implementations"]
    assert run.code == 0
    assert run.results[0]["output_hash"] == run.results[1]["output_hash"]
    assert inside["variables"] == {"HIP_X": "1", "HSA_OVERRIDE_GFX_VERSION": "11.0.0"}
    assert (inside["launcher"], outside["variables"]["HSA_XNACK"]) == ("env", "1")
    assert "libc" in inside["libraries"]


def test_the_gpu_is_looked_for_through_the_launcher(attndiff, config, script, tmp_path):
    launcher = script('echo "a banner"; echo "$1" >> calls; shift; "$@"')
    run = attndiff("run", CASE, "--impl", config(launcher=[launcher, "${here}/two words"]))
    assert run.code == 0
    assert (tmp_path / "calls").read_text().splitlines() == [f"{tmp_path}/two words"] * 2


def test_a_worker_behind_a_launcher_is_replaced_when_it_crashes(attndiff, misbehaving, around_200):
    forks = ["sh", "-c", '"$@"; exit $?', "sh"]
    run = attndiff("run", around_200, "--impl", misbehaving("abort", launcher=forks), *CPU)
    assert run.verdicts == ["pass", "crash", "pass"]


def test_a_bad_launcher_is_named(attndiff, config):
    absent = attndiff("run", CASE, "--impl", config(launcher="./absent"), *CPU)
    assert (absent.code, "cannot start" in absent.stderr) == (125, True)
    quoted = attndiff("run", CASE, "--impl", config(launcher="sh -c 'exec \"$@\"'"), *CPU)
    assert (quoted.code, ".yaml:1: no shell reads a launcher" in quoted.stderr) == (2, True)


@pytest.mark.parametrize(
    ("body", "cause", "limit"),
    [("sleep 600", "no answer", "0.5s"), ("kill -SEGV $$", "SEGV", "1h")],
)
def test_a_hang_or_crash_while_loading_is_never_green(
    attndiff, config, patiently, script, suite, body, cause, limit
):
    mine = config(launcher=script(body))
    named = attndiff("run", CASE, "--impl", mine, f"--load-timeout={limit}", *CPU)
    assert (named.code, cause in named.stderr) == (125, True)
    both = suite(f"implementations: [cpu, {mine}]\nmatrices: [{{kv_len: 9, inputs: normal}}]")
    listed = patiently(
        lambda seconds: attndiff("run", both, f"--load-timeout={seconds}s", *CPU),
        until=lambda run: run.out.exists() and run.record["implementations"][0]["loaded"],
    )
    assert (listed.code, listed.verdicts) == (125, ["pass", "unsupported"])
    assert attndiff("compare", listed.out, listed.out).code == 125


def test_a_worker_that_keeps_hanging_as_it_restarts_is_given_up(
    attndiff, misbehaving, around_200, patiently, script, tmp_path
):
    launcher = script('echo >> starts; [ "$(wc -l < starts)" = 1 ] || sleep 600; exec "$@"')
    mine = misbehaving("abort", launcher=launcher)
    starts = tmp_path / "starts"

    def attempt(seconds):
        starts.write_text("")
        flags = ("--set=kv_len=200..205", f"--load-timeout={seconds}s", *CPU)
        return attndiff("run", around_200, "--impl", mine, *flags)

    # A start that is cut short, by a limit too tight for this machine, leaves no mark.
    run = patiently(attempt, until=lambda _: len(starts.read_text()) >= 3)
    assert run.verdicts == ["crash"] + ["hang"] * 5
    assert len(starts.read_text()) == 3


def test_no_secret_reaches_the_results_folder(attndiff, misbehaving, suite, tmp_path):
    keys = {
        "options": {"wraps": "${lib}/cpu/libeigen.so", "note": "s3cret-1", "tile": 128},
        "environment": {"HF_TOKEN": "s3cret-2", "TRITON_CACHE_URL": "https://u:s3cret-3@cache"},
        "launcher": ["env", "API_KEY=s3cret-4", "PLAIN=s3cret-5"],
    }
    fails = misbehaving("fails", launcher=["sh", "-c", "echo $0 >&2", "--password=s3cret-6"])
    both = f"[{misbehaving('mine', **keys)}, {fails}]"
    cases = suite(f"implementations: {both}\nmatrices: [{{kv_len: 9}}]")
    ours = {"HIP_ACCOUNT": "s3cret-7", "AMD_LICENSE_KEY": "7654321", "AWS_REGION": "s3cret-8"}
    steering = {"HOME": str(tmp_path), "LD_LIBRARY_PATH": f"{tmp_path}/lib"}
    run = attndiff("run", cases, *CPU, env=ours | steering)
    mine, failed = run.record["implementations"]
    assert (mine["loaded"], mine["options"]["tile"]) == (True, "128")
    assert mine["variables"]["LD_LIBRARY_PATH"] == "~/lib"
    assert "AMD_LICENSE_KEY" not in mine["variables"]
    assert "--password=(hidden)" in failed["problem"]
    for file in run.out.iterdir():
        assert "s3cret" not in file.read_text(), file
