"""The standard ONNX Attention operator, in ONNX Runtime."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ort_provider import PROVIDER_OPTIONS, Operator, Provider, Tensors

from attndiff.abi import Format
from attndiff.adapter import Adapter, Plan, read_choices
from attndiff.call import Call
from attndiff.derived import MASK_SOURCES, Derived
from attndiff.errors import UnsupportedError
from attndiff.host_memory import require_memory
from attndiff.numpy_arrays import view_of
from attndiff.numpy_mask import MASK_NAMES, dense_mask_shape, fill_mask, require_no_packed_nan
from attndiff.settings import Settings
from attndiff.visibility import has_lengths, hiding_limits, is_top_left

OPTIONS = {"opset": ("24", "23", "25"), "mask": ("additive", "boolean"), **PROVIDER_OPTIONS}
INPUTS = ("Q", "K", "V", "attn_mask", "past_key", "past_value", "nonpad_kv_seqlen")
OUTPUTS = ("Y", "present_key", "present_value")


@dataclass(frozen=True)
class Route:
    """How a case is put to the operator."""

    limits: frozenset[str] = frozenset()  # those that attributes apply
    past: int = 0  # leading keys given as past_key, which moves the queries' positions
    has_lengths: bool = False
    mask: str = ""  # "given", "built" or none


class Attention(Adapter):
    names = ("q", "k", "v", "out", "scale", "v_head_dim", "misalign", "softcap", *MASK_NAMES)

    def __init__(self, settings: Settings) -> None:
        options = read_choices(settings.options, OPTIONS)
        self._wants_boolean = options["mask"] == "boolean"
        self._operator = Operator("", "Attention", int(options["opset"]), INPUTS, OUTPUTS)
        self._provider = Provider(settings, options)
        self.arrays = self._provider.arrays

    def check(self, call: Call) -> None:
        if any(0 in call.buffers[name].shape for name in "qk"):
            raise UnsupportedError("Attention takes no empty tensor")

    def prepare(self, call: Call) -> Plan:
        route, stored = self._choose_route(call), self._mask_format(call)
        shape = dense_mask_shape(call, "alibi_slopes" in call.buffers)
        require_memory(math.prod(shape) * stored.itemsize if route.mask else 0, "the mask")
        attributes = attributes_of(call, route)

        def build_mask(call: Call, views: Tensors) -> NDArray[Any]:
            mask = np.empty(shape, bool if stored == Format.BOOL else views["q"].dtype)
            fill_mask(mask, stored, call, views.get("alibi_slopes"))
            return mask

        built = Derived(MASK_SOURCES, build_mask)

        def run(call: Call) -> None:
            require_no_packed_nan(call)
            views = {name: view_of(buffer) for name, buffer in call.buffers.items()}
            inputs, outputs = tensors_of(views, route)
            if route.mask:
                is_given = route.mask == "given"
                inputs["attn_mask"] = views["mask"] if is_given else built.get(call, views)
            self._provider.run(self._operator, attributes, inputs, outputs)

        parts = {
            self._provider.name: True,
            "is_causal": "causal" in route.limits,
            "window attributes": bool(route.limits - {"causal"}),
            "past_key": route.past > 0,
            "nonpad_kv_seqlen": route.has_lengths,
            "the case's mask": route.mask == "given",
            "boolean mask" if stored == Format.BOOL else "additive mask": route.mask == "built",
        }
        return Plan(run, ", ".join(part for part, applies in parts.items() if applies))

    def _mask_format(self, call: Call) -> Format:
        given = call.buffers.get("mask")
        is_boolean = given.format == Format.BOOL if given else self._wants_boolean
        has_alibi = "alibi_slopes" in call.buffers
        return Format.BOOL if is_boolean and not has_alibi else call.buffers["q"].format

    def _choose_route(self, call: Call) -> Route:
        opset, given = self._operator.opset, call.buffers.get("mask")
        q_slots, kv_slots = call.buffers["q"].shape[2], call.buffers["k"].shape[2]
        if has_lengths(call):
            hiding = {*call.integers, *call.buffers} & set(MASK_NAMES)
            hiding -= {"causal", "q_lens", "max_q_len", "max_kv_len"}
            is_plain_decode = hiding == {"kv_lens"} and q_slots == 1
            return (
                Route(has_lengths=True) if is_plain_decode and opset >= 24 else Route(mask="built")
            )
        limits = frozenset(hiding_limits(call))
        own_limits = {"causal", "window", "window_right"} if opset >= 25 else {"causal"}
        past = kv_slots - q_slots if limits and not is_top_left(call) else 0
        needs_other_mask = "alibi_slopes" in call.buffers or (
            given is not None and given.format != self._mask_format(call)
        )
        if needs_other_mask or past < 0 or not limits <= own_limits:
            return Route(mask="built")
        return Route(limits, past, mask="given" if given else "")


def attributes_of(call: Call, route: Route) -> dict[str, Any]:
    attributes: dict[str, Any] = dict(call.reals)  # scale and softcap
    if "causal" in route.limits:
        attributes["is_causal"] = 1
    if "window" in route.limits:
        attributes["left_window_size"] = call.integers["window"] - 1
    if "window_right" in route.limits:
        attributes["right_window_size"] = call.integers["window_right"]
    return attributes


def tensors_of(views: dict[str, NDArray[Any]], route: Route) -> tuple[Tensors, Tensors]:
    inputs, outputs = {"Q": views["q"]}, {"Y": views["out"]}
    for side, name in (("k", "key"), ("v", "value")):
        inputs[side.upper()] = views[side][:, :, route.past :]
        if route.past:
            inputs[f"past_{name}"] = views[side][:, :, : route.past]
            outputs[f"present_{name}"] = np.empty(views[side].shape, views[side].dtype)
    if route.has_lengths:
        inputs["nonpad_kv_seqlen"] = views["kv_lens"].astype(np.int64)
    return inputs, outputs
