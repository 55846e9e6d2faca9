"""Choosing AOTriton or CK. With no ROCm at hand, these act out what its releases' sources do."""

import warnings
from types import SimpleNamespace

import pytest

pytestmark = [pytest.mark.usefixtures("needs_torch"), pytest.mark.long]


@pytest.fixture
def choose(monkeypatch):
    import torch

    from attndiff import torch_backends

    def choose(choice, answer, *, warning=None, error=None, has_ck=True):
        def prefer(_):
            if warning:
                warnings.warn(warning, stacklevel=1)
            if error:
                raise RuntimeError(error)
            return SimpleNamespace(name=answer)

        monkeypatch.setattr(torch.version, "hip", "7.0")
        monkeypatch.setattr(torch.backends.cuda, "preferred_rocm_fa_library", prefer)
        monkeypatch.setattr(torch_backends, "_runs_ck", lambda: has_ck)
        return torch_backends.choose_rocm_library(choice)

    return choose


def test_the_library_in_use_is_named(choose):
    assert choose("default", "Default") == choose("aotriton", "AOTriton") == "aotriton"
    assert choose("default", "Ck") == choose("ck", "Ck") == "ck"


@pytest.mark.parametrize(
    ("answer", "refusal"),
    [
        ("AOTriton", {}),
        ("Ck", {"error": "Cannot set preferred SDPA backend to CK"}),
        ("Ck", {"warning": "Cannot set backend to CK"}),
        ("Ck", {"has_ck": False}),
    ],
)
def test_aotriton_never_stands_in_for_ck(choose, answer, refusal):
    with pytest.raises(NotImplementedError, match=r"declined ck|without CK"):
        choose("ck", answer, **refusal)


def test_a_rocm_config_tests_nothing_elsewhere(adapter):
    with pytest.raises(NotImplementedError, match="ck runs only the fused back ends of an AMD GPU"):
        adapter("torch_sdpa", "Sdpa", backend="flash", rocm="ck")
