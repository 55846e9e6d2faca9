"""The Eigen oracle against the conformance cases of the ONNX Attention operator.

No case is left out, but for the `_expanded` twin of each, which holds the same numbers. Only the
output Y is compared: present_key and present_value are concatenations, and qk_matmul_output is a
score matrix, which the oracle never holds.
"""

import importlib
from collections import Counter

import numpy as np
import pytest

INPUTS = ["Q", "K", "V", "attn_mask", "past_key", "past_value", "nonpad_kv_seqlen"]
ATTRIBUTES = {
    *("scale", "softcap", "is_causal", "left_window_size", "right_window_size"),
    *("q_num_heads", "kv_num_heads"),
    *("qk_matmul_output_mode", "softmax_precision"),  # neither changes the true Y
}
# ONNX works out Y in the case's dtype, and rounds after every operation.
UNIT_ROUNDOFF = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}
ALLOWED_ROUNDINGS = 6


@pytest.fixture
def cases(needs):
    needs("onnx")
    # Importing the module makes its cases. collect_testcases() would import every operator's.
    importlib.import_module("onnx.backend.test.case.node.attention")
    from onnx.backend.test.case.node import _NodeTestCases

    return [case for case in _NodeTestCases if case.model.graph.node[0].op_type == "Attention"]


def by_head(tensor, heads):
    """As [batch, heads, length, channels], in fp64."""
    if tensor.ndim == 3:
        tensor = tensor.reshape(*tensor.shape[:2], heads, -1).swapaxes(1, 2)
    return tensor.astype(float)


def additive(mask, shape):
    """ONNX hides the keys that lie past a mask's last column."""
    bias = np.full(shape, -np.inf)
    bias[..., : mask.shape[-1]] = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
    return bias


def attend(programs, q, k, v, mask, first_position, options):
    """One sequence whose first query lines up with the key at `first_position`."""
    if first_position == k.shape[1] - q.shape[1]:
        return programs.feed_oracle(q=q, k=k, v=v, mask=mask, **options)
    # Rows put in front of a top-left mask move its diagonal.
    q, mask = (
        x if x is None else np.pad(x, ((0, 0), (first_position, 0), (0, 0))) for x in (q, mask)
    )
    return programs.feed_oracle(q=q, k=k, v=v, mask=mask, top_left=1, **options)[:, first_position:]


def oracle_output(programs, given, attributes):
    q = by_head(given["Q"], attributes.get("q_num_heads"))
    k, v = (by_head(given[name], attributes.get("kv_num_heads")) for name in "KV")
    past = given["past_key"].shape[2] if "past_key" in given else 0
    if past:
        k = np.concatenate([given["past_key"].astype(float), k], axis=2)
        v = np.concatenate([given["past_value"].astype(float), v], axis=2)
    options = {
        "scale": attributes.get("scale", q.shape[3] ** -0.5),
        "softcap": attributes.get("softcap"),
        "causal": attributes.get("is_causal"),
        "window": attributes.get("left_window_size", -1) + 1,
        "window_right": attributes.get("right_window_size"),
    }
    masks = (
        additive(given["attn_mask"], (*q.shape[:3], k.shape[2])) if "attn_mask" in given else None
    )
    outputs = []
    for b, length in enumerate(given.get("nonpad_kv_seqlen", [k.shape[2]] * len(q))):
        mask = None if masks is None else masks[b, ..., :length]
        first = length - q.shape[2] if "nonpad_kv_seqlen" in given else past
        outputs.append(
            attend(programs, q[b], k[b, :, :length], v[b, :, :length], mask, first, options)
        )
    return np.stack(outputs)


def test_every_conformance_case_agrees(programs, cases):
    import onnx

    compared = Counter()
    for case in cases:
        [node] = case.model.graph.node
        [(inputs, outputs)] = case.data_sets
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        assert set(attributes) <= ATTRIBUTES and len(node.input) <= len(INPUTS), case.name
        given = dict(zip((role for role, name in zip(INPUTS, node.input) if name), inputs))

        actual = oracle_output(programs, given, attributes)
        expected = by_head(outputs[0], attributes.get("q_num_heads"))
        allowed = ALLOWED_ROUNDINGS * UNIT_ROUNDOFF[outputs[0].dtype.name]
        errors = np.linalg.norm(actual - expected, axis=-1)
        assert (errors <= allowed * np.linalg.norm(expected, axis=-1)).all(), case.name
        compared[outputs[0].dtype.name] += 1

    # Those of onnx 1.24. A later release may add more.
    assert not Counter(float32=82, float16=6, bfloat16=5) - compared
    assert sum(compared.values()) == 93 or not onnx.__version__.startswith("1.24.")
