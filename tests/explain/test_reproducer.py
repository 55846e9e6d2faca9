"""Reproducers are run as their recipient would: in another folder, with no attndiff."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

UNSHRUNK = ["--time-limit", "1ms"]
AT_200 = ["--case", "kv_len=200 dtype=fp32"]


def test_the_script_fails_on_a_function_and_passes_once_it_is_fixed(explain, kernel, reproduce):
    faulty = kernel(before="window = window and window + 1")
    folder = explain("--case", "dtype=bf16 window=9 sinks=true", "--impl", faulty).out
    failed = reproduce(folder)
    assert (failed.returncode, "over budget" in failed.stdout) == (1, True), failed.stderr
    assert reproduce(folder, kernel(name="fixed")).returncode == 0
    assert reproduce(folder, "missing.py:attention").returncode == 2


NO_DRIVER = "raise RuntimeError('0 active drivers ([]). There should only be one.')"


@pytest.mark.parametrize("fault", ["scale *= 2", "raise ValueError(f'no tile for {kv_len} keys')"])
def test_a_kernel_that_cannot_start_has_not_failed(explain, kernel, reproduce, tmp_path, fault):
    folder = explain("--case", "kv_len=9", "--impl", kernel(before=fault), *UNSHRUNK).out
    assert reproduce(folder).returncode == 1
    (tmp_path / "at_import.py").write_text(NO_DRIVER)
    for stuck in (
        f"{tmp_path}/at_import.py:attention",
        kernel(name="at_launch", first=NO_DRIVER),
        kernel(name="declines", first="raise NotImplementedError('needs a GPU')"),
    ):
        done = reproduce(folder, stuck)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert "cannot run: " in done.stderr


def test_a_kernel_that_cannot_start_has_not_refused_an_invalid_step(explain, kernel, reproduce):
    case = "operator=cached-attention kv_len=9 prompt_window=14 refuse=padded-after-past"
    folder = explain("--case", case, "--impl", "seeded:refusal-after-write", *UNSHRUNK).out
    (folder / "call_plugin.py").write_text(
        "class Kernel:\n"
        "    def __init__(self, path, about): self.says = about['options']['says']\n"
        "    def run(self, call): return [self.says for _ in call.rounds()][-1]\n"
    )
    assert reproduce(folder, "--option", "says=the lengths are invalid").returncode == 0
    assert reproduce(folder, "--option", "says=no ROCm-capable device is detected").returncode == 2


def test_the_script_gives_a_function_the_arguments_that_attndiff_gave(
    explain, kernel, reproduce, suite
):
    names = "kv_format, k_scale, v_scale, top_left, softcap=0.0, return_lse=True, tile=1"
    shown = "[kv_format, top_left, softcap, return_lse, tile, window, k_scale.shape]"
    path = kernel(keywords=names, first=f"raise ValueError({shown})")
    config = suite(json.dumps({"path": path, "options": {"tile": 64}}))
    outcome = explain("--case", "kv_dtype=int8 align=top-left", "--impl", config, *UNSHRUNK)
    arguments = "['int8', True, 0.0, False, 64, None, (1, 1, 1, 1)]"
    assert arguments in outcome.found["smallest"]["message"]
    assert f"the call failed: {arguments}" in reproduce(outcome.out).stdout


@pytest.mark.unsanitized
def test_the_script_calls_a_function_that_merges_states(explain, needs, reproduce, tmp_path):
    needs("numpy")
    right = Path(__file__).resolve().parents[2] / "examples/python/merge_states.py"
    (tmp_path / "base2.py").write_text(right.read_text().replace("np.exp(", "np.exp2("))
    case = "operator=merge-states lse=true"
    folder = explain("--case", case, "--impl", f"{tmp_path}/base2.py:merge", *UNSHRUNK).out
    failed = reproduce(folder)
    assert (failed.returncode, failed.stdout[:7]) == (1, "FAILED:"), failed.stderr
    assert reproduce(folder, f"{right}:merge").returncode == 0


FORMS = Path(__file__).resolve().parents[1] / "python/engine_forms.py"


@pytest.mark.unsanitized
def test_the_script_calls_a_function_that_writes_to_a_cache(explain, needs, reproduce):
    needs("numpy")
    case = "operator=cache-write sequences=1/40+5/21 dtype=bf16 kv_pool=by-head"
    folder = explain("--case", case, "--impl", f"{FORMS}:write_skipped_too", *UNSHRUNK).out
    failed = reproduce(folder)
    assert (failed.returncode, failed.stdout[:7]) == (1, "FAILED:"), failed.stderr
    assert reproduce(folder, f"{FORMS}:write").returncode == 0


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("name", "axes"),
    [
        ("attention", "kv_dtype=nvfp4 kv_pool=by-page out_dtype=fp8-e4m3"),
        ("torch_attention", "kv_tiles=both kv_pool=stacked q_dtype=fp8-e4m3 out_dtype=fp8-e4m3"),
        ("torch_attention", "v_in_k=true v_head_dim=32 page_index=csr mask=tree"),
    ],
)
def test_the_script_lays_out_an_engines_call(explain, needs, reproduce, tmp_path, name, axes):
    needs("numpy", "ml_dtypes", "torch")
    (tmp_path / "hot.py").write_text(FORMS.read_text().replace("scale * q[", "2 * scale * q["))
    case = f"layout=paged packed_q=true sequences=1/40+5/21 {axes}"
    folder = explain("--case", case, "--impl", f"{tmp_path}/hot.py:{name}", *UNSHRUNK).out
    failed = reproduce(folder)
    assert (failed.returncode, "over budget" in failed.stdout) == (1, True), failed.stderr
    assert reproduce(folder, f"{FORMS}:{name}").returncode == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_the_script_makes_the_call_that_drifts(attndiff, explain, kernel, reproduce, sign):
    # One query on telescope inputs makes two calls, with Q and with -Q. A gain of 0.02% is over the
    # budget of 64K keys in fp32, and within their allowance for drift.
    faulty = kernel(after=f"out *= 1 + 2e-4 * ({sign} * q.flat[0] > 0)")
    case = ["--case", "kv_len=64k heads=1 head_dim=16 dtype=fp32 inputs=telescope"]
    run = attndiff("run", *case, "--impl", faulty, "--device", "cpu", "--python", sys.executable)
    [result] = run.results
    assert (result["verdict"], result["rows_checked"]) == ("drift", 2)
    failed = reproduce(explain(run.out, result["id"], *UNSHRUNK).out)
    assert (failed.returncode, "over budget" in failed.stdout) == (1, True), failed.stdout


def test_a_case_that_is_named_is_explained_if_it_only_drifts(explain, kernel):
    faulty = kernel(after="out *= 1 + 2e-4")
    case = "kv_len=64k heads=1 head_dim=16 dtype=fp32 inputs=telescope"
    assert "drift" in explain("--case", case, "--impl", faulty, *UNSHRUNK).stdout


def test_the_safetensors_library_reads_inputs_that_give_the_expected_rows(explain, kernel, needs):
    needs("safetensors")
    import numpy as np
    from safetensors import safe_open

    folder = explain("--case", "kv_len=9", "--impl", kernel(after="out *= 1 + (kv_len > 4)")).out
    with safe_open(folder / "tensors.safetensors", "numpy") as file:
        assert file.metadata()["format_version"] == "1"
        scale = json.loads(file.metadata()["manifest"])["call"]["scalars"]["scale"]
        q, k, v = (file.get_tensor(name).astype(np.float64) for name in "qkv")
        expected, observed = file.get_tensor("expected.out"), file.get_tensor("observed.out")
    assert (q.shape, k.shape) == ((1, 1, 1, 64), (1, 1, 5, 64))
    weights = np.exp(scale * q[0, 0] @ k[0, 0].T)
    np.testing.assert_allclose(expected, weights @ v[0, 0] / weights.sum(), atol=1e-12)
    np.testing.assert_allclose(observed, 2 * expected, rtol=1e-3, atol=1e-6)


def test_the_script_says_that_a_lost_nan_was_expected(explain, kernel, reproduce):
    swallows = kernel(before="q = np.nan_to_num(q)")
    outcome = explain("--case", "kv_len=9 nan=q", "--impl", swallows, *UNSHRUNK)
    shown = reproduce(outcome.out)
    assert (shown.returncode, "a NaN was expected in" in shown.stdout) == (1, True), shown.stdout


def test_a_newer_format_is_refused(explain, misbehaves, reproduce):
    folder = explain(*AT_200, "--impl", misbehaves("nan")).out
    file = folder / "tensors.safetensors"
    file.write_bytes(file.read_bytes().replace(b'"format_version":"1"', b'"format_version":"2"'))
    refused = reproduce(folder)
    assert (refused.returncode, "has format 2" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("does", "code", "words"),
    [
        ("skip-store", 1, "over budget"),
        ("overrun", 1, "it wrote outside out"),
        ("race", 1, "a rerun gave other bits"),
        ("refuse", 1, "bad lengths"),
        ("abort", -signal.SIGABRT, "call_plugin.py"),
    ],
)
def test_the_script_shows_what_a_plugin_does(explain, misbehaves, reproduce, does, code, words):
    folder = explain(*AT_200, "--impl", misbehaves(does), *UNSHRUNK).out
    done = reproduce(folder)
    assert (done.returncode, words in done.stdout + done.stderr) == (code, True), done.stderr


def test_a_promise_between_two_cases_is_shown_with_both(attndiff, explain, misbehaves, reproduce):
    config = misbehaves("nudge-layouts", promises={"layouts": True})
    run = attndiff("run", *AT_200, "--set", "layout=dense,packed", "--impl", config)
    outcome = explain(run.out)
    assert outcome.found["smallest"]["text"] == "kv_len=200 heads=1 dtype=fp32 layout=packed"
    assert "must give the same bits (layouts)" in reproduce(outcome.out).stdout


@pytest.mark.parametrize(
    ("fault", "case", "words"),
    [
        ("descale-dropped,layout=paged", "layout=paged kv_dtype=fp8-e4m3", "over budget"),
        ("sinks-ignored,batch>=3,layout=packed", "layout=packed batch=3 q_len=4 sinks=on", "over"),
        ("narrow-page-id", "layout=paged first_page=256k heads=1", "over budget"),
        ("lse-unwritten", "lse=true", "lse: 4 of 4 rows"),
        ("input-modified", "kv_len=9", "it modified q"),
        ("padded-append-skipped", "operator=cached-attention prompt_window=140", "every bit"),
        (
            "refusal-after-write",
            "operator=cached-attention prompt_window=140 refuse=padded-after-past",
            "it modified k",
        ),
        ("top-k-index-wraps,limit=20", "operator=top-k top_k=16", "every bit"),
    ],
)
def test_the_script_tells_a_seeded_fault_from_the_kernel_it_wraps(
    build, explain, reproduce, fault, case, words
):
    folder = explain("--case", case, "--impl", f"seeded:{fault}", *UNSHRUNK).out
    failed = reproduce(folder)
    assert (failed.returncode, words in failed.stdout) == (1, True), failed.stdout + failed.stderr

    # The same options, with a fault that cannot strike these cases.
    file = folder / "tensors.safetensors"
    name = fault.partition(",")[0].encode()
    harmless = b'\\"alibi-ignored\\"'.ljust(len(name) + 4)
    edited = file.read_bytes().replace(b'\\"' + name + b'\\"', harmless)
    file.write_bytes(
        edited.replace(b'\\"bits\\"', b'\\"seed\\"').replace(b'\\"limit\\"', b' \\"seed\\"')
    )
    assert reproduce(folder).returncode == 0


def test_a_broken_invariant_is_shown_by_a_second_call(explain, reproduce):
    outcome = explain(
        "--case", "layout=right-padded kv_len=70", "--impl", "seeded:read-past-length"
    )
    assert outcome.found["smallest"]["check"] == "nan_padding"
    assert "must give the same bits (nan_padding)" in reproduce(outcome.out).stdout


@pytest.mark.parametrize(
    "kept", ["sinks = attention.kept", "assert (sinks == attention.kept).all(), 'stale sinks'"]
)
def test_kept_state_is_shown_by_two_calls_at_the_same_addresses(explain, kernel, reproduce, kept):
    keeps = (
        "key = q.ctypes.data, q.shape, k.shape\n    "
        "if vars(attention).get('key') != key: attention.key, attention.kept = key, sinks.copy()"
    )
    faulty = kernel(first=keeps, before=kept)
    outcome = explain("--case", "kv_len=9 dtype=fp32 sinks=true", "--impl", faulty, *UNSHRUNK)
    assert "other contents" in outcome.found["smallest"]["message"]
    failed = reproduce(outcome.out)
    assert failed.returncode == 1, failed.stdout + failed.stderr
    assert reproduce(outcome.out, kernel(name="fixed")).returncode == 0


def test_the_script_makes_the_same_call_to_pytorch(explain, needs, reproduce):
    needs("torch")
    # No output is this exact, so any case fails. The script then finds it within budget.
    case = "batch=2 q_len=5 kv_heads=2 layout=left-padded window=30 alibi=true mask=boolean"
    limits = ["--max-rel-l2", "1e-12", *UNSHRUNK]
    folder = explain("--case", case, "--impl", "torch-flash", *limits).out
    done = reproduce(folder)
    assert (done.returncode, done.stdout) == (0, "The failure did not show.\n"), done.stderr

    # It runs the copy beside it, and not the installed adapter.
    copy = folder / "attndiff_adapter/adapters/torch_sdpa.py"
    copy.write_text(copy.read_text().replace('call.reals["scale"]', "1.0"))
    assert "over budget" in reproduce(folder).stdout


ADAPTER = """
from attndiff.adapter import Adapter, Plan
from attndiff.errors import UnsupportedError
from attndiff.numpy_arrays import NumpyArrays

