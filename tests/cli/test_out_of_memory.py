import sys

import pytest

KERNEL = """
import numpy as np

kept = []

def attention(q: np.ndarray, k, v, *, causal, scale):
    {first}
    weights = np.exp(scale * q.astype(float) @ k.swapaxes(-1, -2))
    return weights @ v / weights.sum(-1, keepdims=True)
"""

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def sweep(attndiff, suite, tmp_path):
    def sweep(first, axes, *flags, **options):
        (tmp_path / "kernel.py").write_text(KERNEL.format(first=first))
        cases = suite(f"matrices: [{{{axes}, inputs: normal}}]")
        kernel = ("--impl=kernel.py:attention", "--python", sys.executable, "--device=cpu")
        return attndiff("run", cases, *kernel, *flags, **options)

    return sweep


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_petabyte_for_a_small_case_is_an_error(sweep, jobs):
    greedy = "np.empty(2**50 if k.shape[2] > 4096 else 1, np.uint8)"
    run = sweep(greedy, "kv_len: [4096, 4097, 9]", "--jobs", jobs)
    assert (run.code, run.verdicts) == (1, ["pass", "error", "pass"])
    assert "out of memory, where a naive kernel" in run.results[1]["message"]


def test_a_leak_costs_no_later_case(sweep):
    leak = "kept.append(1); np.empty(2**50 if len(kept) > 20 else 1, np.uint8)"
    run = sweep(leak, "kv_len: 1..20")
    assert (run.code, run.verdicts) == (0, ["pass"] * 20)
    assert "it may leak" in (run.out / "workers.log").read_text()


def test_a_score_matrix_that_would_not_fit_is_too_large(sweep):
    naive = "np.empty(2**50 if q.shape[2] > 1 else 1, np.uint8)"
    axes = "q_len: [1, same], kv_len: 4k, heads: 1, head_dim: 8"
    run = sweep(naive, axes, env={"ATTNDIFF_MEMORY_LIMIT": "100M"})
    assert (run.code, run.verdicts) == (0, ["pass", "unsupported"])


def test_memory_that_others_have_taken_is_not_the_kernels_fault(sweep):
    run = sweep("raise MemoryError('tried to allocate 2 MiB, and 1.50 MiB is free')", "kv_len: 9")
    assert (run.code, run.verdicts) == (125, ["unsupported"])
