import json
import signal
import subprocess
import time

import pytest

CPU = ("--device", "cpu")
SMALL = "dtype: fp32, inputs: normal, heads: 1, head_dim: 16"


def facts(run):
    """What no timing affects, in order."""
    keys = ("id", "impl", "verdict", "checks", "output_hash", "message", "repro")
    return [[result[key] for key in keys] for result in run.results]


def places(run):
    return sorted({(result["gpu_index"], result["path"]) for result in run.results})


def visible(ids):
    """Numbers from 90 name no real GPU."""
    return {"HIP_VISIBLE_DEVICES": ids, "CUDA_VISIBLE_DEVICES": ids}


@pytest.fixture
def lane(build, suite):
    def config(gpus=(), options=None, **more):
        models = gpus if isinstance(gpus, dict) else dict.fromkeys(gpus, "Pretend")
        options = {"wraps": "${lib}/cpu/libeigen.so", **(options or {})}
        options |= {f"gpu.{number}": model for number, model in models.items()}
        path = str(build / "tests/harness/liblane.so")
        return suite(json.dumps({"name": "lane", "path": path, "options": options, **more}))

    return config


@pytest.fixture
def six_cases(suite):
    return suite(f"matrices: [{{kv_len: 1..6, {SMALL}}}]")


def test_jobs_give_the_results_of_one_job_in_its_order(attndiff, misbehaving, suite):
    axes = "kv_len: 199..201, batch: [1, 2], lengths: equal, splits: [auto, 2], window: [none, 4k]"
    wraps = {"wraps": "${lib}/cpu/libsplitkv.so", "does": "nudge-splits"}
    promises = {"splits": True, "batches": True, "same_as": ["splitkv"]}
    kernels = ("--impl=splitkv", "--impl", misbehaving("mine", options=wraps, promises=promises))
    flags = ("run", suite(f"matrices: [{{{axes}, {SMALL}}}]"), *kernels, *CPU)
    one, three = attndiff(*flags), attndiff(*flags, "--jobs=3")
    assert {"pass", "inconclusive", "wrong"} <= set(one.verdicts)
    assert any("batches" in result["checks"] for result in one.results)
    assert (three.code, facts(three)) == (1, facts(one))
    assert three.stdout.splitlines()[1:-2] == one.stdout.splitlines()[1:-2]

    shards = [attndiff(*flags, "--jobs=2", f"--shard={i}/2").out for i in (1, 2)]
    merged = attndiff("merge", *shards, "--out", "merged")
    assert (merged.code, sorted(map(str, facts(merged)))) == (1, sorted(map(str, facts(one))))


def test_a_cliff_is_found_against_a_case_of_another_job(attndiff, misbehaving, around_200):
    run = attndiff("run", around_200, "--impl", misbehaving("dawdle"), "--jobs=3", *CPU)
    assert run.verdicts == ["pass", "slow", "pass"]
    assert "kv_len=199" in run.results[1]["message"]


def test_a_case_that_another_job_left_no_memory_for_runs_alone(attndiff, lane, six_cases):
    scarce = lane(options={"scarce": 1, "meet": 3})
    run = attndiff("run", six_cases, "--impl", scarce, "--jobs=3", *CPU)
    assert run.verdicts == ["pass"] * 6


def test_ctrl_c_stops_every_job_and_any_number_of_jobs_resumes(
    attndiff, build, misbehaving, around_200, tmp_path
):
    flags = ("run", around_200, "--impl", misbehaving("hang-then-abort"), "--out", "r", *CPU)
    limits = ("--timeout=1h", "--first-call-timeout=1h")
    log, results = tmp_path / "r/workers.log", tmp_path / "r/results.jsonl"
    with subprocess.Popen(
        [build / "attndiff", *flags, *limits, "--jobs=3"],
        cwd=tmp_path,
        # A shell starts a job in the background with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        while driver.poll() is None and not (
            log.exists() and "pid" in log.read_text() and results.read_text()
        ):
            time.sleep(0.01)
        driver.send_signal(signal.SIGINT)
    assert (driver.returncode, len(results.read_text().splitlines())) == (130, 1)
    assert attndiff(*flags, *limits, "--resume").verdicts == ["pass", "crash", "pass"]


@pytest.mark.parametrize(
    ("device", "jobs", "expected"),
    [
        ("gpu:1", 1, {1: 92}),
        ("gpu:0,2", 2, {0: 95, 2: 90}),
        ("gpu:all", 1, {0: 95, 1: 92, 2: 90, 3: 91, 4: 93}),
    ],
)
def test_gpus_count_among_the_visible_ones(attndiff, lane, six_cases, device, jobs, expected):
    kernel = lane(range(90, 99), {"meet": jobs * len(expected)})
    flags = ("--impl", kernel, "--device", device, "--jobs", jobs)
    run = attndiff("run", six_cases, *flags, env=visible("95,92,90,91,93,-1,94"))
    assert places(run) == [(index, f"hip={id_} cuda={id_}") for index, id_ in expected.items()]
    assert all(f"--device gpu:{result['gpu_index']}" in result["repro"] for result in run.results)


@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        ({"launcher": ["env", "-i"]}, "hip=1 cuda=1"),
        ({"launcher": ["env", "-i", "ROCR_VISIBLE_DEVICES=96,97"]}, "hip=1 cuda=1"),
        ({"launcher": ["env", "-i", "CUDA_VISIBLE_DEVICES=GPU-a,GPU-b"]}, "hip=GPU-b cuda=GPU-b"),
        ({"environment": {"HIP_VISIBLE_DEVICES": "92,93"}}, "hip=93 cuda=91"),
        ({"launcher": ["env"], "environment": visible("92,93")}, "hip=93 cuda=93"),
    ],
)
def test_a_gpu_is_chosen_inside_the_launcher_and_environment(attndiff, lane, keys, seen):
    flags = ("--impl", lane([1, 93, "GPU-b"], **keys), "--device=gpu:1", "--range=1..2")
    assert places(attndiff("bisect", "--case=heads=1", *flags, env=visible("90,91"))) == [(1, seen)]


@pytest.mark.parametrize(
    ("device", "ids", "cause"),
    [
        ("gpu:2", "90,91", "asks for gpu:2"),
        ("gpu:0,2", "90,91", "asks for gpu:2"),
        ("gpu:all", "", "asks for gpu:0"),
        ("gpu:all", "90,99,91", "asks for gpu:1"),
        ("gpu:all", "90,92", "from 'Large' to 'Small'"),
    ],
)
def test_a_missing_or_different_gpu_cannot_test(attndiff, lane, six_cases, device, ids, cause):
    kernel = lane({90: "Large", 91: "Large", 92: "Small"})
    run = attndiff("run", six_cases, "--impl", kernel, "--device", device, env=visible(ids))
    assert (run.code, cause in run.stderr, run.out.exists()) == (125, True, False)


@pytest.mark.parametrize(
    "flag",
    [f"--device=gpu:{text}" for text in ("", "0,0", "0,", "-1", "x", "0,all")]
    + ["--device=cpu:0", "--jobs=0", "--jobs=many"],
)
def test_a_bad_device_or_job_count_is_refused(attndiff, flag):
    run = attndiff("run", "smoke", flag)
    assert (run.code, flag.split("=")[0] in run.stderr) == (2, True)


def test_other_commands_take_one_gpu(attndiff):
    for command in (["doctor"], ["selftest"], ["bisect", "smoke", "--range=1..2"]):
        run = attndiff(*command, "--device=gpu:0,1")
        assert (run.code, "only `run`" in run.stderr) == (2, True)
