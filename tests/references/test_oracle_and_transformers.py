"""The Eigen oracle against the attention inside transformers' GPT-OSS, run in fp64.

The model makes its own masks and keeps its own cache. The oracle is told only the scale, the sinks
and the config's window.
"""

import inspect

import numpy as np
import pytest

# A prompt longer than the window, a further chunk, and a decode.
STEPS = [140, 5, 1]


def cache_keyword(model):
    """transformers renamed it during its fifth major version."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


@pytest.fixture
def calls(needs, monkeypatch):
    """The oracle's arguments and the model's output, for each step of each layer."""
    needs("torch", "transformers")
    import torch
    from transformers.models.gpt_oss import modeling_gpt_oss as gpt_oss

    # Heads, head size, window and the order of layer types are the real model's.
    config = gpt_oss.GptOssConfig(
        num_hidden_layers=2,
        hidden_size=32,
        intermediate_size=8,
        num_local_experts=4,
        vocab_size=256,
        initializer_range=0.2,
        attn_implementation="eager",
        experts_implementation="eager",
    )
    torch.manual_seed(0)
    model = gpt_oss.GptOssModel(config).eval()
    calls = []
    attend = gpt_oss.eager_attention_forward

    def record(layer, q, k, v, *arguments, **keywords):
        out, weights = attend(layer, q, k, v, *arguments, **keywords)
        given = {"q": q[0].numpy(), "k": k[0].numpy(), "v": v[0].numpy()}
        given["sinks"] = layer.sinks.detach().numpy()
        given["window"] = None if layer.layer_idx % 2 else 128
        calls.append((given, out[0].transpose(0, 1).numpy()))
        return out, weights

    monkeypatch.setattr(gpt_oss, "eager_attention_forward", record)
    with torch.no_grad():
        for layer in model.layers:
            layer.self_attn.sinks.uniform_(-2, 8)
        model.double()
        cache, keyword = None, cache_keyword(model)
        for tokens in torch.randint(256, (1, sum(STEPS))).split(STEPS, dim=1):
            cache = model(tokens, use_cache=True, **{keyword: cache})[1]
    return calls


def test_sliding_and_full_layers_agree_in_prefill_and_decode(programs, calls):
    def error(given, expected, **changes):
        actual = programs.feed_oracle(**{**given, **changes}, causal=1, scale=1 / 8)
        return (
            np.linalg.norm(actual - expected, axis=-1) / np.linalg.norm(expected, axis=-1)
        ).max()

    shapes = [(given["q"].shape, len(given["k"])) for given, _ in calls]
    assert shapes == [((64, rows, 64), 8) for rows in STEPS for _ in range(2)]
    for given, expected in calls:
        assert error(given, expected) < 1e-12

    # The comparison would notice another convention.
    given, expected = calls[2]
    for change in ({"window": 127}, {"window": 129}, {"sinks": given["sinks"] / 8}):
        assert error(given, expected, **change) > 1e-3
