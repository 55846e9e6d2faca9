"""ONNX Runtime's com.microsoft GroupQueryAttention, which updates its cache in place."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ort_provider import PROVIDER_OPTIONS, Operator, Provider, Tensors

from attndiff.abi import Format
from attndiff.adapter import Adapter, Plan, read_choices
from attndiff.call import Call
from attndiff.errors import UnsupportedError
from attndiff.host_memory import require_memory
from attndiff.numpy_arrays import stored_exactly, stored_nearest, view_of, widen_bf16
from attndiff.numpy_mask import dense_mask_shape, fill_mask
from attndiff.settings import Settings
from attndiff.visibility import is_padded

GQA = Operator(
    domain="com.microsoft",
    name="GroupQueryAttention",
    opset=21,
    inputs=(
        *("query", "key", "value", "past_key", "past_value", "seqlens_k", "total_sequence_length"),
        *("cos_cache", "sin_cache", "position_ids", "attention_bias", "head_sink"),
        *("k_scale", "v_scale"),
    ),
    outputs=("output", "present_key", "present_value"),
)
BIASES = {"mask", "alibi_slopes", "chunk"}


class GroupQueryAttention(Adapter):
    operators = ("attention", "cached_attention")
    names = (
        *("q", "k", "v", "out", "scale", "misalign", "causal", "window", "softcap", "sinks"),
        *("q_lens", "kv_lens", "max_q_len", "max_kv_len", "kv_format", "k_scale", "v_scale"),
        *("k_new", "v_new", "total_len", "rope_cos", "rope_sin", "rope_interleaved", *BIASES),
    )

    def __init__(self, settings: Settings) -> None:
        self._provider = Provider(settings, read_choices(settings.options, PROVIDER_OPTIONS))
        self.arrays = self._provider.arrays

    def check(self, call: Call) -> None:
        batch, _, rows, head_dim = call.buffers["q"].shape
        cache, is_step = call.buffers["k"], call.operator == "cached_attention"
        rope = call.buffers.get("rope_cos")
        is_chunk = rows not in (1, call.integers["total_len"] if is_step else cache.shape[2])
        formats = (call.buffers["q"].format, Format.INT8, Format.FP8_E4M3)
        scales = call.buffers.get("k_scale")
        is_strided = is_step and not (is_contiguous(call, "k") and is_contiguous(call, "v"))
        limits = {
            f"no {cache.format.label} cache": cache.format not in formats,
            "no scale for each block": scales and scales.shape[0] * math.prod(scales.shape[2:]) > 1,
            "only head sizes that 8 divides": head_dim % 8,
            "RoPE only on a multiple of 16 channels": rope and (head_dim % 16 or rope.shape[1] % 8),
            "no more queries than keys": not is_step and rows > cache.shape[2],
            "a chunk after a past for one sequence only": is_chunk and batch > 1,
            "a window only if it is causal": "window" in call.integers and not is_causal(call),
            "only a contiguous bhsd cache": is_strided,
            "a bias from this adapter in dense calls only": has_bias(call) and is_padded(call),
        }
        for limit, is_broken in limits.items():
            if is_broken:
                raise UnsupportedError(f"GroupQueryAttention takes {limit}")

    def prepare(self, call: Call) -> Plan:
        is_step = call.operator == "cached_attention"
        _, heads, rows, _ = call.buffers["q"].shape
        size = 0 if is_step else 2 * call.buffers["k"].span_bytes
        if has_bias(call):
            size += 4 * math.prod(dense_mask_shape(call, "alibi_slopes" in call.buffers))
        require_memory(size, "the cache's copy and the bias")
        attributes = attributes_of(call)

        def run(call: Call) -> None:
            inputs = step_inputs(call) if is_step else inputs_as_step(call)
            inputs.update(option_inputs(call))
            out = view_of(call.buffers["out"])
            output = by_token(out)
            caches = {"present_key": inputs["past_key"], "present_value": inputs["past_value"]}
            try:
                self._provider.run(GQA, attributes, inputs, {"output": output, **caches})
            finally:
                out[...] = output.reshape(len(out), rows, heads, -1).swapaxes(1, 2)

        return Plan(run, self._provider.name + (", attention_bias" if has_bias(call) else ""))


def is_causal(call: Call) -> bool:
    """One query sees every key either way."""
    return "causal" in call.integers or call.buffers["q"].shape[2] == 1


def has_bias(call: Call) -> bool:
    return not BIASES.isdisjoint([*call.buffers, *call.integers])


def is_contiguous(call: Call, name: str) -> bool:
    shape, strides = call.buffers[name].shape, call.buffers[name].strides
    return all(shape[i] == 1 or strides[i] == math.prod(shape[i + 1 :]) for i in range(4))


def by_token(array: NDArray[Any]) -> NDArray[Any]:
    """[batch, tokens, heads * head_dim]: the same memory if it is in that order already."""
    return array.swapaxes(1, 2).reshape(len(array), array.shape[2], -1)


def attributes_of(call: Call) -> dict[str, Any]:
    """Only those that the case needs, since older releases refuse one that they do not know."""
    attributes: dict[str, Any] = {
        "num_heads": call.buffers["q"].shape[1],
        "kv_num_heads": call.buffers["k"].shape[1],
        **call.reals,  # scale and softcap
    }
    if not is_causal(call):
        attributes["causal"] = 0
    if "window" in call.integers:
        attributes["local_window_size"] = call.integers["window"]
    if "rope_cos" in call.buffers:
        attributes["do_rotary"] = 1
        attributes["rotary_interleaved"] = call.integers.get("rope_interleaved", 0)
    if "k_scale" in call.buffers:
        kind = "PER_TENSOR" if call.buffers["k_scale"].shape[1] == 1 else "PER_CHANNEL"
        attributes.update(k_quant_type=kind, v_quant_type=kind, kv_cache_bit_width=8)
    return attributes


def step_inputs(call: Call) -> Tensors:
    views = {name: view_of(buffer) for name, buffer in call.buffers.items()}
    is_prompt = call.integers["total_len"] == views["q"].shape[2]
    if is_prompt and views["kv_lens"].min() == 0:
        raise UnsupportedError("GroupQueryAttention takes no empty prompt")
    return {
        "key": by_token(views["k_new"]),
        "value": by_token(views["v_new"]),
        "past_key": views["k"],
        "past_value": views["v"],
        "seqlens_k": views["kv_lens"] - 1,
        "total_sequence_length": np.array(call.integers["total_len"], np.int32),
    }


def inputs_as_step(call: Call) -> Tensors:
    """Plain attention as a step: the keys that line up with the queries are the new tokens."""
    views = {name: view_of(buffer) for name, buffer in call.buffers.items()}
    batch, _, rows, _ = views["q"].shape
    q_lens = views.get("q_lens", np.full(batch, rows))
    kv_lens = views.get("kv_lens", np.full(batch, views["k"].shape[2]))
    past = kv_lens - q_lens
    if q_lens.min() == 0 or past.min() < 0:
        raise UnsupportedError(
            "GroupQueryAttention takes a new token for each query, and no empty sequence"
        )
    if past.any() and q_lens.min() < rows:
        raise UnsupportedError("GroupQueryAttention takes padding only in a first prompt")
    inputs = {
        "seqlens_k": (kv_lens - 1).astype(np.int32),
        "total_sequence_length": np.array(kv_lens.max() if past.any() else rows, np.int32),
    }
    for name, side in (("key", "k"), ("value", "v")):
        cache = inputs[f"past_{name}"] = views[side].copy()
        new = np.stack([cache[b, :, first : first + rows] for b, first in enumerate(past)])
        for b, first in enumerate(past):
            cache[b, :, first : kv_lens[b]] = 0  # so that a skipped append shows
        if f"{side}_scale" in views:
            new = unquantised(new, views[f"{side}_scale"], call.buffers["q"].format)
        inputs[name] = by_token(new)
    return inputs


def unquantised(codes: NDArray[Any], scale: NDArray[Any], own: Format) -> NDArray[Any]:
    """Tokens in the format of q, rounded once, which the operator appends as these very codes."""
    exact = codes.astype(np.float64) * scale
    with np.errstate(all="ignore"):
        tokens = stored_nearest(exact, own)
        steps = (widen_bf16(tokens) if own == Format.BF16 else tokens) / scale
        again = (np.rint(steps) if codes.dtype == np.int8 else steps).astype(codes.dtype)
    if not np.array_equal(again.astype(np.float32), codes.astype(np.float32), equal_nan=True):
        raise UnsupportedError(f"a new token must be given in {own.label}, which would change it")
    return tokens


def option_inputs(call: Call) -> Tensors:
    views = {name: view_of(buffer) for name, buffer in call.buffers.items()}
    own = call.buffers["q"].format
    inputs = {"query": by_token(views["q"])}
    for name, ours in (
        ("cos_cache", "rope_cos"),
        ("sin_cache", "rope_sin"),
        ("head_sink", "sinks"),
    ):
        if ours in views:
            inputs[name] = stored_exactly(views[ours], own, name)
    for name in views.keys() & {"k_scale", "v_scale"}:
        _, kv_heads, _, head_dim = views["k"].shape
        by_channel = np.broadcast_to(views[name], (1, kv_heads, 1, head_dim))
        inputs[name] = views[name].reshape(1) if views[name].size == 1 else by_channel
    if has_bias(call):
        bias = np.empty(dense_mask_shape(call, "alibi_slopes" in views), views["q"].dtype)
        # The operator is left to apply these two itself.
        rest = {key: n for key, n in call.integers.items() if key not in ("causal", "window")}
        fill_mask(bias, own, dataclasses.replace(call, integers=rest), views.get("alibi_slopes"))
        inputs["attention_bias"] = bias
    return inputs
