"""The Eigen oracle against arithmetic that shares nothing with it."""

import subprocess

import mpmath
import numpy as np
import pytest


def dump(build, heads, kv_heads, q_len, kv_len, head_dim, more):
    case = f"heads={heads} kv_heads={kv_heads} q_len={q_len} kv_len={kv_len} head_dim={head_dim} "
    raw = subprocess.check_output([build / "tests/oracles/dump_oracle", case + more])
    queries, keys = (heads, q_len, head_dim), (kv_heads, kv_len, head_dim)
    shapes = [queries, keys, keys, (heads,), queries]
    parts = np.split(np.frombuffer(raw).copy(), np.cumsum([np.prod(s) for s in shapes[:-1]]))
    return [part.reshape(shape) for part, shape in zip(parts, shapes)]


@pytest.mark.parametrize("inputs", ["normal", "outlier", "ramp", "telescope-low"])
def test_against_fifty_digits(build, inputs):
    q, k, v, sinks, out = dump(build, 2, 1, 3, 20, 8, f"inputs={inputs} sinks=true scale=0.25")
    with mpmath.workdps(50):
        for head, row in np.ndindex(2, 3):
            weights = [mpmath.exp(mpmath.fdot(q[head, row], key) / 4) for key in k[0, : 18 + row]]
            total = mpmath.fsum(weights) + mpmath.exp(sinks[head])
            exact = np.array([float(mpmath.fdot(weights, c) / total) for c in v[0, : 18 + row].T])
            assert np.linalg.norm(out[head, row] - exact) < 1e-13 * np.linalg.norm(exact)


@pytest.mark.parametrize("inputs", ["normal", "peaked", "offset", "needle", "telescope"])
@pytest.mark.parametrize(
    ("q_len", "kv_len", "window"), [(300, 300, None), (1, 9000, None), (70, 400, 128)]
)
def test_against_pytorch_in_fp64(build, needs_torch, inputs, q_len, kv_len, window):
    import torch

    more = f"inputs={inputs} window={window or 'none'} dtype=bf16"
    q, k, v, _, out = map(torch.from_numpy, dump(build, 6, 2, q_len, kv_len, 80, more))
    mask = torch.ones(q_len, kv_len, dtype=torch.bool).tril(kv_len - q_len)
    if window:
        mask = mask.triu(kv_len - q_len - window + 1)
    k, v = k.repeat_interleave(3, 0), v.repeat_interleave(3, 0)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, mask)
    assert ((out - expected).norm(dim=-1) / expected.norm(dim=-1)).max() < 1e-11
