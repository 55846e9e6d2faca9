"""run.json names the version of whatever holds the kernel."""

import sys

import pytest

pytestmark = pytest.mark.long


def test_an_engine_that_a_function_imports_is_recorded(needs_numpy, sweep, function, write):
    write("vllm.py", "__version__ = '9.8.7'")
    write("xformers.py", "__version__ = '1.2.3'")
    run = sweep(function("q: np.ndarray, k, v, **kw", "return right(q, k, v, **kw)", "import vllm"))
    assert run.record["implementations"][0]["version"].startswith("vllm 9.8.7, numpy ")


def test_triton_is_recorded_on_a_gpu_before_a_compiler_imports_it(monkeypatch, tmp_path):
    from attndiff.versions import kernel_packages

    (tmp_path / "triton-7.6.5.dist-info").mkdir()
    (tmp_path / "triton-7.6.5.dist-info/METADATA").write_text("Name: triton\nVersion: 7.6.5\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "triton", raising=False)
    assert "triton 7.6.5" in kernel_packages(on_gpu=True)
    assert "triton 7.6.5" not in kernel_packages(on_gpu=False)


def test_the_cudnn_back_end_records_cudnn(needs_torch, adapter, monkeypatch):
    import torch
    import torch_sdpa

    class AsIfOnAGpu(torch_sdpa.TorchArrays):
        def __init__(self, settings):
            super().__init__(settings)
            self.on_gpu = True

    monkeypatch.setattr(torch_sdpa, "TorchArrays", AsIfOnAGpu)
    monkeypatch.setattr(torch, "_fused_sdp_choice", lambda *_: None)
    monkeypatch.setattr(torch.backends.cudnn, "version", lambda: 91002)
    assert adapter("torch_sdpa", "Sdpa", backend="cudnn").arrays.version.endswith(", cuDNN 91002")
