"""Which stored values a case hands to an implementation, and how it is identified and run again."""

import json
import shlex
import shutil
import sys
from collections import Counter

import ml_dtypes
import numpy as np
import pytest

CPU = ("--device", "cpu")
SPY = """
import os
import numpy as np

def f(q: np.ndarray, k, v, *, causal, sinks):
    name = f"{q.shape}.npz"
    if not os.path.exists(name):
        np.savez(name, q=q, k=k, v=v, sinks=sinks)
    raise NotImplementedError
"""


@pytest.fixture
def handed_over(attndiff, tmp_path):
    """What a function gets in each case's first call. The shapes of their queries must differ."""

    def handed_over(*cases):
        (tmp_path / "spy.py").write_text(SPY)
        flags = ("--impl", "spy.py:f", "--python", sys.executable, *CPU)
        run = attndiff("run", *(f"--case={case}" for case in cases), *flags)
        assert run.verdicts == ["unsupported"] * len(cases), run.stderr
        calls = [np.load(file, allow_pickle=True) for file in tmp_path.glob("*.npz")]
        return {call["q"].shape[:3]: call for call in calls}

    return handed_over


def listed(attndiff, suite, matrix):
    """The id and the text of each case."""
    run = attndiff("list", suite(f"matrices: [{matrix}]"))
    assert run.code == 0, run.stderr
    return [line.split("  ") for line in run.stdout.splitlines() if "activations=" in line]


@pytest.mark.unsanitized
def test_a_case_takes_the_part_that_the_model_had_at_that_length(store, tensors, handed_over):
    q, _, v = tensors.values()
    sinks = np.arange(6, dtype="f2")
    store("a.safetensors", {**tensors, "sinks": sinks})
    store("late", {**tensors, "q": q[:, :, 30:]})
    calls = handed_over(
        "activations=a.safetensors",
        "activations=a.safetensors kv_len=25 q_len=3",
        "activations=a.safetensors heads=4 kv_heads=2 q_len=1",
        "activations=a.safetensors batch=2",
        "activations=late kv_len=35 q_len=2",
    )
    whole, part, narrow = calls[1, 6, 40], calls[1, 6, 3], calls[1, 4, 1]
    for name, tensor in {**tensors, "sinks": sinks}.items():
        assert np.array_equal(whole[name], tensor)
    assert np.array_equal(part["q"], q[:, :, 22:25])
    assert np.array_equal(part["v"], v[:, :, :25])
    assert np.array_equal(narrow["q"], q[:, [0, 1, 3, 4], 39:])
    assert list(narrow["sinks"]) == [0, 1, 3, 4]
    assert np.array_equal(calls[1, 6, 2]["q"], q[:, :, 33:35])

    # A further sequence has the same scores, from other keys and values.
    two = calls[2, 6, 40]
    products = two["q"][:, 5, :, None] * two["k"][:, 1, None]
    assert np.array_equal(products[0], products[1])
    for name in "kv":
        assert np.array_equal(two[name][0], tensors[name][0])
        assert 0.25 < np.mean(two[name][1] != two[name][0]) < 0.75


@pytest.mark.unsanitized
def test_each_dtype_is_read_exactly(store, tensors, handed_over):
    kinds = {1: np.float16, 2: ml_dtypes.bfloat16}
    for q_len, dtype in kinds.items():
        store(f"a{q_len}", {name: tensor.astype(dtype) for name, tensor in tensors.items()})
    calls = handed_over(*(f"activations=a{q_len} q_len={q_len} dtype=fp32" for q_len in kinds))
    for q_len, dtype in kinds.items():
        assert np.array_equal(calls[1, 6, q_len]["k"], tensors["k"].astype(dtype).astype("f4"))


@pytest.mark.parametrize(("dtype", "axis"), [("f4", "dtype=fp32 "), ("bfloat16", "dtype=bf16 ")])
def test_the_id_follows_the_values_and_not_their_file(attndiff, suite, store, tensors, dtype, axis):
    tensors = {name: tensor.astype(dtype) for name, tensor in tensors.items()}
    store("a.safetensors", {**tensors, "other": np.arange(3)})
    store("folder", tensors)
    store("transposed", {name: np.asfortranarray(tensor) for name, tensor in tensors.items()})
    store("no batch", {name: tensor[0] for name, tensor in tensors.items()})
    [(first, text)] = listed(attndiff, suite, "activations: a.safetensors")
    assert text.startswith(f"q_len=same kv_len=40 heads=6 kv_heads=2 head_dim=32 {axis}")
    for name in ("folder", "transposed", "no batch"):
        assert listed(attndiff, suite, f"activations: {name}")[0][0] == first
    tensors["v"][0, 1, 39, 31] *= 2
    store("folder", tensors)
    assert listed(attndiff, suite, "activations: folder")[0][0] != first


