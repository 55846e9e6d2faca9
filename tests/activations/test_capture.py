"""attndiff.capture on real models, whose own attention output is judged against the oracle."""

import sys
from collections import Counter

import numpy as np
import pytest
import yaml

pytestmark = pytest.mark.unsanitized

CPU = ("--device", "cpu", "--python", sys.executable)
# Replays what the model computed. Only the output is judged, so it need not read its inputs.
REPLAY = """
import numpy as np

def f(q: np.ndarray, k, v, *, softcap, layer, **_):
    out = np.load(f"out-{layer}.npy")
    return out.reshape(len(q), -1, q.shape[1], v.shape[3]).swapaxes(1, 2)[:, :, -q.shape[2] :]
"""
TINY = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "sliding_window": 7,
    "initializer_range": 0.5,
}


@pytest.fixture
def transformers(needs):
    needs("torch", "transformers")
    import transformers

    transformers.set_seed(0)
    return transformers


@pytest.fixture
def captured(attndiff, tmp_path):
    """Captures, and returns the suite and a judge of one layer's output in the model's place."""
    from attndiff import capture

    def captured(model, inputs, **options):
        for index, layer in enumerate(model.layers):
            layer.self_attn.o_proj.register_forward_pre_hook(
                lambda _, x, index=index: np.save(tmp_path / f"out-{index}", x[0].float().numpy())
            )
        suite = capture(model, inputs, tmp_path / "captured", **options)
        matrices = yaml.safe_load(suite.read_text())["matrices"]
        (tmp_path / "replay.py").write_text(REPLAY)

        def verdicts(layer, **changes):
            name = f"layer-{layer}.safetensors"
            [matrix] = [matrix for matrix in matrices if name in matrix["activations"]]
            one = suite.with_name("one.yaml")
            one.write_text(yaml.dump({"matrices": [{**matrix, "activations": name, **changes}]}))
            (tmp_path / "model.yaml").write_text(f"path: replay.py:f\noptions: {{layer: {layer}}}")
            # A stored output answers only the call that it came from.
            return set(attndiff("run", one, "--impl", "model.yaml", "--repeat=0", *CPU).verdicts)

        return suite, verdicts

    return captured


@pytest.mark.llama
def test_smollm2s_activations_give_its_own_output_and_honest_kernels_pass(
    attndiff, transformers, captured
):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModel.from_pretrained(name).float()
    prompt = "The harbour froze in January, and the ferries waited for the ice to break. " * 4
    inputs = transformers.AutoTokenizer.from_pretrained(name)(prompt, return_tensors="pt")
    suite, verdicts = captured(model, inputs, layers=[0, 11, 29])
    assert verdicts(0) == verdicts(11) == verdicts(29) == {"pass"}
    assert verdicts(11, scale=0.126) == {"wrong"}
    kernels = [f"--impl={name}" for name in ("cpu", "splitkv", "torch-flash")]
    run = attndiff("run", suite, *kernels, "--set", "dtype=fp16,bf16", *CPU)
    assert Counter(run.verdicts) == {"pass": 36}, run.stdout


@pytest.mark.llama
@pytest.mark.parametrize(
    ("kind", "options", "layer_0_needs"),
    [
        ("gpt_oss", {"num_local_experts": 2, "num_experts_per_tok": 1}, {"sinks": False}),
        ("gemma2", {"attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 9}, {"scale": "auto"}),
    ],
)
def test_windows_sinks_caps_and_scales_are_captured(
    transformers, captured, kind, options, layer_0_needs
):
    import torch

    config = transformers.AutoConfig.for_model(kind, **TINY, **options)
    model = transformers.AutoModel.from_config(config, attn_implementation="eager").eval()
    _, verdicts = captured(model, torch.randint(3, 50, (2, 20)))
    assert verdicts(0) == verdicts(1) == {"pass"}
    assert verdicts(0, window="none") == verdicts(0, **layer_0_needs) == {"wrong"}


@pytest.mark.llama
def test_what_cannot_be_captured_is_refused_and_the_model_is_left_alone(transformers, tmp_path):
    import torch

    from attndiff import capture

    model = transformers.AutoModel.from_config(transformers.MistralConfig(**TINY)).eval()
    ids = torch.randint(3, 50, (2, 20))
    with pytest.raises(ValueError, match=r"layer 2 has no attention; these have: \[0, 1\]"):
        capture(model, ids, tmp_path, layers=[2])
    padded = {"input_ids": ids, "attention_mask": torch.arange(20).expand(2, 20) > 2}
    with pytest.raises(ValueError, match="capture one prompt at a time"):
        capture(model, padded, tmp_path)
    model(**padded)
    assert list(tmp_path.iterdir()) == []
