"""Each adapter runs under `attndiff audit`, whose hook must read the same call back."""

import json
import os
import sys
from pathlib import Path

import pytest
from planted_bugs import plant

pytestmark = [pytest.mark.engines, pytest.mark.unsanitized]

VLLM, SGLANG, AITER = "vllm-0.36.0", "sglang-1.0.1", "amd-aiter-0.1.7.post2.dev18"
OLD_VLLM = "vllm-0.19.0"
STAND_INS = Path(__file__).parents[1] / "gpu_libraries/stand_ins"

PADDED = "layout=paged sequences=3/40+1/21"
STEP = f"{PADDED} packed_q=true"
PROMPTS = "layout=paged sequences=31/40+2/21 packed_q=true"
DECODE = "layout=paged batch=2 kv_len=40"
MLA = "v_in_k=true head_dim=576 v_head_dim=512 heads=16 kv_heads=1"
FP8 = "q_dtype=fp8-e4m3 kv_dtype=fp8-e4m3 dtype=bf16"
REAL = {
    (VLLM, "vllm-unified"): (
        f"{STEP} kv_heads=2 sinks=true window=9 kv_dtype=fp8-e4m3",
        f"{PROMPTS} kv_heads=2 chunk=16 softcap=2 kv_dtype=int8 kv_scale=token",
    ),
    (VLLM, "vllm-paged"): (
        f"{STEP} kv_tiles=keys window=9",
        f"{DECODE} kv_tiles=both kv_dtype=fp8-e4m3",
    ),
    (VLLM, "vllm-mla"): (f"{DECODE} {MLA} lse=true",),
    (SGLANG, "sglang-decode"): (f"{DECODE} kv_heads=2 sinks=true window=9",),
    (SGLANG, "sglang-extend"): (
        f"{PROMPTS} window=9 softcap=2 lse=true",
        "layout=paged sequences=7/40+5/21 mask=tree",
    ),
    (AITER, "aiter-kvcache"): (f"{DECODE} kv_heads=2",),
}
# These run only on a GPU, so their stand-ins answer.
STOOD_IN = {
    "flash-attn": (
        "q_len=7 window=9 softcap=2 lse=true",
        "layout=packed batch=3 q_len=40 causal=false window_right=3 alibi=drawn",
        f"{PADDED} page_size=256",
    ),
    "flash-attn-kvcache": (
        "layout=left-padded batch=3 alibi=true",
        f"{DECODE} page_size=256 lse=true",
    ),
    "aiter-flash": ("q_len=7 sinks=true window=9", "layout=packed batch=3 q_len=9 softcap=2"),
    "aiter-paged": (f"{DECODE} window=9 softcap=2",),
    "aiter-unified": (f"{PADDED} sinks=true window=9 kv_dtype=fp8-e4m3",),
    "aiter-batch-prefill": (f"{STEP} window=9 sinks=true", f"{STEP} {FP8}"),
    "aiter-ragged": (f"{DECODE} softcap=2",),
    "aiter-mla": (
        f"{DECODE} {MLA} dtype=bf16",
        f"layout=paged sequences=2/40+2/21 packed_q=true {MLA} {FP8}",
    ),
    "aiter-mla-prefill": (f"{PROMPTS} {MLA} dtype=bf16",),
    "aiter-mla-prefill-fp8": (
        f"layout=packed batch=2 q_len=9 heads=16 head_dim=192 v_head_dim=128 {FP8}",
    ),
}


@pytest.fixture
def audit_adapter(attndiff, build, releases, tmp_path):
    """Returns the audit, and the results of the run under it."""

    def audit_adapter(impl, *arguments, path):
        flags = "--device=cpu", "--python", sys.executable, "--timeout=2m", "--repeat=0"
        command = build / "attndiff", "run", *arguments, "--impl", impl, *flags, "--out=inner"
        env = {"PYTHONPATH": os.pathsep.join(map(str, path)), "OMP_NUM_THREADS": "1"}
        audit = attndiff("audit", "--out", "out", "--", *command, env=env)
        return audit, list(
            map(json.loads, (tmp_path / "inner/results.jsonl").read_text().splitlines())
        )

    return audit_adapter


def assert_read_back(audit, inner, impl):
    assert [result["verdict"] for result in inner] == ["pass"] * len(inner), audit.stdout
    seen = [(result["impl"], result["verdict"], bool(result["part"])) for result in audit.results]
    assert seen == [(impl, "pass", False), (impl, "pass", True)] * len(inner), audit.stdout
    for whole, own in zip(audit.results[::2], inner):
        assert whole["lse_ratio"] is not None or own["lse_ratio"] is None
        if whole["case"]["dtype"] == own["case"]["dtype"]:  # a stand-in may return a wider one
            assert whole["rounding"] == own["rounding"]
            assert whole["rel_l2"] == pytest.approx(own["rel_l2"], rel=1e-4)