def test_the_axis_is_listed(attndiff):
    assert "activations stored Q, K and V" in " ".join(attndiff("list", "axes").stdout.split())


def test_the_id_of_stored_values_never_changes(attndiff, suite, store):
    store("a", dict.fromkeys("qkv", np.arange(6, dtype="f2").reshape(1, 1, 3, 2)))
    [(case_id, text)] = listed(attndiff, suite, "activations: a")
    assert (case_id, text[-17:]) == ("5e66a6f44f21a60d", "@1d19a07803ad57e8")


def test_honest_kernels_pass_in_every_layout_format_and_step(attndiff, suite, store, tensors):
    store("a.safetensors", tensors)
    odd = {"q": tensors["q"][..., :20], "k": tensors["k"][..., :20], "v": tensors["v"]}
    store("odd", odd)
    text = """
x-a: &a {activations: a.safetensors, dtype: bf16, q_len: 5}
matrices:
  - {<<: *a, batch: 3, layout: [dense, right-padded, left-padded, packed, paged], window: 9}
  - {<<: *a, batch: 3, layout: paged, shared_prefix: 16, sinks: true, lse: true}
  - {<<: *a, kv_dtype: [int8, fp8-e4m3, q8_0, q4_0], dtype: fp16}
  - {<<: *a, activations: odd, kv_dtype: int8, kv_scale: block}
  - {<<: *a, mask: additive, alibi: true, softcap: 2, align: top-left, tp: 2}
  - {<<: *a, operator: cached-attention, chunks: 1, decodes: 2, rope: half, batch: 2}
"""
    run = attndiff("run", suite(text), "--impl", "cpu", "--impl", "fused", *CPU)
    assert Counter(run.verdicts) == {"pass": 26}, run.stdout + run.stderr
    assert [r["case"]["kv_len"] for r in run.results if r["case"]["decodes"]] == [33, 33]


@pytest.mark.unsanitized
def test_an_8_bit_cache_is_scaled_to_hold_the_values(attndiff, store, tensors, tmp_path):
    store("a", tensors)
    (tmp_path / "spy.py").write_text(
        "import numpy as np\n"
        "def f(q: np.ndarray, k, v, *, causal, k_scale, v_scale):\n"
        "    raise ValueError(abs(v * v_scale).max())\n"
    )
    case = "--case=activations=a kv_dtype=int8"
    [result] = attndiff("run", case, "--impl", "spy.py:f", "--python", sys.executable, *CPU).results
    assert float(result["message"].split()[-1]) == pytest.approx(abs(tensors["v"]).max(), rel=0.03)


@pytest.fixture
def failed(attndiff, store, tensors, tmp_path):
    """A run that fails at 128 keys, which is the default and not the file's length."""
    longer = {name: np.tile(tensor, (1, 1, 4, 1)) for name, tensor in tensors.items()}
    file = store("my 100%, [é]/a.safetensors", {**longer, "q": longer["q"] / 100})
    suite = file.with_name("suite.yaml")
    suite.write_text("matrices: [{activations: a.safetensors, kv_len: 128, q_len: 1}]")
    run = attndiff("run", suite, "--impl", "seeded:lost-key", *CPU)
    assert run.verdicts == ["wrong"], run.stdout + run.stderr
    return run, file


def test_a_repro_line_runs_the_same_case_until_the_file_changes(attndiff, failed):
    run, file = failed
    [result] = run.results
    words = shlex.split(result["repro"])[1:]
    [again] = attndiff(*words).results
    assert (again["id"], again["output_hash"]) == (result["id"], result["output_hash"])

    file.write_bytes(file.read_bytes()[:-4] + bytes(4))
    for stale in (attndiff(*words), attndiff("explain", run.out)):
        assert stale.code == 2
        assert f"{file}: its contents have changed" in stale.stderr
    suite = file.with_name("suite.yaml")
    resumed = attndiff("run", suite, "--impl=seeded:lost-key", *CPU, "--out", run.out, "--resume")
    assert resumed.code == 2


