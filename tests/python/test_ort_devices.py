"""Which of ONNX Runtime's providers count as a GPU. Only its list of them is replaced."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.long


@pytest.fixture
def load(needs, adapter, monkeypatch):
    needs("onnx", "onnxruntime")
    import onnxruntime
    from ort_gqa import GroupQueryAttention

    from attndiff.settings import Settings

    def load(device, offered, provider=""):
        names = [f"{name}ExecutionProvider" for name in (*offered, "CPU")]
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: names)
        options = {"provider": f"{provider}ExecutionProvider"} if provider else {}
        return GroupQueryAttention(Settings(Path(), "", device, "none", False, options)).arrays.gpu

    return load


def test_a_provider_that_computes_on_the_cpu_is_no_gpu(load):
    assert load("cpu", ["Xnnpack"], "Xnnpack") is None
    with pytest.raises(NotImplementedError, match="does not go with --device gpu"):
        load("gpu", ["Xnnpack"], "Xnnpack")


def test_the_default_follows_the_device(load):
    assert load("auto", ["Azure", "CUDA", "MIGraphX"]) == "MIGraphXExecutionProvider"
    assert load("cpu", ["CUDA"]) is None
    assert load("auto", ["Azure"]) is None
    with pytest.raises(NotImplementedError, match="has no provider 'GPU'"):
        load("gpu", ["Azure"])
