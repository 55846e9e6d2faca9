"""Calls PyTorch's scaled_dot_product_attention, with one back end forced."""

from __future__ import annotations

from typing import Any

import torch
from recorded_call import Call, CannotRunError
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

BACKENDS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "math": SDPBackend.MATH,
}


class Kernel:
    def __init__(self, _: str, about: dict[str, Any]) -> None:
        self._backend = BACKENDS[about["options"]["backend"]]
        self._device = "cuda" if about["on_gpu"] else "cpu"
        if about["on_gpu"] and not torch.cuda.is_available():
            raise CannotRunError("it failed on a GPU, and PyTorch sees none")
        torch.set_float32_matmul_precision("highest")

    def run(self, call: Call) -> None:
        q, k, v = (call.tensors[name].as_torch(self._device) for name in "qkv")
        route = call.code_path.split(", ")
        keywords: dict[str, Any] = {"scale": call.scalars["scale"]}
        if "is_causal" in route:
            keywords["is_causal"] = True
        elif "the case's mask" in route:
            keywords["attn_mask"] = call.tensors["mask"].as_torch(self._device)
        elif "boolean mask" in route:
            keywords["attn_mask"] = score_bias(call).isfinite().to(self._device)
        elif "no mask" not in route:
            keywords["attn_mask"] = score_bias(call).to(
                self._device, self._mask_dtype(call, q.dtype)
            )
        if "enable_gqa" in route:
            keywords["enable_gqa"] = True
        elif (group := q.shape[1] // k.shape[1]) > 1:
            k, v = (x.unsqueeze(2).expand(-1, -1, group, -1, -1).flatten(1, 2) for x in (k, v))
        with sdpa_kernel(self._backend):
            out = scaled_dot_product_attention(q, k, v, **keywords)
        call.tensors["out"].as_torch("cpu").copy_(out)

    def _mask_dtype(self, call: Call, of_q: torch.dtype) -> Any:
        if "alibi_slopes" in call.tensors:
            is_fused_on_gpu = self._device == "cuda" and self._backend != SDPBackend.MATH
            return of_q if is_fused_on_gpu else torch.float32
        given = call.tensors["mask"].as_torch("cpu").dtype if "mask" in call.tensors else torch.bool
        return of_q if given == torch.bool else given


def score_bias(call: Call) -> torch.Tensor:
    """Positions, padding, ALiBi and the mask tensor as one addition to the scores."""

    def by_sequence(name: str, if_absent: int) -> Any:
        tensor = call.tensors.get(name)
        return tensor.as_torch("cpu").view(-1, 1, 1, 1) if tensor else if_absent

    scalars, q_slots, kv_slots = (
        call.scalars,
        call.tensors["q"].shape[2],
        call.tensors["k"].shape[2],
    )
    q_len, kv_len = by_sequence("q_lens", q_slots), by_sequence("kv_lens", kv_slots)
    query = torch.arange(q_slots).view(1, 1, -1, 1) - by_sequence("q_starts", 0)
    key = torch.arange(kv_slots) - by_sequence("kv_starts", 0)
    position = query if "top_left" in scalars else query + kv_len - q_len
    ahead = 0 if "causal" in scalars else scalars.get("window_right", torch.inf)
    in_reach = (position - key < scalars.get("window", torch.inf)) & (key - position <= ahead)
    if "chunk" in scalars:
        in_reach &= position // scalars["chunk"] == key // scalars["chunk"]
    is_token = (query >= 0) & (query < q_len)
    # A padding row sees every key, so as not to divide 0 by 0.
    bias = torch.where((key >= 0) & (key < kv_len) & (in_reach | ~is_token), 0.0, -torch.inf)
    if "alibi_slopes" in call.tensors:
        slopes = call.tensors["alibi_slopes"].as_torch("cpu").view(-1, 1, 1)
        bias = bias - slopes * (position - key).abs() * is_token
    if "mask" in call.tensors:
        mask = call.tensors["mask"].as_torch("cpu")
        sequences, heads, queries, keys = mask.shape
        outer = (torch.arange(sequences).view(-1, 1, 1, 1), torch.arange(heads).view(-1, 1, 1))
        mask = mask[(*outer, query.clamp(0, queries - 1), key.clamp(0, keys - 1))]
        bias = bias + (mask.float().log() if mask.dtype == torch.bool else mask)
    return bias