class FirstValue(Adapter):
    names = ("q", "k", "v", "out", "scale", "causal")

    def __init__(self, settings):
        self.arrays, self.gain = NumpyArrays(), float(settings.options["gain"])

    def check(self, call):
        if self.gain < 0:
            raise UnsupportedError("no negative gain")

    def prepare(self, call):
        return Plan(self.run)

    def run(self, call):
        with self.arrays.views(call) as views:
            views["out"][...] = self.gain * views["v"][:, :, :1]
"""


@pytest.mark.unsanitized
def test_an_adapter_runs_without_attndiff_and_with_other_options(
    explain, needs, reproduce, suite, tmp_path
):
    needs("numpy")
    (tmp_path / "first.py").write_text(ADAPTER)
    config = suite(json.dumps({"path": "first.py:FirstValue", "options": {"gain": 2}}))
    folder = explain("--case", "kv_len=1", "--impl", config, *UNSHRUNK).out
    assert "over budget" in reproduce(folder).stdout
    assert reproduce(folder, "--option", "gain=1").returncode == 0
    declined = reproduce(folder, "--option", "gain=-1")
    assert (declined.returncode, declined.stderr) == (2, "cannot run: no negative gain\n")

    explain("--case", "kv_len=9", "--impl", "seeded:input-modified", "--overwrite", *UNSHRUNK)
    assert not list(folder.glob("*adapter*"))


def test_the_fault_in_pytorch_231_is_named_and_reproduced(attndiff, lacking, reproduce):
    python = os.environ.get("ATTNDIFF_TORCH_231_PYTHON") or lacking(
        "ATTNDIFF_TORCH_231_PYTHON does not name an interpreter with PyTorch 2.3.1"
    )
    case = "q_len=same kv_len=700 heads=2 dtype=fp32 window=10"
    flags = ["--impl", "torch-flash", "--device", "cpu", "--python", python, "--out", "explained"]
    outcome = attndiff("explain", "--case", case, *flags)
    assert "found     masked-leading-tile" in outcome.stdout
    assert "tiles of 512 keys" in outcome.stdout
    assert reproduce(outcome.out, python=python).returncode == 1


def test_a_kernels_words_stay_text_and_its_secrets_stay_out(explain, misbehaves, needs, suite):
    needs("cmarkgfm")
    import cmarkgfm

    config = json.loads(misbehaves("error").read_text())
    config["name"] = "``` <img src=x> [a](b)"
    config["options"]["token"] = "hunter2hunter2"
    folder = explain(*AT_200, "--impl", suite(json.dumps(config))).out
    page = cmarkgfm.github_flavored_markdown_to_html((folder / "bug-report.md").read_text())
    assert "``` &lt;img src=x&gt; [a](b)" in page
    assert "\\x1b[31m" in page.lower()
    assert not any(b"hunter2" in file.read_bytes() for file in folder.iterdir())


EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"
BACKWARD = "operator=attention-backward q_len=same kv_len=20 heads=2 kv_heads=1"

# The example's backward pass on a right-padded batch, with a place for a fault.
PADDED = """
import numpy as np
from training_attention import attention

