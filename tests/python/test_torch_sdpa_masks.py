"""Masks, ALiBi and odd views, as the SDPA adapter puts them to PyTorch."""

import ctypes
from collections import Counter

import pytest

pytestmark = pytest.mark.usefixtures("needs_torch")

PLACES = {
    "batch": 3,
    "q_len": "[7, 30]",
    "kv_heads": 2,
    "align": "[bottom-right, top-left]",
    "layout": "[dense, right-padded, left-padded]",
}
MASKS = {"mask": "[boolean, additive]", "mask_shape": "[k, hk, bqk, bhqk]"}


@pytest.mark.parametrize("impl", ["torch-flash", "torch-math"])
def test_the_cpu_back_ends_pass_with_every_mask_and_view(sweep, impl):
    run = sweep(
        impl,
        {**PLACES, "chunk": "[none, 6]", "inputs": "telescope"},
        {**PLACES, "causal": "false", "window": 4, "window_right": 2},
        {**PLACES, "alibi": "true", "mask": "additive", "mask_shape": "bk", "dtype": "bf16"},
        {**PLACES, **MASKS, "q_len": 7, "align": "bottom-right", "causal": "[false, true]"},
        {"batch": 5, "layout": "left-padded", "lengths": "with-empty"},
        {"mask": "boolean", "masked_rows": "true", "causal": "false"},
        {"misalign": 3, "row_gap": 5, "k_order": "bshd", "out_order": "bshd", "dtype": "fp16"},
        {"fused_qkv": "true", "kv_heads": 2, "nan": "[q, k, v]"},
    )
    assert Counter(run.verdicts) == {"pass": 102}, run.stdout


def test_each_case_takes_the_plainest_route_that_says_the_same(sweep):
    full = {"causal": "false"}
    routes = [
        ({"q_len": 5, "align": "top-left"}, "is_causal"),
        ({"chunk": 20}, "is_causal"),
        ({"chunk": 19}, "additive mask"),
        ({**full, "window_right": 19}, "no mask"),
        ({**full, "window_right": 18}, "additive mask"),
        ({**full, "mask": "additive", "mask_dtype": "fp32", "dtype": "fp16"}, "the case's mask"),
        ({"mask": "boolean"}, "boolean mask"),
        ({"mask": "boolean", "alibi": "true"}, "additive mask"),
        ({"v_head_dim": 48}, "is_causal"),
        # The forms in which the efficient back end is known to fail on a GPU.
        ({"layout": "right-padded", "padding": 0}, "additive mask"),
        (
            {
                "q_len": 65,
                "kv_len": 256,
                "align": "top-left",
                "kv_heads": 1,
                "kv_broadcast": "true",
            },
            "is_causal, KV head broadcast",
        ),
    ]
    run = sweep("torch-math", *(matrix for matrix, _ in routes))
    assert [result["path"] for result in run.results] == [f"math, {path}" for _, path in routes]
    # The two limits that hide no key cannot show in the output.
    assert Counter(run.verdicts) == {"pass": 9, "inconclusive": 2}


def test_what_pytorch_does_not_take_is_unsupported(sweep):
    needs = [
        ({"v_head_dim": 48}, "PyTorch declined"),
        ({"mask": "additive", "mask_dtype": "bf16"}, "no torch.bfloat16 mask with torch.float32"),
        ({"softcap": 2}, "it does not take softcap"),
        ({"lse": "true"}, "returns no log-sum-exp"),
    ]
    run = sweep("torch-flash", *(matrix for matrix, _ in needs))
    assert run.verdicts == ["unsupported"] * 4
    assert all(text in result["message"] for (_, text), result in zip(needs, run.results))


def test_an_old_release_declines_a_wider_mask_and_fails_on_fully_masked_rows(sweep, torch_231):
    # With few keys, the mask would hide some whole rows by chance.
    masked = {"batch": 2, "q_len": 3, "kv_len": 500, "causal": "false", "mask": "additive"}
    run = sweep(
        "torch-math",
        {**masked, "alibi": "[false, true]", "layout": "[dense, left-padded]", "lengths": "equal"},
        {**masked, "mask_dtype": "fp32", "dtype": "bf16"},
        {**masked, "masked_rows": "true"},
        python=torch_231,
    )
    assert run.verdicts == ["pass"] * 4 + ["unsupported", "wrong"]


def test_alibi_goes_in_a_16_bit_mask_only_while_that_is_exact():
    # Not through the program, which asks for such a mask only on a GPU.
    import torch

    from attndiff.abi import Access, Format
    from attndiff.call import Buffer, Call
    from attndiff.torch_mask import build_mask

    def mask_for(keys):
        shapes = {"q": (1, 1, 1, 8), "k": (1, 1, keys, 8), "alibi_slopes": (1,)}
        buffers = {name: Buffer(0, Format.BF16, Access.IN, s, ()) for name, s in shapes.items()}
        views = {"q": torch.empty(0), "alibi_slopes": torch.tensor([0.5])}
        return build_mask(Call("attention", {}, {}, buffers), views, torch.bfloat16)

    assert mask_for(257).flatten().tolist() == [-distance / 2 for distance in range(256, -1, -1)]
    with pytest.raises(NotImplementedError, match="would round it"):
        mask_for(258)


def test_a_staged_tensor_keeps_its_misalignment_and_a_refusal_its_writes():
    from attndiff.abi import GUARD_BYTES, Access, Format
    from attndiff.call import Buffer, Call
    from attndiff.settings import read_settings
    from attndiff.torch_arrays import TorchArrays

    options = {"attndiff.target": "a.py:f", "attndiff.device": "cpu", "staging": "true"}
    arrays = TorchArrays(read_settings(options))
    memory = (ctypes.c_float * GUARD_BYTES)()
    first = (GUARD_BYTES + -ctypes.addressof(memory) % 256) // 4 + 3
    cache = Buffer(ctypes.addressof(memory) + 4 * first, Format.FP32, Access.INOUT, (2,), (5,))
    with pytest.raises(ValueError), arrays.views(Call("", {}, {}, {"k": cache})) as views:
        assert views["k"].data_ptr() % 64 == 12
        views["k"][1] = 7
        assert not any(memory)
        raise ValueError
    assert memory[first + 5] == 7
