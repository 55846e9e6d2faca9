from collections import Counter

import pytest

pytestmark = pytest.mark.long

ADAPTER = ("transformers_attention", "GptOssCall")
# GPT-OSS's eager attention, in a wrapper that the scale tells to drop the sinks, return nonsense
# or lack a kernel.
REGISTRATION = """
from types import SimpleNamespace
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask
from transformers.models.gpt_oss.modeling_gpt_oss import eager_attention_forward

def mine(module, q, k, v, mask, scaling, s_aux, **_):
    if scaling == 0.5:
        return q
    if scaling == 1:
        raise RuntimeError("invalid argument for fmha_fwd")
    if scaling == 0.25:
        s_aux = s_aux - float("inf")
    layer = SimpleNamespace(sinks=s_aux, num_key_value_groups=1, training=False)
    return eager_attention_forward(layer, q, k, v, mask, scaling)

AttentionInterface.register("mine", mine)
AttentionMaskInterface.register("mine", eager_mask)
"""


@pytest.fixture(autouse=True)
def needs_transformers(needs):
    needs("torch", "transformers")


def test_eager_passes_and_the_sdpa_wrapper_is_caught_dropping_sinks(sweep):
    run = sweep(
        ["transformers-eager", "transformers-sdpa"],
        {
            "batch": 3,
            "q_len": "[1, 7, same]",
            "kv_len": 40,
            "kv_heads": 2,
            "layout": "[dense, left-padded]",
            "window": "[none, 9]",
            "sinks": "[false, true]",
        },
        {"head_dim": 17},
    )
    found = [(r["impl"], r["case"]["sinks"], r["verdict"]) for r in run.results]
    assert Counter(found) == {
        ("transformers-eager", False, "pass"): 12,
        ("transformers-eager", True, "pass"): 12,
        ("transformers-sdpa", False, "pass"): 12,
        ("transformers-sdpa", True, "wrong"): 12,
        ("transformers-eager", False, "unsupported"): 1,
        ("transformers-sdpa", False, "unsupported"): 1,
    }
    assert "transformers " in (run.out / "run.json").read_text()


def test_a_users_registration_is_judged(sweep, write):
    write("functools.py", REGISTRATION)  # the name of a module that is loaded already
    options = "{attention: mine, import: '${here}/functools.py'}"
    config = write("mine.yaml", f"extends: transformers-eager\nname: mine\noptions: {options}\n")
    run = sweep(config, {"sinks": "true", "window": 9, "scale": "[0.125, 0.25, 0.5, 1]"})
    assert run.verdicts == ["pass", "wrong", "error", "unsupported"]
    assert "'mine' must return (output, weights)" in run.results[2]["message"]


def test_the_call_is_the_one_that_the_model_makes(adapter):
    import numpy as np
    import torch
    import transformers
    from transformers.masking_utils import eager_mask

    from attndiff.abi import Access, Format
    from attndiff.call import Buffer, Call
    from attndiff.errors import UsageError

    calls = []

    def record(module, q, k, v, mask, **keywords):
        shown = {name: keywords[name] for name in ("dropout", "scaling", "sliding_window")}
        shown |= {name: keywords[name].tolist() for name in ("s_aux", "position_ids")}
        calls.append((type(module), q.shape, k.shape, v.shape, mask.tolist(), shown))
        return q.transpose(1, 2), None

    transformers.AttentionInterface.register("record", record)
    transformers.AttentionMaskInterface.register("record", eager_mask)
    shape = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "hidden_size": 8}
    small = {"intermediate_size": 8, "num_local_experts": 4, "vocab_size": 8}
    config = transformers.GptOssConfig(
        num_hidden_layers=2, sliding_window=5, attn_implementation="record", **shape, **small
    )
    model = transformers.GptOssModel(config).eval()
    padding = torch.tensor([[1] * 12, [0] * 7 + [1] * 5])
    cache = transformers.DynamicCache(config=config)
    with torch.no_grad():
        for end, count in ((9, 9), (12, 3)):
            # The cache is the fourth argument under each of its names.
            model(torch.zeros(2, count, dtype=torch.long), padding[:, :end], None, cache)
    from_model = calls[2:]

    calls.clear()
    for layer, window in zip(model.layers, ({"window": 5}, {})):
        indices = {"q_lens": [3, 3], "kv_lens": [12, 5], "q_starts": [0, 0], "kv_starts": [0, 7]}
        arrays = {name: np.array(values, np.int32) for name, values in indices.items()}
        arrays |= {name: np.zeros((2, 4, 3, 16), np.float32) for name in ("q", "out")}
        arrays |= {name: np.zeros((2, 2, 12, 16), np.float32) for name in "kv"}
        arrays["sinks"] = layer.self_attn.sinks.detach().numpy()
        buffers = {
            name: Buffer(
                array.ctypes.data,
                Format.INT32 if name in indices else Format.FP32,
                Access.OUT if name == "out" else Access.IN,
                array.shape,
                tuple(stride // 4 for stride in array.strides),
            )
            for name, array in arrays.items()
        }
        call = Call("attention", {"causal": 1, **window}, {"scale": 0.25}, buffers)
        adapter(*ADAPTER, attention="record").prepare(call).run(call)
    assert calls == from_model
    assert [k_shape[2] for _, _, k_shape, *_ in calls] == [7, 12]

    with pytest.raises(UsageError, match=r"must be one of eager, .*not 'sdap'"):
        adapter(*ADAPTER, attention="sdap")


def test_flex_does_not_load_where_no_vector_code_can_be_compiled(sweep, monkeypatch):
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    run = sweep("transformers-flex")
    assert run.code == 125
    assert "cannot build and load vector code" in run.stdout + run.stderr
