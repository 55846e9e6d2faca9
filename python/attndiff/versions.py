"""The versions of the packages that hold kernels, for run.json."""

from __future__ import annotations

import re
import sys

# By module, the distributions that may hold it.
_KERNEL_PACKAGES = {
    "vllm": ("vllm",),
    "sglang": ("sglang",),
    "tensorrt_llm": ("tensorrt-llm",),
    "transformers": ("transformers",),
    "xformers": ("xformers",),
    "flash_attn": ("flash-attn",),
    "flashinfer": ("flashinfer-python",),
    "aiter": ("amd-aiter", "aiter"),
    "triton": ("triton", "triton-rocm", "pytorch-triton", "pytorch-triton-rocm"),
}


def kernel_packages(on_gpu: bool) -> list[str]:
    """The name and version of each that has been imported.

    On a GPU an installed Triton counts too, since a compiler imports it only with the first case.
    """
    found = []
    for module, distributions in _KERNEL_PACKAGES.items():
        if imported := sys.modules.get(module):
            version = getattr(imported, "__version__", None) or _installed(distributions)
            found.append(f"{distributions[0]} {version or 'of unknown version'}")
            if module == "flash_attn" and (backend := flash_attention_backend()):
                found[-1] += f" on {backend}"
        elif module == "triton" and on_gpu and (version := _installed(distributions)):
            found.append(f"{distributions[0]} {version}")
    return found


def flash_attention_backend() -> str:
    """On ROCm it picks ck or triton as it is imported, by a variable and by what is installed."""
    interface = sys.modules.get("flash_attn.flash_attn_interface")
    if getattr(interface, "USE_TRITON_ROCM", False):
        return "triton"
    if not (interface and sys.modules["torch"].version.hip):
        return ""
    # Before 2.7 it left CK to truncate bf16.
    release = getattr(sys.modules["flash_attn"], "__version__", "")
    return "early-ck" if re.match(r"2\.[0-6]\.", release) else "ck"


def _installed(distributions: tuple[str, ...]) -> str | None:
    from importlib import metadata  # slow to import, and most workers never need it

    for distribution in distributions:
        try:
            return metadata.version(distribution)
        except metadata.PackageNotFoundError:
            continue
    return None
