"""attndiff.assert_attention, against attention in fp64 as NumPy computes it here."""

import re

import numpy as np
import pytest

from attndiff import CouldNotTestError, assert_attention

pytestmark = pytest.mark.unsanitized


def inputs(queries=20, keys=30, dtype="f2"):
    random = np.random.RandomState(0)
    shapes = (2, 4, queries, 32), (2, 2, keys, 32), (2, 2, keys, 32)
    return [random.randn(*shape).astype(dtype) for shape in shapes]


def attention(q, k, v, causal=True, bias=0.0):
    """With its log-sum-exp."""
    k, v = (np.repeat(x.astype("f8"), 2, axis=1) for x in (k, v))
    scores = q.astype("f8") @ k.swapaxes(2, 3) / np.sqrt(32) + bias
    queries, keys = scores.shape[2:]
    if causal:
        scores = np.where(np.tri(queries, keys, keys - queries, dtype=bool), scores, -np.inf)
    lse = np.logaddexp.reduce(scores, axis=-1)
    return (np.exp(scores - lse[..., None]) @ v).astype(q.dtype), lse.astype("f4")


def test_a_right_output_passes_and_one_wrong_row_is_named():
    q, k, v = inputs()
    out, lse = attention(q, k, v)
    assert_attention((out, lse), q, k, v, causal=True)
    lse[0, 1, 2] += 0.01
    with pytest.raises(AssertionError, match=r"log-sum-exp of 1 row .*sequence 0, head 1, query 2"):
        assert_attention((out, lse), q, k, v, causal=True)
    out[1, 3, 7] *= 1.02
    with pytest.raises(
        AssertionError, match=r"1 of 160 .*head 3, query 7\).* relative L2 up to 0.02"
    ):
        assert_attention(out, q, k, v, causal=True)


def test_declared_rounding_widens_the_budget_by_its_own_term():
    q, k, v = inputs()
    q *= 8
    exact = np.repeat(k, 2, axis=1).astype("f8").swapaxes(2, 3)
    exact = q.astype("f8") @ exact / np.sqrt(32)
    out, _ = attention(q, k, v, False, bias=exact.astype("f2") - exact)
    with pytest.raises(AssertionError):
        assert_attention(out, q, k, v, causal=False)
    assert_attention(out, q, k, v, causal=False, rounding="scores-16bit")


def test_a_budget_that_zeros_would_meet_is_no_pass():
    q, k, v = inputs()
    v *= np.float16(1e-7)
    with pytest.raises(CouldNotTestError, match="zeros would pass"):
        assert_attention(attention(q, k, v)[0], q, k, v, causal=True)


def test_nan_in_the_inputs_blames_no_row_that_it_may_reach_and_excuses_no_other():
    q, k, v = inputs()
    v[1, 0, 25, 3] = np.nan
    out, _ = attention(q, k, v)
    with pytest.raises(CouldNotTestError, match=r"inputs of 40 rows .*sequence 1, heads 0..1"):
        assert_attention(out, q, k, v, causal=True)
    out[1, 2, 0, 0] = np.nan
    with pytest.raises(AssertionError, match="NaN or infinity in 1 of 160 rows"):
        assert_attention(out, q, k, v, causal=True)


def test_tensors_of_pytorch_may_have_any_strides_and_gradients(torch):
    q, k, v = (torch.randn(2, 9, 4, 16).bfloat16().requires_grad_().transpose(1, 2) for _ in "qkv")
    mask = torch.rand(9, 9) > 0.3
    out = torch.nn.functional.scaled_dot_product_attention(q, k, v, mask)
    assert_attention(out, q, k, v, causal=False, mask=mask)
    with pytest.raises(AssertionError):
        assert_attention(out, q, k, v, causal=False, mask=mask.T)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"windwo": 3}, TypeError, "no keyword 'windwo'"),
        ({"window": 0}, ValueError, "window is 0, and must be at least 1"),
        ({"scale": float("nan")}, ValueError, "must be finite"),
        ({"rounding": "scores-16"}, ValueError, "did you mean 'scores-16bit'"),
        ({"sinks": np.zeros(3)}, ValueError, "sinks is [3], and must be a floating-point value"),
        ({"mask": np.ones((20, 29), bool)}, ValueError, "broadcast to [2, 4, 20, 30]"),
        ({"kv_lens": [30, 31]}, ValueError, "sequence 1 has 31 tokens from slot 0 of k"),
        ({"q_lens": [20]}, ValueError, "q_lens is [1], and must be int32"),
        ({"q_lens": [0, 0]}, ValueError, "the call has no query"),
        ({"page_table": np.array([[0], [1]])}, ValueError, "needs kv_lens"),
        (
            {"page_table": np.array([[0], [2]]), "kv_lens": [9, 9]},
            ValueError,
            "none of the cache's 2",
        ),
        (
            {"page_table": np.array([[0], [1]]), "kv_lens": [9, 31]},
            ValueError,
            "key 30 of sequence 1",
        ),
        ({"k_scale": 2.0}, ValueError, "must go with a quantised k"),
        ({"kv_format": "q8_0"}, ValueError, "k holds fp16, and not q8_0"),
        ({"sinks": "none"}, TypeError, "sinks is a str"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, error, message):
    q, k, v = inputs()
    with pytest.raises(error, match=re.escape(message)):
        assert_attention(attention(q, k, v)[0], q, k, v, causal=True, **options)