@pytest.mark.parametrize(("release", "impl"), REAL)
def test_a_real_kernel_errs_through_its_hook_as_through_its_adapter(
    audit_adapter, releases, release, impl
):
    path = releases / release, releases / "shared", Path(__file__).with_name("twice")
    cases = (f"--case={case}" for case in REAL[release, impl])
    assert_read_back(*audit_adapter(impl, *cases, path=path), impl)


@pytest.mark.parametrize("impl", STOOD_IN)
def test_a_stand_in_errs_through_its_hook_as_through_its_adapter(audit_adapter, suite, impl):
    config = suite(json.dumps({"extends": impl, "options": {"allow_cpu": True}}))
    cases = (f"--case={case}" for case in STOOD_IN[impl])
    path = STAND_INS, Path(__file__).with_name("twice")
    assert_read_back(*audit_adapter(config, *cases, path=path), impl)


def test_a_bug_planted_in_vllm_is_found_and_its_adapter_shows_it(audit_adapter, releases, tmp_path):
    plant(releases / VLLM, tmp_path / "planted")
    audit, inner = audit_adapter(
        "vllm-unified", "engines-small", path=(tmp_path / "planted", releases / "shared")
    )
    verdicts = [result["verdict"] for result in inner if result["verdict"] != "unsupported"]
    assert audit.code == 1 and "wrong" in verdicts and audit.verdicts == verdicts, audit.stdout
    [stored] = [result for result in audit.results if result["stored"]]
    assert (stored["command"]["implementations"], stored["case"]["layout"]) == (
        ["vllm-unified"],
        "paged",
    )


@pytest.mark.parametrize(
    ("release", "impl", "of_empty"),
    [(VLLM, "vllm-merge", "pass"), (SGLANG, "sglang-merge", "wrong")],
)
def test_a_merge_is_judged(audit_adapter, releases, release, impl, of_empty):
    """SGLang 40903 gives NaN where both parts are empty."""
    merge = "--case=operator=merge-states parts=2 batch=3 q_len=7 lse=true empty_parts="
    path = releases / release, releases / "shared", Path(__file__).with_name("twice")
    audit, inner = audit_adapter(impl, f"{merge}some", f"{merge}all", path=path)
    assert [result["verdict"] for result in inner] == ["pass", of_empty], audit.stdout
    assert audit.verdicts[:3] == ["pass", "pass", of_empty], audit.stdout
    whole, part, *_ = audit.results
    assert (whole["impl"], whole["rows_checked"], part["part"]) == (impl, 84, "some sequences")
    assert whole["budget_ratio"] == pytest.approx(inner[0]["budget_ratio"], rel=0.6)
    assert of_empty == "pass" or "For its cause and a reproducer" in audit.stdout


HOOKED_GATHER = """
from functools import cached_property

from attndiff.auditing.observing import hooked
from attndiff.conventions.token_wise import VLLM_GATHER
from vllm_cache import Gather


class Hooked(Gather):
    @cached_property
    def backend(self):
        # The adapter does not import the function's module, which works only on ROCm.
        found = Gather.backend.func(self)
        found.cp_mha_gather_cache = hooked(found.cp_mha_gather_cache, VLLM_GATHER, "excerpt")
        return found
"""


@pytest.mark.parametrize(("release", "of_fp8"), [(VLLM, "pass"), (OLD_VLLM, "wrong")])
def test_a_gather_is_judged(audit_adapter, build, releases, suite, tmp_path, release, of_fp8):
    """The old release has vLLM 39122."""
    (tmp_path / "hooked.py").write_text(HOOKED_GATHER)
    config = suite(json.dumps({"extends": "vllm-gather", "path": f"{tmp_path}/hooked.py:Hooked"}))
    cases = (f"--case={PADDED} kv_heads=2 kv_dtype={dtype}" for dtype in ("same", "fp8-e4m3"))
    adapters = build / "share/attndiff/adapters"
    path = releases / release, releases / "shared", adapters, Path(__file__).with_name("twice")
    audit, inner = audit_adapter(config, *cases, path=path)
    assert [result["verdict"] for result in inner] == ["pass", of_fp8], audit.stdout
    assert audit.verdicts == 2 * ["pass"] + 2 * [of_fp8], audit.stdout
