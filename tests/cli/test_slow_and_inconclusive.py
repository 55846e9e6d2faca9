import shlex

import pytest

CPU = ("--device", "cpu")


def test_a_jump_in_cost_is_slow_and_its_command_shows_it_again(attndiff, misbehaving, around_200):
    run = attndiff("run", around_200, "--impl", misbehaving("dawdle"), *CPU)
    assert (run.code, run.verdicts) == (0, ["pass", "slow", "pass"])
    slow = run.results[1]
    assert slow["checks"]["cliff"] == "slow"
    assert "it takes 60 ms, 60x the 1 ms of [kv_len=199" in slow["message"]
    again = attndiff(*shlex.split(slow["repro"])[1:], "--fail-on", "slow")
    assert (again.code, again.verdicts) == (1, ["pass", "slow"])


def test_a_delay_that_does_not_come_again_raises_no_alarm(attndiff, misbehaving, around_200):
    run = attndiff("run", around_200, "--impl", misbehaving("dawdle-at-first"), *CPU)
    assert run.results[1]["wall_seconds"] == 0.06
    assert run.verdicts == ["pass"] * 3


def test_outside_these_tests_a_call_is_timed_by_the_wall_clock(attndiff, misbehaving, monkeypatch):
    monkeypatch.delenv("ATTNDIFF_TEST_CLOCK")
    run = attndiff("run", "--case", "kv_len=200 dtype=fp32", "--impl", misbehaving("sleep"), *CPU)
    assert run.results[0]["wall_seconds"] >= 0.06  # no machine sleeps for less than it is told


def test_the_first_implementation_can_set_the_pace(attndiff, misbehaving):
    both = ("--case", "kv_len=200 dtype=fp32", "--impl", "cpu", "--impl", misbehaving("dawdle"))
    assert attndiff("run", *both, *CPU).verdicts == ["pass", "pass"]
    run = attndiff("run", *both, *CPU, "--max-slowdown", "3", "--fail-on", "slow")
    assert (run.code, run.verdicts) == (1, ["pass", "slow"])
    assert "--impl cpu" in run.results[1]["repro"]
    assert attndiff("run", "smoke", "--impl", "cpu", "--max-slowdown", "3").code == 2


@pytest.mark.parametrize(
    ("option", "shown", "hidden"),
    [
        ("window", "window=127", "window=128"),
        ("chunk", "chunk=127", "chunk=128"),
        ("align", "align=top-left q_len=9", "align=top-left q_len=same"),
        ("window_right", "causal=false window_right=7 q_len=9", "causal=false window_right=7"),
        ("softcap", "softcap=1", "softcap=1000"),
        ("scale", "scale=0.1", "scale=0.125"),
        ("alibi", "alibi=true", "alibi=true kv_len=1"),
        ("sinks", "sinks=true", "sinks=true inputs=ramp scale=50 q_len=1 heads=1 kv_len=4k"),
    ],
)
def test_an_option_that_could_be_dropped_unseen_is_inconclusive(attndiff, option, shown, hidden):
    run = attndiff("run", "--case", shown, "--impl", "fused", *CPU)
    assert (run.verdicts, run.results[0]["checks"]["options"]) == (["pass"], "pass")
    run = attndiff("run", "--case", hidden, "--impl", "fused", *CPU)
    assert (run.code, run.verdicts) == (0, ["inconclusive"])
    assert f"`{option}`" in run.results[0]["message"]


def test_options_are_judged_alike_while_a_gpu_runs_the_case(attndiff, misbehaving):
    cases = [f"--case=kv_len=200 dtype=fp32 window={window}" for window in (199, 200)]
    run = attndiff("run", *cases, "--impl", misbehaving("upload"), "--impl", "cpu", *CPU)
    assert [result["device"] for result in run.results] == ["gpu", "cpu"] * 2
    assert run.verdicts == ["pass", "pass", "inconclusive", "inconclusive"]


def test_inconclusive_fails_on_request_and_never_hides_a_wrong_output(attndiff, misbehaving):
    case = ("--case", "kv_len=200 dtype=fp32 window=4k", *CPU)
    assert attndiff("run", *case, "--impl", "cpu", "--fail-on", "inconclusive").code == 1
    assert attndiff("run", *case, "--impl", misbehaving("gain")).verdicts == ["wrong"]


def test_a_gate_sees_an_inconclusive_result_fail_or_go_untested(attndiff, misbehaving):
    def run(does, *more):
        cases = ("--case", "kv_len=200 dtype=fp32 window=4k", "--case", "dtype=fp32")
        return attndiff("run", *cases, "--impl", misbehaving(does, name="k"), *CPU, *more)

    honest, broken = run("nothing"), run("gain")
    assert run("gain", "--baseline", honest.out).code == 1
    assert run("decline", "--baseline", honest.out).code == 1
    assert run("nothing", "--baseline", broken.out).code == 0
