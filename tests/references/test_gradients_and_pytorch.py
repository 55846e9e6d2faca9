"""The Eigen oracle of gradients, against PyTorch's autograd in fp64."""

import numpy as np
import pytest

BASE = {
    "operator": "attention-backward",
    "batch": 1,
    "q_len": 110,
    "kv_len": 300,
    "heads": 4,
    "kv_heads": 2,
    "head_dim": 24,
    "dtype": "bf16",
    "causal": True,
}
RAGGED = {"layout": "packed", "batch": 3, "q_len": 19, "kv_len": 45}
MASK_SHAPES = ["k", "bk", "hk", "qk", "bhk", "bqk", "hqk", "bhqk"]
CASES = [
    *({"inputs": name} for name in ["normal", "peaked", "outlier", "ramp", "wide", "steep"]),
    {"inputs": "sieve", "kv_len": 1100, "sinks": True, "d_sinks": True},
    {"causal": False, "v_head_dim": 40, "dtype": "fp32"},
    {"q_len": 330, "dtype": "fp16"},
    {"q_len": 330, "align": "top-left", "window": 37},
    {"causal": False, "window": 9, "window_right": 20, "alibi": "drawn"},
    {"chunk": 48, "softcap": 1.5, "scale": 0.3},
    {"mask": "boolean", "masked_rows": True},
    {"mask": "tree"},
    {**RAGGED, "batch": 5, "lengths": "with-empty", "sinks": True, "d_sinks": True},
    *(
        {**RAGGED, "mask": "additive", "mask_shape": shape, "d_mask": True, "softcap": 3}
        for shape in MASK_SHAPES
    ),
]


def assert_close(actual, expected, what):
    allowed = 1e-11 * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, 1e-9, allowed, equal_nan=False, err_msg=what)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_row_of_every_gradient_agrees(programs, needs, case):
    needs("torch")
    import torch_truth

    axes = {**BASE, **case}
    dumps = programs.dump_oracle(**axes)
    of_sequences, summed = torch_truth.gradients(dumps, axes)
    assert len(dumps) == axes["batch"]
    for dump, expected in zip(dumps, of_sequences, strict=True):
        for name, gradient in expected.items():
            assert_close(dump[name], gradient, name)
    if axes.get("d_sinks"):
        assert_close(dumps[0]["d_sinks"].ravel(), summed["d_sinks"], "d_sinks")
    for dump, expected in zip(dumps, summed.get("d_mask", []), strict=False):
        rows = dump["d_mask"].shape[1]
        assert_close(dump["d_mask"], expected[:, :rows], "d_mask")
        assert not expected[:, rows:].any()
