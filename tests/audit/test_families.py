"""Honest models raise no alarm, and real faults of transformers are found in a running model."""

import os
import sys

import pytest
from families import FAMILIES, generate, prompts, small_model

import attndiff as package

pytestmark = [pytest.mark.llama, pytest.mark.unsanitized]

# These refuse SDPA, which has neither sinks nor a cap.
NEED_EAGER = {"gpt_oss": {}, "gemma2": {"attn_logit_softcapping": None}}


@pytest.fixture(autouse=True)
def transformers(needs):
    needs("torch", "transformers")


@pytest.mark.parametrize("family", FAMILIES)
def test_an_honest_model_passes_and_keeps_its_bits(family, torch):
    runs = [
        (small_model(family, attention, dtype, **changes), inputs)
        for attention, changes in (("eager", {}), ("sdpa", NEED_EAGER.get(family, {})))
        for dtype in ("float32", "bfloat16")
        for inputs in (prompts(29), prompts(21, 10, 17))
        if (family, attention) != ("gpt_oss", "sdpa")
    ]
    expected = [generate(*run) for run in runs]
    random_state = torch.get_rng_state()
    with package.audit() as calls:
        logits = [generate(*run) for run in runs]
    assert all(map(torch.equal, logits, expected))
    assert torch.equal(torch.get_rng_state(), random_state)
    layers = 1 if family == "qwen3_next" else 2
    assert [call["verdict"] for call in calls] == ["pass"] * (len(runs) * 3 * layers), calls.summary
    assert all(call["rows_checked"] == call["rows_total"] for call in calls)


@pytest.mark.parametrize("family", ["llama", "gemma2", "gpt_oss", "deepseek_v3", "llama4_text"])
def test_an_honest_model_passes_when_its_steps_are_read_at_once(family, torch, monkeypatch):
    from attndiff.auditing import auditor, series

    monkeypatch.setattr(auditor, "LATE_DEVICES", ("cpu",))
    sizes, made = [], series.Series
    monkeypatch.setattr(series, "Series", lambda *all: sizes.append(len(all[-1])) or made(*all))
    by_layer = FAMILIES[family].keys() & {"layer_types", "no_rope_layers"}
    twice = {name: 2 * FAMILIES[family][name] for name in by_layer}
    dense = {"first_k_dense_replace": 4} if family == "deepseek_v3" else {}
    model = small_model(family, num_hidden_layers=4, **twice, **dense)
    with package.audit() as calls:
        for _ in range(2):
            generate(model, prompts(21, 10, 17), 2)
    assert [call["verdict"] for call in calls] == 16 * ["pass"], calls.summary
    assert sizes == 4 * [1] + (6 * [2] if by_layer else 3 * [4])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_small_models_attention_is_peaked(family, torch):
    with torch.no_grad():
        weights = small_model(family)(**prompts(29), output_attentions=True).attentions[-1]
    assert weights[:, :, 8:].amax(-1).median() > 0.3  # of 9 to 29 keys


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_padding_windows_and_chunks_are_read_out_of_the_mask(cache):
    models = [small_model(family, "sdpa") for family in ("mistral", "llama4_text")]
    with package.audit() as calls:
        for model in models:
            generate(model, prompts(21, 10), 2, cache_implementation=cache, disable_compile=True)
    calls.assert_passed()
    windowed, chunked = calls[0]["case"], calls[4]["case"]
    assert (windowed["sequences"], windowed["window"], windowed["mask"]) == (
        "21/21+10/10",
        12,
        "none",
    )
    assert (chunked["sequences"], chunked["chunk"], chunked["mask"]) == ("21/21+10/10", 8, "none")
    assert [(call["layer"], call["step"]) for call in calls[:4]] == [(0, 0), (1, 0), (0, 1), (1, 1)]


def test_the_sinks_that_sdpa_drops_are_found_and_its_adapter_drops_them_too(
    attndiff, either_way, monkeypatch
):
    if either_way == "late":
        monkeypatch.setattr(sys, "executable", "false")  # an adapter takes seconds to start
    model = small_model("gpt_oss", "sdpa")
    with package.audit("out") as calls:
        generate(model, prompts(20), 2)
    first = calls[0]
    assert (first["verdict"], first["layer"], first["impl"]) == ("wrong", 0, "transformers-sdpa")
    assert first["rows_checked"] == 80 and first["case"]["sinks"] and first["case"]["window"] == 12
    assert first["stored"] and first["part"] == ""
    if either_way == "at once":
        assert first["command"]["implementations"] == ["transformers-sdpa"], calls.summary


def test_transformers_4_55_2_counts_chunks_from_the_padding(audited, lacking):
    """transformers 40324. The mask itself is wrong, so each kernel does as it is told."""
    if "ATTNDIFF_TRANSFORMERS_4552" not in os.environ:
        lacking("ATTNDIFF_TRANSFORMERS_4552 does not name a folder with that release")
    run = audited(
        """
import sys

sys.modules["kernels"] = None  # if it is installed, it is too new for that release
sys.executable = "false"  # an adapter takes seconds to start
import transformers
from families import generate, prompts, small_model

assert transformers.__version__ == "4.55.2"
for attention in ("eager", "sdpa"):
    generate(small_model("mistral", attention), prompts(21, 10), 2)
model = small_model("llama4_text")
for lengths in ((21,), (21, 13), (21, 10)):  # no padding, a chunk of it, and more
    generate(model, prompts(*lengths), 2)
""",
        path=[os.environ["ATTNDIFF_TRANSFORMERS_4552"]],
    )
    assert run.code == 1, run.stdout + run.stderr
    assert run.verdicts == 16 * ["pass"] + 2 * ["wrong", "pass"], run.stdout
    first = run.results[16]
    # The second sequence starts at slot 11, so its first chunk is cut short at slot 16.
    assert first["first_bad_row"] == {"sequence": 1, "head": 0, "query": 5}
    assert (first["layer"], first["case"]["chunk"]) == (0, 8)


@pytest.mark.parametrize("heeds_window", [True, False])
def test_flash_attention_is_judged_by_the_tokenizers_mask(torch, monkeypatch, heeds_window):
    from transformers import AttentionInterface

    def unpadding(module, q, k, v, is_token, sliding_window, **options):
        out = torch.zeros_like(q)
        for sequence, keys in enumerate(is_token.sum(1)):
            queries = min(keys, q.shape[2])
            visible = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
            visible = visible.triu(keys - queries - sliding_window + 1) if heeds_window else visible
            own = q[sequence, :, -queries:], k[sequence, :, -keys:], v[sequence, :, -keys:]
            attend = torch.nn.functional.scaled_dot_product_attention
            out[sequence, :, -queries:] = attend(*own, visible, enable_gqa=True)
        return out.transpose(1, 2), None

    monkeypatch.setitem(AttentionInterface._global_mapping, "flash_attention_2", unpadding)
    monkeypatch.setattr(sys, "executable", "false")
    with package.audit() as calls:
        generate(small_model("mistral", "flash_attention_2"), prompts(21, 10), 2)
    assert [call["verdict"] == "pass" for call in calls] == [heeds_window] * 2 + [True] * 2
    assert heeds_window or calls[0]["first_bad_row"] == {"sequence": 0, "head": 0, "query": 12}
