import sys
from collections import Counter

import pytest

pytestmark = pytest.mark.usefixtures("needs_torch")

EVERY_ROUTE = {
    "batch": 3,
    "q_len": "[1, 7, same]",
    "kv_len": 70,
    "kv_heads": "[1, 2, 4]",
    "layout": "[dense, right-padded, left-padded]",
    "window": "[none, 9]",
    "inputs": "[normal, telescope]",
}


def config(write, options):
    path = "${data}/adapters/torch_sdpa.py:Sdpa"
    return write("sdpa.yaml", f"version: 1\nname: sdpa\npath: {path}\noptions: {options}\n")


@pytest.mark.parametrize("impl", ["torch-flash", "torch-math"])
def test_the_cpu_back_ends_pass_on_every_route(sweep, impl):
    run = sweep(
        impl,
        {**EVERY_ROUTE, "dtype": "[fp32, fp16, bf16]"},
        {"batch": 3, "causal": "false", "scale": 0.3, "layout": "[dense, left-padded]"},
        {"q_len": 30},
    )
    assert Counter(run.verdicts) == {"pass": 327}


def test_an_old_release_passes_with_a_boolean_mask_and_no_enable_gqa(sweep, write, torch_231):
    run = sweep(config(write, "{backend: flash, mask: boolean}"), EVERY_ROUTE, python=torch_231)
    assert Counter(run.verdicts) == {"pass": 108}
    assert {
        "flash, boolean mask, KV heads repeated",
        "flash, is_causal, KV head broadcast",
    } <= {result["path"] for result in run.results}


def test_a_mask_is_used_only_where_nothing_else_says_the_same(sweep):
    routes = [
        ({}, "math, is_causal"),
        ({"causal": "false"}, "math, no mask"),
        ({"q_len": 1}, "math, no mask"),
        ({"q_len": 2}, "math, additive mask"),
        ({"q_len": 1, "window": 20}, "math, no mask"),
        ({"q_len": 1, "window": 19}, "math, additive mask"),
        ({"kv_heads": 2}, "math, is_causal, enable_gqa"),
    ]
    run = sweep("torch-math", *(matrix for matrix, _ in routes))
    assert [result["path"] for result in run.results] == [path for _, path in routes]
    # The window that hides no key cannot show in the output.
    assert Counter(run.verdicts) == {"pass": 6, "inconclusive": 1}


def test_what_sdpa_cannot_express_or_hold_is_not_run(sweep):
    run = sweep(
        "torch-math",
        {"sinks": "true"},
        {"splits": 2},
        {"batch": 2, "layout": "packed"},
        {"kv_len": "256k", "heads": 2, "kv_heads": 1, "inputs": "telescope"},
    )
    assert run.verdicts == ["unsupported"] * 4
    assert "GiB of host memory for the scores" in run.results[3]["message"]


def test_a_declined_call_gives_pytorchs_reason_and_other_errors_stay_errors(sweep, write):
    # The CPU's flash back end declines no case that the harness makes, so these calls are made up.
    impl = write(
        "declined.py",
        """
        import sys
        from pathlib import Path
        import attndiff
        sys.path.append(str(Path(attndiff.__file__).parents[2] / "adapters"))
        from torch_sdpa import forced, scaled_dot_product_attention

        def f(q, k, v, *, causal):
            with forced("flash"):
                if causal:
                    return scaled_dot_product_attention(q, k, v[..., :8])
                return scaled_dot_product_attention(q, k, v.half())
        """,
    )
    declined, failed = sweep(f"{impl}:f", {"causal": "[true, false]"}).results
    assert (declined["verdict"], failed["verdict"]) == ("unsupported", "error")
    assert "PyTorch declined: Flash attention requires q,k,v to have" in declined["message"]
    assert "Triggered internally" not in declined["message"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("{backend: cudnn}", "PyTorch has no cudnn back end on the CPU"),
        ("{backend: fast}", "must be one of flash, efficient, cudnn, math, not 'fast'"),
    ],
)
def test_a_back_end_that_does_not_exist_is_never_replaced(sweep, write, options, message):
    run = sweep(config(write, options))
    assert run.code == 125
    assert message in run.stdout + run.stderr


def test_asking_for_a_gpu_that_pytorch_does_not_see_never_falls_back(monkeypatch):
    # Not through the program, which stops earlier unless it sees a GPU itself.
    import torch

    from attndiff.settings import read_settings
    from attndiff.torch_arrays import TorchArrays

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    settings = read_settings({"attndiff.target": "/a:b/mine.py:f", "attndiff.device": "gpu"})
    with pytest.raises(NotImplementedError, match="sees no GPU"):
        TorchArrays(settings)


def bisect(attndiff, python):
    search = "sliding-window --impl torch-flash --axis kv_len --range 1..4k --device cpu"
    return attndiff("bisect", *search.split(), "--max-modulus=1", "--python", python)


def test_bisect_finds_the_nan_of_pytorch_2_3_1_from_522_keys(attndiff, torch_231):
    run = bisect(attndiff, torch_231)
    assert run.code == 1
    assert {search["failing"][0]["first"] for search in run.searches} == {522}


def test_bisect_finds_nothing_on_the_current_pytorch(attndiff):
    run = bisect(attndiff, sys.executable)
    assert run.code == 0
    assert run.searches and not any(search["failing"] for search in run.searches)
