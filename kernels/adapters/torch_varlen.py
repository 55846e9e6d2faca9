"""PyTorch's torch.nn.attention.varlen.varlen_attn, with as many keywords as the release has."""

from __future__ import annotations

import inspect
import math
from typing import Any

import torch
from torch import Tensor

from attndiff.abi import Format
from attndiff.adapter import Adapter, Plan, read_choices
from attndiff.call import Call
from attndiff.errors import UnsupportedError
from attndiff.settings import Settings
from attndiff.torch_arrays import TorchArrays
from attndiff.torch_backends import ROCM_CHOICES, choose_rocm_library, repeat_heads
from attndiff.torch_compile import COMPILE_CHOICES, compile_label, compiled
from attndiff.torch_modes import MODE_NAMES

try:
    from torch.nn.attention.varlen import AuxRequest, varlen_attn
except ImportError:
    raise UnsupportedError(f"torch {torch.__version__} has no varlen_attn") from None

KEYWORDS = frozenset(inspect.signature(varlen_attn).parameters)
OPEN = -1  # a side of the window
PAGE_MULTIPLE = 256


class Varlen(Adapter):
    names = (
        *("q", "k", "v", "out", "scale", "misalign", "causal", "window", "window_right"),
        *("lse", "splits", "cu_seqlens_q", "cu_seqlens_kv", "q_lens", "kv_lens", "page_table"),
        *("max_q_len", "max_kv_len", *MODE_NAMES),
    )
    arrays: TorchArrays

    def __init__(self, settings: Settings) -> None:
        options = read_choices(settings.options, {"compile": COMPILE_CHOICES, "rocm": ROCM_CHOICES})
        self._compile = options["compile"]
        self.arrays = TorchArrays(settings)
        kind = self.arrays.device.type.upper()
        if not torch._C._dispatch_has_kernel_for_dispatch_key(
            "aten::_flash_attention_forward", kind
        ):
            raise UnsupportedError(f"PyTorch has no {kind} kernel for varlen_attn")
        self._library = choose_rocm_library(options["rocm"])

    def check(self, call: Call) -> None:
        q = call.buffers["q"]
        if q.format == Format.FP32:
            raise UnsupportedError("varlen_attn takes only fp16 and bf16")
        if q.shape[3] % 8 or q.shape[3] > 256:
            raise UnsupportedError("varlen_attn takes only head sizes of 8 to 256, in steps of 8")
        needed = {*_options(call), *_length_keywords(call)}
        if missing := sorted(needed - KEYWORDS):
            listed = " or ".join(missing)
            raise UnsupportedError(f"varlen_attn of torch {torch.__version__} has no {listed}")
        if torch.version.hip and (unknown := needed & {"seqused_k", "num_splits", "return_aux"}):
            raise UnsupportedError(f"{min(unknown)} is mapped only for PyTorch's CUDA kernels")
        if "page_table" in call.buffers and call.buffers["k"].shape[2] % PAGE_MULTIPLE:
            raise UnsupportedError("varlen_attn takes only pages of a multiple of 256 keys")

    def prepare(self, call: Call) -> Plan:
        heads = call.buffers["q"].shape[1]
        repeats = heads != call.buffers["k"].shape[1] and "enable_gqa" not in KEYWORDS
        sizes = [math.prod(call.buffers[name].shape) for name in "qkv"]
        growth = heads // call.buffers["k"].shape[1] if repeats else 1
        is_pool = "page_table" in call.buffers
        copied = 3 * sizes[0] + (0 if is_pool else growth * sum(sizes[1:]))
        self.arrays.require(call, 2 * copied, "the output and packed copies")
        kernel, options = compiled(varlen_attn, self._compile), _options(call)

        def run(call: Call) -> None:
            with self.arrays.views(call) as views:
                k, v = views["k"], views["v"]
                if repeats:
                    k, v = repeat_heads(k, heads), repeat_heads(v, heads)
                max_q_len = call.integers.get("max_q_len", views["q"].shape[2])
                queries = PackedQueries(views, max_q_len)
                lengths = {keyword: views[name] for keyword, name in _length_keywords(call).items()}
                result = kernel(
                    queries.packed,
                    *(x.transpose(1, 2) if is_pool else _tokens(x) for x in (k, v)),
                    queries.edges,
                    None if is_pool else views.get("cu_seqlens_kv", _even_edges(k)),
                    max_q_len,
                    call.integers.get("max_kv_len", k.shape[2]),
                    **options,
                    **lengths,
                )
                if "lse" in views:
                    result, lse = result
                    # Flash attention marks a row that sees no key with +inf.
                    lse = lse.masked_fill(lse == torch.inf, -torch.inf)
                    self.arrays.store(queries.unpacked(lse.T), views["lse"], "varlen_attn()")
                self.arrays.store(queries.unpacked(result), views["out"], "varlen_attn()")

        grouping = "KV heads repeated" if repeats else "enable_gqa" * ("enable_gqa" in options)
        parts = ("varlen", self._library, *_length_keywords(call), grouping)
        return Plan(run, ", ".join(filter(None, (*parts, compile_label(self._compile)))))


