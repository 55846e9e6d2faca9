"""What `explain` measures in wrong gradients."""

import json
import sys

import pytest

CASE = "operator=attention-backward q_len=same kv_len=150 heads=2 head_dim=16"


@pytest.fixture
def explained(attndiff, tmp_path):
    def explained(fault, more=""):
        arguments = ("--case", f"{CASE} {more}", "--impl", f"seeded:{fault}", "--device", "cpu")
        outcome = attndiff("explain", *arguments, "--out", "why")
        return json.loads((tmp_path / "why/explanation.json").read_text()), outcome.stdout

    return explained


@pytest.mark.parametrize(
    ("fault", "more", "name", "text"),
    [
        ("dq-tile-lost", "", "gradient-terms-lost", "dq lacks the terms of keys "),
        ("dv-tile-repeated", "", "gradient-terms-repeated", "dv holds twice the terms of queries "),
        ("group-not-summed", "kv_heads=1", "gradient-terms-lost", "of the 2 in a group"),
        ("dk-scale-omitted", "", "gradient-scaled", "dk is 4 times the true one"),
        ("d-of-previous-tile", "", "wrong-delta", "dq has a wrong D"),
    ],
)
def test_the_wrong_rows_name_their_cause(explained, fault, more, name, text):
    explanation, _ = explained(fault, more)
    assert explanation["cause"]["name"] == name
    assert text in explanation["cause"]["text"]


def test_a_fault_of_another_kind_gets_a_place_and_no_cause(explained):
    explanation, printed = explained("softcap-slope-omitted", "softcap=1.5")
    assert explanation["cause"] is None
    assert {place["output"] for place in explanation["errors"]} == {"dq", "dk"}
    assert "Where the error of dk sits in the case as given" in printed
    assert "softcap" in explanation["smallest"]["text"]


HALVED_SINKS = """
import numpy as np

def attention(q: np.ndarray, k, v, *, d_out, out, lse, scale, sinks, return_d_sinks):
    q, k, v, d_out = (x.astype(np.float64) for x in (q, k, v, d_out))
    p = np.exp(scale * q @ k.swapaxes(-1, -2) - lse[..., None])
    delta = (d_out * out).sum(-1)
    d_scores = scale * p * (d_out @ v.swapaxes(-1, -2) - delta[..., None])
    d_sinks = -(np.exp(sinks[:, None] - lse) * delta).sum((0, 2))
    return d_scores @ k, d_scores.swapaxes(-1, -2) @ q, p.swapaxes(-1, -2) @ d_out, d_sinks / 2
"""


@pytest.mark.unsanitized
def test_a_wrong_factor_is_found_in_the_gradient_of_sinks(attndiff, tmp_path):
    (tmp_path / "halved.py").write_text(HALVED_SINKS)
    case = "operator=attention-backward q_len=9 heads=6 causal=false sinks=true d_sinks=true"
    flags = ("--case", case, "--device=cpu", f"--python={sys.executable}")
    printed = attndiff("explain", *flags, "--impl=halved.py:attention").stdout
    assert "gradient-scaled: d_sinks is 0.5" in printed


SUMS_IN_FP16 = """
import numpy as np

def attention(q: np.ndarray, k, v, *, d_out, scale):
    q, k, v, d_out = (x.astype(np.float64) for x in (q, k, v, d_out))
    p = np.exp(scale * q @ k.swapaxes(-1, -2))
    p /= p.sum(-1, keepdims=True)
    d_weights = d_out @ v.swapaxes(-1, -2)
    d_scores = scale * p * (d_weights - (p * d_weights).sum(-1, keepdims=True))
    dv = np.zeros(v.shape, np.float16)
    for first in range(0, q.shape[2], 32):
        block = np.s_[:, :, first : first + 32]
        dv = (dv + p[block].swapaxes(-1, -2) @ d_out[block]).astype(np.float16)
    return d_scores @ k, d_scores.swapaxes(-1, -2) @ q, dv
"""


@pytest.mark.unsanitized
def test_running_sums_in_16_bits_are_wrong_until_declared(attndiff, suite, tmp_path):
    (tmp_path / "sums.py").write_text(SUMS_IN_FP16)
    case = "operator=attention-backward q_len=30000 kv_len=4 heads=1 head_dim=8 causal=false"
    flags = ("--case", case, "--device=cpu", f"--python={sys.executable}")
    advised = attndiff("explain", *flags, "--impl=sums.py:attention", "--time-limit=1s")
    assert "rounding: [gradient-sums-16bit]" in advised.stdout
    declared = suite("{path: 'sums.py:attention', rounding: [gradient-sums-16bit]}")
    assert attndiff("run", *flags, "--impl", declared).verdicts == ["pass"]
