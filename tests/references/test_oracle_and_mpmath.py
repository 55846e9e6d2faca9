"""The Eigen oracle's own rounding error, against fifty digits."""

import mpmath
import numpy as np
import pytest


@pytest.mark.parametrize("inputs", ["normal", "outlier", "ramp", "telescope-low"])
def test_rows_are_right_to_thirteen_digits(programs, inputs):
    shape = {"heads": 2, "kv_heads": 1, "q_len": 3, "kv_len": 20, "head_dim": 8}
    [dump] = programs.dump_oracle(**shape, inputs=inputs, sinks=True, scale=0.25, dtype="fp16")
    q, k, v = (dump[name].view(np.float16).astype(float) for name in "qkv")
    with mpmath.workdps(50):
        for head, row in np.ndindex(2, 3):
            weights = [mpmath.exp(mpmath.fdot(q[head, row], key) / 4) for key in k[0, : 18 + row]]
            total = mpmath.fsum(weights) + mpmath.exp(float(dump["sinks"][head]))
            exact = np.array([float(mpmath.fdot(weights, c) / total) for c in v[0, : 18 + row].T])
            assert np.linalg.norm(dump["out"][head, row] - exact) < 1e-13 * np.linalg.norm(exact)
