"""The backward pass and dropout of plain functions, and of PyTorch's adapters on the CPU."""

from collections import Counter
from pathlib import Path

import pytest

import attndiff

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"
OWN_BACKWARD = EXAMPLES / "training_attention.py"
BACKWARD = {"operator": "attention-backward", "kv_heads": 2}
BOTH = {"operator": "[attention, attention-backward]"}

pytestmark = pytest.mark.usefixtures("needs_numpy")

# Each `scale` chooses another way to compute the same output.
AUTOGRAD = """
import torch, torch.utils.checkpoint
from torch.nn.functional import scaled_dot_product_attention as sdpa

class DoubledGradient(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.clone())
    backward = staticmethod(lambda ctx, gradient: 2 * gradient)

class Broken(DoubledGradient):
    backward = staticmethod(lambda ctx, gradient: 1 / 0)

class Forgetful(DoubledGradient):
    backward = staticmethod(lambda ctx, gradient: None)

def f(q, k, v, *, scale, mask=None, dropout=0.0):
    if scale == 1: q = torch.from_numpy(q.numpy())
    if scale == 2: k = k.detach()
    if scale == 3: k = DoubledGradient.apply(k)
    if scale == 4: k = Broken.apply(k)
    if scale == 5: raise ValueError("always")
    if scale == 8: k = Forgetful.apply(k)
    if not q.requires_grad: torch.rand(1)  # another mask, as the efficient kernel may draw
    out = sdpa(q, k, v, mask, dropout, scale=scale, enable_gqa=True)
    if scale == 0.25: out = torch.utils.checkpoint.checkpoint(torch.clone, out, use_reentrant=True)
    if scale == 6: out = out.mul_(1)
    return out.detach() if scale == 7 else out
"""


def test_a_function_that_names_d_out_returns_the_gradients(sweep):
    shapes = {"q_len": "[1, same, 30]", "dtype": "[fp32, bf16]"}
    run = sweep(f"{OWN_BACKWARD}:attention", {**BACKWARD, **shapes}, {**BOTH, "dropout": 0.25})
    assert Counter(run.verdicts) == {"pass": 8}, run.stdout


def test_what_a_function_lacks_for_the_backward_pass_is_named(sweep, function):
    forward = function("q: np.ndarray, k, v, *, causal, scale, dropout=0", "raise OSError")
    assert [r["message"] for r in sweep(forward, BACKWARD, {"dropout": 0.5}).results] == [
        "f() has no keyword 'd_out', and NumPy has no autograd",
        "f() has no keyword 'dropout_seed'",
    ]
    backward = function(
        "d_out: np.ndarray, q, k, v, *, causal, sinks, dropout, dropout_seed, return_d_sinks",
        "return q, q, v",
    )
    run = sweep(
        backward,
        BACKWARD,
        {**BACKWARD, "sinks": "true", "d_sinks": "true"},
        {**BACKWARD, "deterministic": "true", "kv_len": 21},
        {**BACKWARD, "dropout": 0.5},
    )
    assert run.verdicts == ["error", "error", "unsupported", "unsupported"]
    endings = (
        "expected [1, 2, 20, 32], which is for dk that of k",
        "f() must return (dq, dk, dv, d_sinks) if return_d_sinks is true",
        "f() has no keyword 'deterministic'",
        "it does not list the operator 'attention'",
    )
    for result, ending in zip(run.results, endings):
        assert result["message"].endswith(ending)


def test_autograd_differentiates_what_it_can_and_says_why_not_the_rest(sweep, write, needs_torch):
    full = {**BACKWARD, "causal": "false"}
    run = sweep(
        f"{write('mine.py', AUTOGRAD)}:f",
        {**full, "scale": "[1, 2, 3, 4, 5, 6, 7, 8, 0.25]"},
        {**full, "mask": "additive", "d_mask": "true", "mask_shape": "[k, bhqk]"},
        {**full, **BOTH, "dropout": 0.25},
        {"causal": "false", "dropout": 0.25, "scale": 1},
    )
    expected = [
        ("unsupported", "mine.py:15: RuntimeError: Can't call numpy()"),
        ("unsupported", "autograd cannot differentiate f(): no gradient reaches k"),
        ("wrong", "dk"),
        ("error", "mine.py:9: ZeroDivisionError"),
        ("error", "mine.py:19: ValueError: always"),
        ("unsupported", "modified by an inplace operation"),
        ("unsupported", "its output has no grad_fn"),
        ("wrong", "(dk, "),
        ("pass", ""),
    ]
    for result, (verdict, text) in zip(run.results, expected):
        assert result["verdict"] == verdict and text in result["message"], result["message"]
    assert run.verdicts[len(expected) :] == ["pass"] * 5


@pytest.mark.long
def test_check_takes_the_gradients_of_the_torch_example_and_of_its_sinks(needs_torch, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from torch_attention import attention

    sinks = {"sinks": [False, True], "d_sinks": True, "window": 9, "inputs": "normal"}
    matrix = {**BACKWARD, **sinks, "q_len": ["same", 30], "kv_len": 20}
    results = attndiff.check(attention, matrix, device="cpu", keep_worker=False)
    assert [result["verdict"] for result in results] == ["pass"] * 4


def test_seeding_for_dropout_leaves_the_generator_as_it_was(needs_torch):
    import torch

    from attndiff.torch_training import seeded

    before, draws = torch.get_rng_state(), []
    for seed in (1, 1, 2**63 - 1):
        with seeded(seed, on_gpu=False):
            draws.append(torch.rand(4).tolist())
    assert draws[0] == draws[1] != draws[2]
    assert torch.get_rng_state().equal(before)


@pytest.mark.long
def test_sdpa_is_differentiated_on_every_route(sweep, needs_torch):
    common = {**BACKWARD, "batch": 3, "dtype": "[fp32, bf16]"}
    run = sweep(
        ["torch-math", "torch-flash"],
        {**common, "layout": "[dense, right-padded, left-padded]", "q_len": "[7, same]"},
        {**common, "deterministic": "true"},
        {**common, "mask": "additive", "d_mask": "true", "causal": "[false, true]"},
        {**common, **BOTH, "dropout": 0.25},
    )
    assert Counter((r["impl"], r["verdict"]) for r in run.results) == {
        ("torch-math", "pass"): 22,
        ("torch-flash", "pass"): 14,
        ("torch-flash", "unsupported"): 8,  # it has neither a mask's gradient nor dropout
    }


# PyTorch refuses the CPU only so that the unfused form agrees with the compiled one.
FLEX_ON_THE_CPU = """
import sys
from pathlib import Path
import attndiff
sys.path.append(str(Path(attndiff.__file__).parents[2] / "adapters"))
from torch_flex import Flex, flex
flex._validate_device = lambda *tensors: None
"""


@pytest.mark.long
def test_flex_attention_gives_the_gradients_of_sinks_and_of_a_mask(sweep, write, needs_torch):
    options = {"sinks": "true", "d_sinks": "true", "mask": "additive", "d_mask": "true"}
    matrix = {**BACKWARD, **options, "batch": 3, "softcap": 1, "layout": "[left-padded, packed]"}
    run = sweep(f"{write('flex.py', FLEX_ON_THE_CPU)}:Flex", matrix)
    assert run.verdicts == ["pass"] * 2, run.stdout
