"""PyTorch's scaled_dot_product_attention, with one back end forced."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from attndiff.adapter import Adapter, Plan
from attndiff.call import Call
from attndiff.errors import UnsupportedError, UsageError
from attndiff.settings import Settings
from attndiff.torch_arrays import DTYPES, TorchArrays
from attndiff.torch_mask import build_mask, is_padded, mask_shape

BACKENDS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "math": SDPBackend.MATH,
}
OPTIONS = {"backend": tuple(BACKENDS), "mask": ("additive", "boolean")}
HAS_ENABLE_GQA = torch.__version__ >= "2.5"  # a TorchVersion, which compares as a version


class Masking(Enum):
    NONE = "no mask"
    CAUSAL = "is_causal"
    EXPLICIT = "mask"


class Grouping(Enum):
    NONE = ""
    NATIVE = "enable_gqa"
    REPEATED = "KV heads repeated"
    BROADCAST = "KV head broadcast"


@dataclass(frozen=True)
class Route:
    """How a case is put to PyTorch."""

    masking: Masking
    grouping: Grouping

    def keywords(self) -> dict[str, bool]:
        keywords = {"is_causal": self.masking is Masking.CAUSAL}
        if self.grouping is Grouping.NATIVE:
            keywords["enable_gqa"] = True
        return keywords


class Sdpa(Adapter):
    names = (
        *("q", "k", "v", "out", "scale", "causal", "window"),
        *("q_lens", "kv_lens", "q_starts", "kv_starts", "max_q_len", "max_kv_len"),
    )
    arrays: TorchArrays

    def __init__(self, settings: Settings) -> None:
        options = read_options(settings.options)
        self._backend, self._mask_kind = options["backend"], options["mask"]
        self.arrays = TorchArrays(settings)
        if not self.arrays.on_gpu and self._backend not in ("flash", "math"):
            raise UnsupportedError(f"PyTorch has no {self._backend} back end on the CPU")
        # The environment can turn TF32 on.
        torch.set_float32_matmul_precision("highest")
        # A back end that declines the plainest case does not exist for this build or GPU.
        plain = self._stand_in((1, 1, 128, 64), torch.float16)
        with forced(self._backend):
            torch._fused_sdp_choice(plain, plain, plain)

    def check(self, call: Call) -> None:
        self._choose_route(call)

    def prepare(self, call: Call) -> Plan:
        route = self._choose_route(call)
        needs = self._memory_needs(call, route)
        self.arrays.require(call, sum(needs.values()), max(needs, key=needs.__getitem__))
        mask = None

        def run(call: Call) -> None:
            nonlocal mask
            with self.arrays.views(call) as views:
                # Not earlier: the lengths have no data until now.
                if route.masking is Masking.EXPLICIT and mask is None:
                    mask = build_mask(call, views, self._mask_dtype(call))
                q, k, v = views["q"], views["k"], views["v"]
                if route.grouping in (Grouping.REPEATED, Grouping.BROADCAST):
                    k, v = repeat_heads(k, q.shape[1]), repeat_heads(v, q.shape[1])
                with forced(self._backend):
                    result = scaled_dot_product_attention(
                        q, k, v, mask, dropout_p=0.0, scale=call.reals["scale"], **route.keywords()
                    )
                self.arrays.store(result, views["out"], "scaled_dot_product_attention()")

        masking = route.masking.value
        if route.masking is Masking.EXPLICIT:
            masking = f"{self._mask_kind} mask"
        return Plan(run, ", ".join(filter(None, (self._backend, masking, route.grouping.value))))

    def _choose_route(self, call: Call) -> Route:
        masking = choose_masking(call)
        heads, kv_heads = call.buffers["q"].shape[1], call.buffers["k"].shape[1]
        if heads == kv_heads:
            return self._offer(call, Route(masking, Grouping.NONE))
        if HAS_ENABLE_GQA:
            try:
                return self._offer(call, Route(masking, Grouping.NATIVE))
            except UnsupportedError:
                pass
        grouping = Grouping.BROADCAST if kv_heads == 1 else Grouping.REPEATED
        return self._offer(call, Route(masking, grouping))

    def _offer(self, call: Call, route: Route) -> Route:
        """Asks PyTorch's own dispatcher, before anything large is built. Raises if it declines."""
        dtype = DTYPES[call.buffers["q"].format]
        q = self._stand_in(call.buffers["q"].shape, dtype)
        batch, kv_heads, kv_slots, head_dim = call.buffers["k"].shape
        if route.grouping is not Grouping.NATIVE:
            kv_heads = q.shape[1]
        kv = self._stand_in((batch, kv_heads, kv_slots, head_dim), dtype)
        mask = None
        if route.masking is Masking.EXPLICIT:
            mask = self._stand_in(mask_shape(call), self._mask_dtype(call))
        with forced(self._backend):
            torch._fused_sdp_choice(q, kv, kv, mask, dropout_p=0.0, scale=None, **route.keywords())
        return route

    def _stand_in(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        """One row of memory in any shape: the dispatcher reads shapes and the last stride."""
        return torch.empty(shape[-1], dtype=dtype, device=self.arrays.device).expand(shape)

    def _mask_dtype(self, call: Call) -> torch.dtype:
        return torch.bool if self._mask_kind == "boolean" else DTYPES[call.buffers["q"].format]

    def _memory_needs(self, call: Call, route: Route) -> dict[str, int]:
        """Bytes of the large temporaries, by purpose."""
        batch, heads, q_slots, head_dim = call.buffers["q"].shape
        kv_slots = call.buffers["k"].shape[2]
        itemsize = call.buffers["q"].format.itemsize
        keys = batch * heads * kv_slots * head_dim
        needs = {"the output": batch * heads * q_slots * head_dim * itemsize}
        if route.grouping is Grouping.REPEATED:
            needs["the repeated KV heads"] = 2 * keys * itemsize
        if route.masking is Masking.EXPLICIT:
            # PyTorch makes a boolean mask additive, and `efficient` pads rows to a multiple of 8.
            copies = 2 if self._backend == "efficient" and kv_slots % 8 else 1
            element = copies * itemsize + (self._mask_kind == "boolean")
            needs["the mask"] = math.prod(mask_shape(call)) * element
        if self._backend == "math":
            # It holds scores and weights in fp32, and a flag for each; K, scaled K and V for every
            # query head in fp32; and is_causal as a mask.
            needs["the scores"] = batch * heads * q_slots * kv_slots * 9
            needs["fp32 copies of K and V"] = 3 * keys * 4
            if route.masking is Masking.CAUSAL:
                needs["the mask"] = q_slots * kv_slots * 4
        return needs


def read_options(given: dict[str, str]) -> dict[str, str]:
    options = {"backend": "", "mask": "additive", **given}
    for name, value in options.items():
        if name not in OPTIONS:
            raise UsageError(f"unknown option '{name}'; expected backend, mask or staging")
        if value not in OPTIONS[name]:
            choices = ", ".join(OPTIONS[name])
            raise UsageError(f"option '{name}' must be one of {choices}, not '{value}'")
    return options


def choose_masking(call: Call) -> Masking:
    q_len, kv_len = call.buffers["q"].shape[2], call.buffers["k"].shape[2]
    if is_padded(call) or call.integers.get("window", kv_len) < kv_len:
        return Masking.EXPLICIT
    if not call.integers.get("causal") or q_len == 1:
        return Masking.NONE
    # is_causal lines the first query up with the first key, and we line up the last ones.
    return Masking.CAUSAL if q_len == kv_len else Masking.EXPLICIT


def repeat_heads(kv: torch.Tensor, heads: int) -> torch.Tensor:
    """Expands and reshapes, as engines do. A lone KV head stays a view, with stride 0."""
    batch, kv_heads, slots, head_dim = kv.shape
    grouped = kv.unsqueeze(2).expand(batch, kv_heads, heads // kv_heads, slots, head_dim)
    return grouped.reshape(batch, heads, slots, head_dim)


@contextmanager
def forced(backend: str) -> Iterator[None]:
    """Allows one back end. If it declines, raises UnsupportedError with PyTorch's reason."""
    # Some reasons are otherwise given once in a process.
    torch.set_warn_always(True)
    with warnings.catch_warnings(record=True) as caught, sdpa_kernel(BACKENDS[backend]):
        warnings.simplefilter("always")
        try:
            yield
        except RuntimeError as error:
            if not str(error).startswith(("No available kernel", "No viable backend")):
                raise
            reason = own_reason(backend, [str(warning.message) for warning in caught])
            raise UnsupportedError(f"PyTorch declined: {reason or error}") from None


def own_reason(backend: str, messages: list[str]) -> str:
    """PyTorch warns about every back end in turn, each under a heading. Keeps this one's part."""
    reasons = []
    is_own = False
    for message in messages:
        text = re.sub(r"\s*\(Triggered internally at .*", "", message, flags=re.DOTALL)
        if "not used because" in text:
            is_own = backend in text.lower()
        elif is_own:
            reasons.append(" ".join(text.split()))
    return " ".join(reasons)