class PackedQueries:
    """Q as [tokens, heads, head_dim], and the way back. Only right-padded queries are moved."""

    def __init__(self, views: dict[str, Tensor], max_q_len: int) -> None:
        q = views["q"]
        self._shape = (q.shape[0], q.shape[2])
        self._places: Tensor | None = None
        self.packed = _tokens(q)
        self.edges = views.get("cu_seqlens_q", _even_edges(q))
        if (lengths := views.get("q_lens")) is not None:
            self.edges = torch.nn.functional.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0))
            is_padding = torch.arange(q.shape[2], device=q.device) >= lengths[:, None]
            order = is_padding.flatten().byte().argsort(stable=True)
            # Some padding stays at the end, since the number of tokens is not known on the host.
            self.packed = self.packed[order[: q.shape[0] * max_q_len]]
            self._places = order.argsort().clamp(max=len(self.packed) - 1)

    def unpacked(self, rows: Tensor) -> Tensor:
        """From [tokens, heads, ...] to [batch, heads, q slots, ...]."""
        rows = rows if self._places is None else rows[self._places]
        return rows.reshape(*self._shape, *rows.shape[1:]).transpose(1, 2)


def _tokens(x: Tensor) -> Tensor:
    """A view, unless the batch holds several sequences that do not follow each other in memory."""
    return x.transpose(1, 2).flatten(0, 1)


def _even_edges(x: Tensor) -> Tensor:
    return torch.arange(x.shape[0] + 1, dtype=torch.int32, device=x.device) * x.shape[2]


def _length_keywords(call: Call) -> dict[str, str]:
    names = {"seqused_k": "kv_lens", "block_table": "page_table"}
    return {keyword: name for keyword, name in names.items() if name in call.buffers}


def _options(call: Call) -> dict[str, Any]:
    """The keywords that the case needs, beside the index tensors."""
    options: dict[str, Any] = {}
    q, k = call.buffers["q"], call.buffers["k"]
    left = call.integers["window"] - 1 if "window" in call.integers else OPEN
    right = 0 if "causal" in call.integers else call.integers.get("window_right", OPEN)
    if (left, right) == (OPEN, 0) and "is_causal" in KEYWORDS:
        options["is_causal"] = True
    elif (left, right) != (OPEN, OPEN):
        options["window_size"] = (left, right)
    is_usual = math.isclose(call.reals["scale"], q.shape[3] ** -0.5, rel_tol=2**-24)
    if "scale" in KEYWORDS or not is_usual:
        options["scale"] = call.reals["scale"]
    if q.shape[1] != k.shape[1] and "enable_gqa" in KEYWORDS:
        options["enable_gqa"] = True
    if "splits" in call.integers:
        options["num_splits"] = call.integers["splits"]
    if "lse" in call.buffers:
        options["return_aux"] = AuxRequest(lse=True)
    return options
