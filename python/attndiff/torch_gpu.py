"""The GPU as PyTorch sees it."""

from __future__ import annotations

from typing import NamedTuple

import torch


class Gpu(NamedTuple):
    name: str = ""
    architecture: str = ""


def gpu_of(device: torch.device) -> Gpu:
    """Starts the runtime, which may fail. Both names are empty for any other device."""
    if device.type != "cuda":
        return Gpu()
    gpu = torch.cuda.get_device_properties(device)
    is_amd = torch.version.hip is not None
    architecture = gpu.gcnArchName.partition(":")[0] if is_amd else f"sm_{gpu.major}{gpu.minor}"
    # HIP knows no name for a GPU that is newer than libdrm's list.
    return Gpu(gpu.name or architecture, architecture)


def preferred_rocm_backend() -> str:
    """What runs the fused back ends of SDPA. Empty except on ROCm."""
    if torch.version.hip is None:
        return ""
    if torch.__version__ < "2.6":  # a TorchVersion, which compares as a version
        return "early-aotriton"
    prefer = getattr(torch.backends.cuda, "preferred_rocm_fa_library", None)
    return "ck" if prefer and prefer().name.lower() == "ck" else "aotriton"