calls = []

def backward(q: np.ndarray, k, v, d_out, *, out, lse, causal, scale, q_lens, kv_lens):
    dq, dk, dv = (np.zeros(x.shape) for x in (q, k, v))
    calls.append(kv_lens.copy())
    for b, (n, m) in enumerate(zip(q_lens, kv_lens)):
        rows, keys = np.s_[b : b + 1, :, :n], np.s_[b : b + 1, :, :m]
        dq[rows], dk[keys], dv[keys] = attention(
            q[rows], k[keys], v[keys], d_out[rows], out=out[rows], lse=lse[rows],
            causal=causal, scale=scale,
        )
    {fault}
    return dq, dk, dv
"""


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ("dk[1, :, 2] *= 2", "dk: 1 of .* sequence 1, head 0, key 2"),
        ("dv[:, :, -1] = 1", "dv: 2 padding rows are not zero"),
        ("dq *= 1 + (calls[0] != kv_lens).any()", "dq: .* over budget"),
        (
            "dv *= 1 + k[:, :, :5].mean() / 64",
            "the second call must",
        ),
    ],
)
def test_the_script_checks_gradients(explain, needs, reproduce, tmp_path, fault, says):
    needs("numpy")
    shutil.copy(EXAMPLES / "training_attention.py", tmp_path)
    (tmp_path / "faulty.py").write_text(PADDED.format(fault=fault))
    (tmp_path / "sound.py").write_text(PADDED.format(fault=""))
    case = f"{BACKWARD} batch=2 layout=right-padded"
    folder = explain("--case", case, "--impl", f"{tmp_path}/faulty.py:backward", *UNSHRUNK).out
    failed = reproduce(folder)
    assert re.match(f"FAILED: {says}", failed.stdout), failed.stdout + failed.stderr
    assert reproduce(folder, f"{tmp_path}/sound.py:backward").returncode == 0


@pytest.mark.long
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("example", "right", "wrong", "axes", "says"),
    [
        ("training", "weights * kept).swap", "weights).swap", "dropout=0.25", "dv"),
        (
            "torch",
            "sinks[:",
            "(2 * sinks - sinks.detach())[:",
            "sinks=true d_sinks=true",
            "d_sinks",
        ),
    ],
)
def test_the_script_takes_dropout_and_autograd(
    explain, needs, reproduce, tmp_path, example, right, wrong, axes, says
):
    needs("numpy", "torch")
    sound = EXAMPLES / f"{example}_attention.py"
    (tmp_path / "faulty.py").write_text(sound.read_text().replace(right, wrong))
    faulty = f"{tmp_path}/faulty.py:attention"
    folder = explain("--case", f"{BACKWARD} {axes}", "--impl", faulty, *UNSHRUNK).out
    failed = reproduce(folder)
    assert failed.stdout.startswith(f"FAILED: {says}: "), failed.stdout + failed.stderr
    assert reproduce(folder, f"{sound}:attention").returncode == 0
