"""`python warmed.py SPANS BACK_ENDS SCRIPT ...` runs a script after a warm-up.

That imports PyTorch, opens the GPU and, if cuDNN is among the back ends, has it compile for the
sweep's shapes. The times at which it began and ended are appended to the file SPANS.
"""

from __future__ import annotations

import runpy
import sys
import time
from pathlib import Path


def warm_up(with_cudnn: bool) -> None:
    import torch
    from torch.nn.attention import SDPBackend
    from torch_sweep import SHAPES, attend, inputs_of

    for shape in SHAPES if with_cudnn else ():
        attend(SDPBackend.CUDNN_ATTENTION, *inputs_of(*shape))
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


if __name__ == "__main__":
    began = time.monotonic()
    warm_up("cudnn" in sys.argv[2])
    with Path(sys.argv[1]).open("a") as spans:
        print(began, time.monotonic(), file=spans)
    sys.argv = sys.argv[3:]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")
