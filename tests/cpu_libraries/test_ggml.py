"""conda-forge's llama.cpp, build 9222."""

import os
from pathlib import Path

import pytest
from outcomes import cases_with, judged, reasons

pytestmark = [pytest.mark.libraries, pytest.mark.usefixtures("ggml")]

SMALL = {"batch": 2, "q_len": 9, "kv_len": 70, "kv_heads": 2, "inputs": "normal"}
CONVENTIONS = [
    {**SMALL, **axes}
    for axes in [
        {"layout": ["right-padded", "left-padded", "packed"], "window": 20, "alibi": True},
        {"layout": ["dense", "packed"], "mask": "additive", "mask_shape": "bhqk", "sinks": True},
        {"mask": "boolean", "mask_shape": ["k", "hqk"], "masked_rows": True, "sinks": True},
        {"causal": False, "window_right": 3, "align": ["bottom-right", "top-left"], "chunk": 16},
        {"softcap": 1, "sinks": True, "scale": 0.3, "v_head_dim": 32, "q_len": [1, 64]},
        {"dtype": ["fp32", "bf16"], "k_order": "bshd", "row_gap": 3, "misalign": 1},
        {"kv_heads": 1, "kv_broadcast": True},
        {"kv_dtype": ["q8_0", "q4_0"], "sinks": True, "inputs": ["normal", "telescope"]},
    ]
]


@pytest.mark.parametrize("impl", ["ggml-flash", "ggml-unfused"])
def test_smoke_passes_but_for_pages_and_splits(drive, impl):
    run = drive("run", "smoke", impl=impl)
    assert len(judged(run)) >= 100
    assert set(reasons(run)) == {"it does not take page_table", "it does not take splits"}
    assert run.record["implementations"][0]["version"].startswith("ggml 0.12.0 (")


@pytest.mark.parametrize(
    ("impl", "options"),
    [
        ("ggml-flash", {}),
        ("ggml-flash", {"pad_keys": 256, "precision": "default"}),
        ("ggml-unfused", {}),
    ],
)
def test_every_convention_is_mapped(drive, impl, options):
    assert len(judged(drive("run", CONVENTIONS, impl=impl, **options))) == 18


@pytest.mark.parametrize(
    ("impl", "in_fp16"),
    [("ggml-flash", "fp16-accumulator"), ("ggml-unfused", "normalised-weights-fp16")],
)
def test_each_cache_passes_with_only_the_rounding_that_it_gets(drive, impl, in_fp16):
    cases = [{**SMALL, "dtype": ["fp16", "bf16", "fp32"], "kv_dtype": ["same", "q8_0"]}]
    declared = {
        (result["case"]["dtype"], result["case"]["kv_dtype"]): result["rounding"]
        for result in drive("run", cases, impl=impl).results
        if result["verdict"] == "pass"
    }
    assert declared == {
        ("fp16", "same"): [in_fp16],
        ("bf16", "same"): [],
        ("fp32", "same"): [],
        **{(dtype, "q8_0"): ["q-int8"] for dtype in ("fp16", "bf16", "fp32")},
    }


@pytest.mark.parametrize(
    ("impl", "axes", "reason"),
    [
        ("ggml-flash", {"alibi": True, "heads": 6}, "ggml makes its own ALiBi slopes"),
        ("ggml-unfused", {"alibi": "drawn"}, "ggml makes its own ALiBi slopes"),
        ("ggml-flash", {"alibi": True, "kv_len": 2100}, "in fp16, which would round it"),
        ("ggml-unfused", {"layout": "packed", "nan": "k"}, "which a NaN would pass through"),
        ("ggml-unfused", {"kv_len": 5}, "takes no row that sees no key"),
    ],
)
def test_what_cannot_be_said_exactly_is_unsupported(drive, impl, axes, reason):
    run = drive("run", [{**SMALL, **axes}], impl=impl)
    [given] = reasons(run)
    assert (run.code, reason in given) == (125, True)


