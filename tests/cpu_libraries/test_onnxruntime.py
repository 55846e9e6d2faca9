"""The current ONNX Runtime, and 1.24.2 with its known faults."""

import sys

import pytest
from outcomes import cases_with, judged, reasons

pytestmark = pytest.mark.libraries

SMALL = {"q_len": 9, "kv_len": 70, "kv_heads": 2, "dtype": "fp32", "inputs": "normal"}
STEPS = {**SMALL, "operator": "cached-attention", "chunks": 1, "decodes": 1, "rope": "half"}


@pytest.fixture(autouse=True)
def libraries(needs):
    needs("onnx", "onnxruntime")


@pytest.mark.parametrize("impl", ["ort-gqa", "ort-attention"])
def test_smoke_passes(drive, impl):
    import onnxruntime

    run = drive("run", "smoke", impl=impl)
    assert len(judged(run)) >= 70
    version = f"onnxruntime {onnxruntime.__version__} on CPUExecutionProvider"
    assert run.record["implementations"][0]["version"] == version


def test_padded_prompts_caches_and_refusals_pass(drive):
    run = drive("run", "padded-prompt", "--set", "head_dim=64", impl="ort-gqa")
    assert {case["kv_dtype"] for case in judged(run)} == {"same", "int8"}
    assert sum(result["checks"].get("refusal") == "pass" for result in run.results) == 24


def test_a_cache_is_one_buffer_even_if_it_is_staged(drive):
    cases = [{**STEPS, "kv_dtype": ["same", "int8"], "kv_scale": "head"}]
    run = drive("run", cases, impl="ort-gqa", staging=True)
    assert [result["checks"]["cache"] for result in run.results] == ["pass", "pass"]


def test_plain_attention_is_mapped_onto_a_step(drive):
    matrices = [
        {"alibi": True, "chunk": 48, "window": 30, "softcap": 1, "sinks": True},
        {"mask": ["boolean", "additive"], "mask_shape": "hqk", "kv_len": 300},
        {"batch": 3, "q_len": [1, "same"], "layout": "right-padded", "out_order": "bshd"},
        {
            "kv_dtype": "int8",
            "kv_scale": ["tensor", "head"],
            "row_gap": 3,
            "dtype": ["fp32", "fp16"],
        },
    ]
    assert len(judged(drive("run", [{**SMALL, **m} for m in matrices], impl="ort-gqa"))) == 9


@pytest.mark.parametrize(
    ("options", "window"),
    [
        ({"mask": "boolean"}, "boolean mask"),
        ({"opset": 25}, "is_causal, window attributes, past_key"),
    ],
)
def test_attention_gets_a_mask_only_where_it_has_no_other_way(drive, options, window):
    routes = [
        ({"align": "top-left", "softcap": 1, "v_head_dim": 32}, "is_causal"),
        ({"mask": "additive", "kv_len": 300}, "is_causal, past_key, the case's mask"),
        ({"batch": 3, "q_len": 1, "layout": "right-padded"}, "nonpad_kv_seqlen"),
        ({"batch": 3, "layout": "packed", "alibi": True}, "additive mask"),
        ({"window": 20}, window),
    ]
    run = drive("run", [{**SMALL, **axes} for axes, _ in routes], impl="ort-attention", **options)
    assert len(judged(run)) == len(routes)
    paths = [result["path"].removeprefix("CPUExecutionProvider, ") for result in run.results]
    assert paths == [path for _, path in routes]


@pytest.mark.parametrize("impl", ["ort-gqa", "ort-attention"])
def test_a_provider_that_would_leave_the_work_to_the_cpu_does_not_pass(drive, impl):
    # It is in every wheel, and has no kernels.
    run = drive("run", [SMALL], impl=impl, provider="AzureExecutionProvider")
    [reason] = reasons(run)
    assert (run.code, reason.endswith("so the CPU would do the work")) == (125, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"provider": "ROCMExecutionProvider"}, "has no provider 'ROCMExecutionProvider'; it has"),
        ({"provider_options": "device_id"}, "did not load: option 'provider_options' must be NAME"),
        ({"provider_options": "device_id=1"}, "CPUExecutionProvider takes no 'provider_options'"),
        ({"memory": "cuda"}, "no 'memory' but cpu"),
        ({"thread": 2}, "did not load: unknown option 'thread'"),
    ],
)
def test_a_wrong_option_is_named(drive, options, words):
    run = drive("run", [SMALL], impl="ort-gqa", **options)
    assert (run.code, words in run.stderr) == (125, True), run.stderr


def test_the_shipped_suite_catches_both_faults_of_1242_and_passes_today(drive, ort_1242):
    arguments = ["run", "masks-and-sums", "--set", "dtype=fp32"]
    old = drive(*arguments, impl="ort-attention", python=ort_1242)

    def is_faulty(case):
        hides_keys = case["mask"] != "none" or case["layout"] != "dense" or case["window"] != "none"
        hides_keys |= case["causal"] and case["q_len"] != 1
        has_empty_row = case["masked_rows"] or (case["causal"] and case["kv_len"] == 5)
        return has_empty_row or (case["softcap"] == 1 and hides_keys)

    cases = [result["case"] for result in old.results]
    assert cases_with(old, "wrong", "error", "crash") == list(filter(is_faulty, cases))
    assert {case["softcap"] for case in cases_with(old, "wrong")} == {1, "none"}
    assert judged(drive(*arguments, impl="ort-attention")) == cases


@pytest.mark.parametrize("axes", ["softcap=1", "masked_rows=true"])
def test_the_reproducer_fails_on_1242_and_passes_today(confirm, ort_1242, axes):
    case = f"q_len=8 kv_len=8 heads=2 head_dim=16 dtype=fp32 causal=false mask=additive {axes}"
    reproduce = confirm(case, "ort-attention", python=ort_1242)
    assert "over budget" in reproduce().stdout
    assert reproduce(python=sys.executable).returncode == 0