def test_stored_results_open_without_their_files(attndiff, failed):
    run, file = failed
    file.unlink()
    assert "a.safetensors" in attndiff("report", run.out, "--format", "markdown").stdout
    assert attndiff("compare", run.out, run.out).code == 0


def test_shards_merge_from_copies_in_other_folders(attndiff, store, tensors, tmp_path):
    store("one/a.safetensors", tensors)
    (tmp_path / "one/s.yaml").write_text("matrices: [{activations: a.safetensors, kv_len: 1..4}]")
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    shards = [
        attndiff("run", f"{folder}/s.yaml", "--impl", "cpu", *CPU, "--shard", f"{index}/2").out
        for index, folder in enumerate(("one", "two"), 1)
    ]
    merged = attndiff("merge", *shards, "--out", "all")
    assert (merged.code, merged.verdicts) == (0, ["pass"] * 4)


def test_bisect_searches_as_far_as_the_file_goes(attndiff, store, tensors):
    store("a", {**tensors, "q": tensors["q"] / 100})
    flags = ("--impl", "seeded:lost-key,kv_len>=17", "--range", "1..64", *CPU)
    run = attndiff("bisect", "--case", "activations=a q_len=1", *flags)
    assert run.code == 1, run.stdout + run.stderr
    assert [(r["first"], r["last"]) for r in run.searches[0]["failing"]] == [(17, 40)]


def test_a_worker_that_cannot_see_the_file_has_tested_nothing(attndiff, store, tensors, suite):
    store("a.safetensors", tensors)
    launcher = json.dumps(["sh", "-c", 'rm -f a.safetensors; exec "$@"', "sh"])
    config = suite(f"extends: cpu\nlauncher: {launcher}\n")
    run = attndiff("run", "--case", "activations=a.safetensors", "--impl", config, *CPU)
    assert (run.code, run.verdicts) == (125, ["unsupported"])
    assert "a.safetensors: cannot read it" in run.results[0]["message"]


@pytest.mark.long
def test_explain_keeps_the_file_only_if_the_failure_needs_it(attndiff, failed, store, tensors):
    explained = attndiff("explain", failed[0].out, "--out", "why")
    found = json.loads((explained.out / "explanation.json").read_text())
    assert found["smallest"]["case"]["activations"] == "none"

    (store("large", tensors) / "clips.py").write_text(
        "import numpy as np\n"
        "def f(q: np.ndarray, k, v, *, causal):\n"
        "    if k.shape[2] > 1: raise NotImplementedError\n"
        "    return np.repeat(v, q.shape[1] // v.shape[1], 1).clip(-600, 600)\n"
    )
    flags = ("--impl", "large/clips.py:f", "--python", sys.executable, *CPU, "--out", "why2")
    explained = attndiff("explain", "--case", "activations=large kv_len=1", *flags)
    found = json.loads((explained.out / "explanation.json").read_text())
    assert "large@" in found["smallest"]["case"]["activations"]


def test_gradients_are_judged_on_stored_values(attndiff, store, tensors):
    case = f"operator=attention-backward activations={store('call', tensors)} dtype=bf16"
    (result,) = attndiff("run", "--case", case, "--impl=backward", "--device=cpu").results
    assert (result["verdict"], result["rows_checked"]) == ("pass", 40 * (6 + 2 + 2))


def test_fp64_still_has_the_stored_values_after_the_screen(attndiff, suite, store, tensors):
    store("a", {name: tensor.astype("f2") for name, tensor in tensors.items()})
    lineup = ("--impl", "cpu", "--impl", suite("extends: seeded-lost-key\noptions: {from: 30}"))
    flags = ("--case", "activations=a q_len=3", "--oracle", "gpu", "--screen", "always")
    run = attndiff("run", *flags, *lineup, *CPU)
    assert "WARNING" not in run.stderr
    assert run.verdicts == ["pass", "wrong"]
    assert [result["rows_screened"] for result in run.results] == [18, 0]


@pytest.mark.parametrize("name", "kv")
def test_the_screen_leaves_rows_beside_a_huge_value_to_fp64(attndiff, store, tensors, name):
    """Scaled into fp16 together with the last token, all the others are zero."""
    tensors[name][:, :, -1] *= 2.0**38
    store("a", tensors)
    case = "activations=a dtype=bf16 heads=1 kv_heads=1"
    run = attndiff("run", "--case", case, "--impl=cpu", "--oracle=gpu", "--screen=always", *CPU)
    assert "WARNING" not in run.stderr
    assert [(r["verdict"], r["rows_screened"]) for r in run.results] == [("pass", 0)]