def test_heads_and_slots_in_the_wrong_order_are_refused():
    q, k, v = (x.swapaxes(1, 2) for x in inputs())
    with pytest.raises(ValueError, match=re.escape("[batch, heads, slots, head_dim]")):
        assert_attention(q, q, k, v, causal=True)


def gradients(dropout=0.0, lengths=(30, 30)):
    """The keywords of a call with sinks and a bias, and its gradients by autograd in fp64."""
    import torch

    torch.manual_seed(0)
    q, k, v = (torch.from_numpy(x) for x in inputs())
    leaves = [x.double().requires_grad_() for x in (q, k, v, torch.randn(4), torch.randn(20, 30))]
    keys, values = (x.repeat_interleave(2, dim=1) for x in leaves[1:3])
    kv_lens, kept = torch.tensor(lengths), torch.rand(2, 4, 20, 30) >= dropout
    scores = leaves[0] @ keys.mT / 32**0.5 + leaves[4]
    scores = scores.masked_fill(torch.arange(30) >= kv_lens[:, None, None, None], -torch.inf)
    weights = torch.cat([scores, leaves[3][:, None, None].expand(2, 4, 20, 1)], 3).softmax(3)
    out, d_out = (weights[..., :30] * kept / (1 - dropout)) @ values, torch.randn(q.shape).half()
    found = torch.autograd.grad(out, leaves, d_out.double())
    return {
        "out": out.half(),
        "q": q,
        "k": k,
        "v": v,
        "d_out": d_out,
        "causal": False,
        "sinks": leaves[3],
        "mask": leaves[4],
        "kv_lens": kv_lens,
        **dict(zip(("dq", "dk", "dv", "d_sinks", "d_mask"), (x.half() for x in found))),
        **({"dropout": dropout, "dropout_mask": kept} if dropout else {}),
    }


@pytest.mark.parametrize("dropout", [0.0, 0.25])
def test_each_gradient_is_judged(needs, dropout):
    needs("torch")
    call = gradients(dropout, lengths=(30, 17))
    call["dk"][1, :, 17:] = np.nan  # padding
    assert_attention(**call)
    assert_attention(**{**call, "out": None, "d_sinks": None, "d_mask": None})
    for name in ("dq", "dk", "dv", "d_sinks", "d_mask"):
        wrong = call[name].clone()
        wrong[1] *= 1.1
        with pytest.raises(AssertionError, match=name):
            assert_attention(**{**call, name: wrong})
    with pytest.raises(AssertionError, match="over budget"):
        assert_attention(**{**call, "out": call["out"] * 1.1})


def test_a_coarser_gradient_of_sinks_widens_no_other_budget(needs):
    needs("torch")
    call = gradients()
    call["d_sinks"] = call["d_sinks"].bfloat16()
    assert_attention(**call)
    with pytest.raises(AssertionError, match="dq"):
        assert_attention(**{**call, "dq": call["dq"] * 1.01})


def test_gradients_that_cannot_be_judged_do_not_pass(needs):
    needs("torch")
    call = gradients()
    for change, error, says in [
        ({"dk": None}, TypeError, "dk is None"),
        ({"d_out": None}, TypeError, "d_out is None"),
        ({"dv": call["dq"]}, ValueError, "dv is .* must be floating-point"),
        ({"sinks": None}, ValueError, "must go with floating-point sinks"),
        ({"dropout": 0.1}, ValueError, "dropout_mask"),
        ({"d_out": call["d_out"] / 0}, CouldNotTestError, "NaN or infinity already"),
    ]:
        with pytest.raises(error, match=says):
            assert_attention(**{**call, **change})
