"""ONNX Runtime's GroupQueryAttention as a plain function, on the harness's own cache.

The option `slip` passes one convention on wrongly, to show that the comparison would notice.
"""

import functools

import numpy as np
import onnxruntime
from onnx import helper

INPUTS = (
    *("query", "key", "value", "past_key", "past_value", "seqlens_k", "total_sequence_length"),
    *("cos_cache", "sin_cache", "position_ids", "attention_bias", "head_sink"),
)
OUTPUTS = ("output", "present_key", "present_value")


@functools.cache
def session_for(dtypes, **attributes):
    types = {name: helper.np_dtype_to_tensor_dtype(dtype) for name, dtype in dtypes}
    names = [name if name in types else "" for name in INPUTS]
    node = helper.make_node(
        "GroupQueryAttention", names, OUTPUTS, domain="com.microsoft", **attributes
    )
    graph = helper.make_graph(
        [node],
        "gqa",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in types.items()],
        [helper.make_tensor_value_info(name, types["query"], None) for name in OUTPUTS],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def by_token(tensor):
    return np.ascontiguousarray(tensor.swapaxes(1, 2)).reshape(len(tensor), tensor.shape[2], -1)


def attention(
    q: np.ndarray,
    k,
    v,
    *,
    k_new,
    v_new,
    kv_lens,
    total_len,
    causal,
    window,
    sinks,
    scale,
    softcap,
    rope_cos,
    rope_sin,
    rope_interleaved,
    slip="",
):
    assert causal and k.flags.c_contiguous and v.flags.c_contiguous
    feeds = {
        "query": by_token(q),
        "key": by_token(k_new),
        "value": by_token(v_new),
        "past_key": k,
        "past_value": v,
        "seqlens_k": kv_lens - 1,
        "total_sequence_length": np.array(total_len, np.int32),
    }
    if rope_cos is not None:
        feeds["cos_cache"] = rope_cos.astype(q.dtype)
        feeds["sin_cache"] = rope_sin.astype(q.dtype) * (-1 if slip == "direction" else 1)
    if sinks is not None:
        feeds["head_sink"] = sinks.astype(q.dtype) * (scale if slip == "sinks" else 1)
    session = session_for(
        tuple((name, feed.dtype) for name, feed in feeds.items()),
        num_heads=q.shape[1],
        kv_num_heads=k.shape[1],
        scale=scale,
        softcap=(softcap or 0.0) * (2 if slip == "softcap" else 1),
        local_window_size=window + (slip == "window") if window else -1,
        do_rotary=int(rope_cos is not None),
        rotary_interleaved=int(rope_interleaved != (slip == "pairing")),
    )
    binding = session.io_binding()
    for name, feed in feeds.items():
        binding.bind_input(name, "cpu", 0, feed.dtype, feed.shape, feed.ctypes.data)
    binding.bind_output("output")
    for name, cache in (("present_key", k), ("present_value", v)):
        binding.bind_output(name, "cpu", 0, cache.dtype, cache.shape, cache.ctypes.data)
    session.run_with_iobinding(binding)
    out = binding.get_outputs()[0].numpy().copy()
    return out.reshape(len(q), q.shape[2], q.shape[1], -1).swapaxes(1, 2)
