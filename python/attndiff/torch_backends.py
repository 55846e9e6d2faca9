"""Forces one back end of PyTorch's scaled_dot_product_attention."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from attndiff.errors import UnsupportedError

BACKENDS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "math": SDPBackend.MATH,
}
_DECLINING_TEXTS = (
    "No available kernel",
    "No viable backend",
    # Some releases and kernels take an fp32 mask with 16-bit inputs, and others say this.
    "Expected attn_mask dtype",
    "invalid dtype for bias",
    "mask is the same data type as query",
)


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
            if not any(text in str(error) for text in _DECLINING_TEXTS):
                raise
            reason = _own_reason(backend, [str(warning.message) for warning in caught])
            raise UnsupportedError(f"PyTorch declined: {reason or error}") from None


def _own_reason(backend: str, messages: list[str]) -> str:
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