def test_a_back_end_that_would_leave_the_work_to_the_cpu_does_not_pass(drive):
    run = drive("run", [SMALL], impl="ggml-flash", backend="BLAS")
    assert run.code == 125
    assert reasons(run) == [
        "BLAS declines this FLASH_ATTN_EXT, so llama.cpp would hand it to the CPU"
    ]


SPOILS_ITS_COPY = """
import ctypes, sys
sys.path.insert(0, {adapters!r})
import ggml_attention

class Ggml(ggml_attention.Ggml):
    def _build(self, graph, call, buffers):
        out = super()._build(graph, call, buffers)
        ggml, (k, buffer) = graph.ggml, graph._inputs[1]
        compute = vars(self).setdefault("compute", ggml.backend_graph_compute)

        def spoil(*arguments):
            status = compute(*arguments)
            if buffer.shape[2] == 71:
                ggml.backend_tensor_set(k, ctypes.byref(ctypes.c_float(9)), 0, 4)
            return status

        ggml.backend_graph_compute = spoil
        return out
"""


def test_a_change_to_an_uploaded_input_is_read_back(drive, suite, tmp_path):
    adapters = str(Path(__file__).resolve().parents[2] / "kernels/adapters")
    (tmp_path / "spoils.py").write_text(SPOILS_ITS_COPY.format(adapters=adapters))
    cases = [{**SMALL, "kv_len": [70, 71], "dtype": "fp32"}]
    run = drive("run", cases, impl=str(suite("path: spoils.py:Ggml")), staging=True)
    assert [result["checks"]["inputs"] for result in run.results] == ["pass", "wrong"]
    assert not any("guards" in result["checks"] for result in run.results)


def test_the_library_is_found_beside_llama_server(drive, ggml):
    env = {"ATTNDIFF_GGML": "", "PATH": f"{ggml}/bin:{os.defpath}"}
    assert len(judged(drive("run", [SMALL], impl="ggml-flash", env=env))) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"library": "nowhere"}, "did not load: nowhere does not exist"),
        ({"library": os.path.dirname(__file__)}, "holds no libggml.so"),
        ({"library": __file__}, "cannot load"),
        ({"backend": "ROCm9"}, "has no device 'ROCm9'; it has "),
        ({"threads": 0}, "did not load: option 'threads' must be a number from 1"),
    ],
)
def test_a_wrong_option_is_named(drive, options, words):
    run = drive("run", [SMALL], impl="ggml-flash", **options)
    assert (run.code, words in run.stderr) == (125, True), run.stderr


def test_the_shipped_suite_catches_the_known_faults_and_nothing_else(drive):
    run = drive("run", "masks-and-sums", "--set", "dtype=fp16", impl="ggml-flash", threads=1)

    def is_faulty(case):
        if case["inputs"] == "offset":  # only the kernel for 64 queries or more sums in fp32
            return case["kv_len"] >= 4096 and case["q_len"] != 64
        is_unmasked = not case["causal"] and case["mask"] == "none"
        return is_unmasked and case["q_len"] == 64 and case["kv_len"] % 64 != 0

    cases = [result["case"] for result in run.results]
    assert cases_with(run, "wrong", "error", "crash") == list(filter(is_faulty, cases))
    kinds = {(case["softcap"], case["nan"]) for case in cases_with(run, "wrong")}
    assert kinds == {(1, "none"), ("none", "none"), ("none", "q")}


@pytest.mark.parametrize(
    ("case", "cure"),
    [
        ("q_len=64 kv_len=65 heads=1 causal=false softcap=1", "pad_keys=256"),
        ("kv_len=4k heads=1 inputs=offset", "graph=unfused"),
        ("kv_len=700 heads=2 inputs=long-tail", "graph=unfused"),
    ],
)
def test_the_reproducer_shows_a_known_fault_and_a_way_around_it(confirm, ggml, case, cure):
    reproduce = confirm(case, "ggml-flash", threads=1)
    assert reproduce().returncode == 2  # its ggml must be found anew
    found = ["--option", f"library={ggml}"]
    assert "over budget" in reproduce(*found).stdout
    assert reproduce(*found, "--option", cure).returncode == 0
