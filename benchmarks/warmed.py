"""`python warmed.py SPANS SCRIPT ...` imports PyTorch and has cuDNN compile for the sweep's shapes,
appends the times at which that began and ended to the file SPANS, and then runs the script."""

from __future__ import annotations

import runpy
import sys
import time
from pathlib import Path


def warm_up() -> None:
    import torch
    from torch.nn.attention import SDPBackend
    from torch_sweep import SHAPES, attend, inputs_of

    for shape in SHAPES:
        attend(SDPBackend.CUDNN_ATTENTION, *inputs_of(*shape))
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


if __name__ == "__main__":
    began = time.monotonic()
    warm_up()
    with Path(sys.argv[1]).open("a") as spans:
        print(began, time.monotonic(), file=spans)
    sys.argv = sys.argv[2:]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")
