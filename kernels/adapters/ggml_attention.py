"""ggml's attention on one back end: flash_attn_ext, or mul_mat and soft_max_ext."""

from __future__ import annotations

import math
import re

import numpy as np
from ggml_graph import TYPES, Graph, new_graph
from ggml_library import Backend, Library, find_library
from ggml_operands import MAX_BIAS, Needs, Operands

from attndiff.abi import BLOCK_BYTES, Access, Format
from attndiff.adapter import Adapter, Plan, read_choices, read_count
from attndiff.call import Buffer, Call
from attndiff.errors import UnsupportedError
from attndiff.host_memory import require_memory
from attndiff.numpy_arrays import NumpyArrays, view_of
from attndiff.numpy_mask import MASK_NAMES, require_no_packed_nan
from attndiff.settings import Settings

OPTIONS = {
    "graph": ("flash", "unfused"),
    "precision": ("f32", "default"),
    **dict.fromkeys(("library", "backend", "threads", "pad_keys"), ()),
}
PRECISION_F32 = 10


class Ggml(Adapter):
    names = (
        *("q", "k", "v", "out", "scale", "v_head_dim", "misalign"),
        *("softcap", "sinks", "kv_format", *MASK_NAMES),
    )

    def __init__(self, settings: Settings) -> None:
        options = read_choices(settings.options, OPTIONS)
        self._is_flash = options["graph"] == "flash"
        self._wants_f32 = options["precision"] == "f32"
        threads = read_count(options, "threads", default=2, most=512)
        key_multiple = read_count(options, "pad_keys", default=1, most=65536)

        ggml = Library(find_library(options["library"]))
        self._backend = backend = Backend(ggml, options["backend"], settings.device, threads)
        self._stages = settings.staging or not backend.on_host
        self._needs = Needs(
            mask_format=Format.FP16 if self._is_flash else Format.FP32,
            mask_rows=64 if self._is_flash and _pads_mask_rows(ggml) else 1,
            keys=key_multiple,
            visible_key=not self._is_flash,
        )
        self.arrays = NumpyArrays()
        self.arrays.version = f"ggml {ggml.release} on {backend.name}"
        self.arrays.gpu = None if backend.on_host else backend.description

    def check(self, call: Call) -> None:
        if (cache := call.buffers["k"].format) not in TYPES:
            raise UnsupportedError(f"ggml has no {cache.label} cache")
        if any(0 in call.buffers[name].shape for name in "qk"):
            raise UnsupportedError("ggml takes no empty tensor")
        mask = call.buffers.get("mask")
        if "alibi_slopes" in call.buffers and mask and mask.format != Format.BOOL:
            raise UnsupportedError("ggml would multiply an additive mask by ALiBi's slope")
        if "misalign" in call.integers and self._stages:
            raise UnsupportedError("ggml aligns every tensor that is uploaded to it")
        with new_graph(self._backend) as graph:
            graph.check(self._build(graph, call, Operands(call, self._needs).buffers(call)))

    def prepare(self, call: Call) -> Plan:
        operands = Operands(call, self._needs)
        batch, heads, q_slots, v_head_dim = call.buffers["out"].shape
        size = sum(copy.span_bytes for copy in operands.copies.values())
        size += 8 * math.prod(call.buffers["out"].shape)
        if self._backend.on_host and not self._is_flash:
            tensors = 4 if "softcap" in call.reals else 2
            size += 4 * tensors * batch * heads * q_slots * call.buffers["k"].shape[2]
        require_memory(size, "the mask and ggml's temporaries")
        operands.allocate()
        fill = operands.filler()
        result = np.empty((batch, q_slots, heads, v_head_dim), np.float32)

        def run(call: Call) -> None:
            require_no_packed_nan(call)
            fill(call)
            buffers = operands.buffers(call)
            self.arrays.lent = frozenset(
                b.address for b in buffers.values() if b.access == Access.IN
            )
            with new_graph(self._backend) as graph:
                graph.compute(self._build(graph, call, buffers), result, self._stages)
            self.arrays.store(result.swapaxes(1, 2), view_of(call.buffers["out"]), "ggml")

        operator = "flash_attn_ext" if self._is_flash else "soft_max_ext"
        masking = "mask" if "mask" in operands.copies else "no mask"
        return Plan(run, f"{self._backend.name}, {operator}, {masking}")

    def _build(self, graph: Graph, call: Call, buffers: dict[str, Buffer]) -> int:
        """The result is fp32 [batch, q slots, heads, V's head_dim]."""
        ggml, context = graph.ggml, graph.context
        q, k, v, mask, sinks = (
            graph.input(buffers[name]) if name in buffers else None
            for name in ("q", "k", "v", "mask", "sinks")
        )
        scale, cap = call.reals["scale"], call.reals.get("softcap", 0.0)
        max_bias = MAX_BIAS if "alibi_slopes" in buffers else 0.0
        if self._is_flash:
            out: int = ggml.flash_attn_ext(context, q, k, v, mask, scale, max_bias, cap)
            if sinks:
                ggml.flash_attn_ext_add_sinks(out, sinks)
            self._ask_for_precision(out, "flash_attn_ext_set_prec")
            return out

        scores = ggml.mul_mat(context, k, q)
        self._ask_for_precision(scores, "mul_mat_set_prec")
        if cap:
            scores, scale = ggml.tanh(context, ggml.scale(context, scores, scale / cap)), cap
        weights = ggml.soft_max_ext(context, scores, mask, scale, max_bias)
        if sinks:
            ggml.soft_max_add_sinks(weights, sinks)
        if buffers["v"].format in BLOCK_BYTES:
            v = ggml.cast(context, v, TYPES[Format.FP32])  # blocks cannot be transposed
        by_head = ggml.mul_mat(context, ggml.cont(context, ggml.transpose(context, v)), weights)
        return int(ggml.cont(context, ggml.permute(context, by_head, 0, 2, 1, 3)))

    def _ask_for_precision(self, node: int, older_setter: str) -> None:
        ggml = self._backend.ggml
        if self._wants_f32 and not ggml.has("prec_set_acc"):
            getattr(ggml, older_setter)(node, PRECISION_F32)
        elif self._wants_f32 and not ggml.prec_set_acc(node, PRECISION_F32):
            raise UnsupportedError("ggml_prec_set_acc() refused fp32")


def _pads_mask_rows(ggml: Library) -> bool:
    """Whether it still demands GGML_KQ_MASK_PAD. Early builds are numbered 0.0.BUILD."""
    return [int(number) for number in re.findall(r"\d+", ggml.release)[:3]] < [0, 9, 5]
