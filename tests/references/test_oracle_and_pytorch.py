"""The Eigen oracle and the telescope's closed form, against PyTorch in fp64."""

import random

import numpy as np
import pytest

BASE = {"batch": 1, "heads": 6, "kv_heads": 2, "head_dim": 32, "dtype": "fp16", "causal": True}
GENERATORS = [
    "normal",
    "peaked",
    "offset",
    "outlier",
    "ramp",
    "needle",
    "telescope",
    "telescope-low",
]
BYTE_FORMATS = ["int8", "fp8-e4m3", "fp8-e5m2", "fp8-e4m3-fnuz", "fp8-e5m2-fnuz"]
MASK_SHAPES = ["k", "bk", "hk", "qk", "bhk", "bqk", "hqk", "bhqk"]
POSITION_MASKS = [
    {"causal": False},
    {},
    {"window": 1},
    {"window": 37},
    {"causal": False, "window": 37},
    {"causal": False, "window_right": 0},
    {"causal": False, "window": 9, "window_right": 20},
    {"chunk": 48},
    {"causal": False, "chunk": 48},
    {"chunk": 48, "window": 20},
]


@pytest.fixture
def agree(programs, needs):
    """Asserts that every row of a case agrees, and returns its sequences."""
    needs("torch")
    import torch_truth

    def agree(**more):
        axes = {**BASE, **more}
        dumps = programs.dump_oracle(**axes)
        assert len(dumps) >= axes["batch"]
        for dump in dumps:
            out, lse, largest_value = torch_truth.attention(dump, axes)
            for oracle in ["", "closed_form_"] if "closed_form_out" in dump else [""]:
                what = f"{oracle}out and lse of sequence {dump['sequence']} in {axes}"
                # The second term is PyTorch's own rounding, where a telescope's values cancel.
                allowed = 1e-11 * np.linalg.norm(out, axis=-1) + 1e-13 * largest_value
                assert (np.linalg.norm(dump[f"{oracle}out"] - out, axis=-1) <= allowed).all(), what
                np.testing.assert_allclose(dump[f"{oracle}lse"], lse, 1e-12, 1e-12, False, what)
        return dumps

    return agree


@pytest.mark.parametrize("inputs", GENERATORS)
def test_each_generator_agrees_in_prefill_and_in_a_long_decode(agree, inputs):
    agree(inputs=inputs, q_len="same", kv_len=200, head_dim=80, dtype="bf16")
    agree(inputs=inputs, q_len=1, kv_len=4500, sinks=True)


@pytest.mark.parametrize("mask", POSITION_MASKS, ids=str)
@pytest.mark.parametrize("align", ["bottom-right", "top-left"])
def test_masks_by_position_agree_with_fewer_and_more_queries_than_keys(agree, mask, align):
    for q_len, kv_len in [(50, 150), (150, 50)]:
        shape = {"q_len": q_len, "kv_len": kv_len, "heads": 2, "kv_heads": 1, "align": align}
        agree(**mask, **shape, inputs="normal", alibi=True)
        assert "closed_form_out" in agree(**mask, **shape, inputs="telescope")[0]


@pytest.mark.parametrize("shape", MASK_SHAPES)
@pytest.mark.parametrize("kind", ["boolean", "additive"])
def test_mask_tensors_agree_in_every_broadcast_shape(agree, kind, shape):
    ragged = {"batch": 3, "q_len": 9, "kv_len": 200, "layout": "packed"}
    mask = agree(**ragged, mask=kind, mask_shape=shape, softcap=2)[0]["mask"]
    assert [size > 1 for size in mask.shape] == [letter in shape for letter in "bhqk"]


@pytest.mark.parametrize("sinks", [False, True])
def test_a_fully_masked_row_is_zero_and_its_lse_is_the_sink(agree, sinks):
    # So many keys that the oracle shares them out, and merges parts that have seen none.
    [dump] = agree(q_len=6, kv_len=4500, mask="boolean", masked_rows=True, sinks=sinks)
    assert (dump["out"].any(axis=(0, 2)) == [False, True, True] * 2).all()
    assert (dump["lse"][:, 0] == dump.get("sinks", -np.inf)).all()


@pytest.mark.parametrize("lengths", ["ragged", "mixed", "with-empty"])
@pytest.mark.parametrize("inputs", ["normal", "telescope"])
def test_sequences_of_different_lengths_agree(agree, lengths, inputs):
    batch = {"batch": 5, "q_len": 12, "kv_len": 140, "layout": "paged", "shared_prefix": 33}
    dumps = agree(**batch, lengths=lengths, inputs=inputs, window=100)
    assert len({(dump["q"].shape, dump["k"].shape) for dump in dumps}) > 3


@pytest.mark.parametrize("scales", ["tensor", "head", "block"])
@pytest.mark.parametrize("kv_dtype", BYTE_FORMATS)
def test_eight_bit_caches_agree(agree, kv_dtype, scales):
    for inputs in ("outlier", "telescope"):
        agree(
            kv_dtype=kv_dtype, kv_scale=scales, inputs=inputs, head_dim=80, v_head_dim=40, q_len=3
        )


@pytest.mark.parametrize("kv_dtype", ["q8_0", "q4_0"])
def test_ggml_caches_agree(agree, needs, kv_dtype):
    needs("gguf")
    for inputs in ("outlier", "telescope", "telescope-low"):
        agree(kv_dtype=kv_dtype, inputs=inputs, head_dim=96, v_head_dim=64, q_len=3)


def test_a_seeded_sample_of_all_options_together_agrees(agree):
    choices = [
        POSITION_MASKS,
        [{"align": "top-left"}, {}],
        [{"inputs": inputs} for inputs in [*GENERATORS, "telescope", "telescope"]],
        [{"dtype": dtype} for dtype in ("fp32", "fp16", "bf16")],
        [{"kv_dtype": kv_dtype, "kv_scale": "block"} for kv_dtype in BYTE_FORMATS] + [{}] * 5,
        [
            {"heads": 4, "kv_heads": 4},
            {"heads": 3, "kv_heads": 1},
            {"heads": 8, "kv_heads": 2, "tp": 4},
        ],
        [{"head_dim": 7}, {"head_dim": 48, "v_head_dim": 16}, {"v_head_dim": 72}, {}],
        [
            {"mask": "additive", "mask_shape": "bhqk", "masked_rows": True},
            {"mask": "boolean"},
            {},
            {},
        ],
        [{"softcap": 0.5}, {"softcap": 30}, {}],
        [{"scale": 0.01}, {"scale": 1}, {}],
        [{"alibi": True}, {}, {}],
        [{"sinks": True}, {}],
        [{"q_len": 1}, {"q_len": 19}, {"q_len": 70, "kv_len": 40}],
        [{"batch": 4, "layout": "packed", "lengths": kind} for kind in ("mixed", "with-empty")]
        + [{}],
    ]
    draw = random.Random(0)
    for seed in range(150):
        drawn = {axis: value for options in choices for axis, value in draw.choice(options).items()}
        agree(**{"kv_len": 135, "seed": seed, **drawn})


@pytest.mark.parametrize(("q_len", "kv_len"), [(20, 50), (50, 20)])
def test_top_left_and_the_lse_mean_what_pytorchs_own_kernel_means(agree, q_len, kv_len):
    import torch
    from torch_truth import decoded

    [dump] = agree(q_len=q_len, kv_len=kv_len, kv_heads=6, align="top-left")
    q, k, v = (decoded(dump, name, "fp16")[None] for name in "qkv")
    out, lse = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(q, k, v, is_causal=True)
    np.testing.assert_allclose(dump["out"], out[0], rtol=0, atol=1e-12)
    np.testing.assert_allclose(dump["lse"], lse[0], rtol=0, atol=1e-12)


@pytest.mark.parametrize("inputs", ["normal", "telescope"])
@pytest.mark.parametrize(
    "form",
    [
        {"kv_dtype": "mxfp4"},
        {"kv_dtype": "nvfp4"},
        {"kv_dtype": "fp8-e4m3", "kv_scale": "token"},
        {"q_dtype": "fp8-e4m3"},
        {"q_dtype": "fp8-e4m3-fnuz", "kv_dtype": "fp8-e4m3-fnuz"},
        {"v_in_k": True, "v_head_dim": 64},
        {"v_in_k": True, "v_head_dim": 64, "kv_dtype": "fp8-e4m3"},
    ],
    ids=str,
)
def test_the_oracle_takes_an_engines_tensors_as_they_are_stored(agree, needs, form, inputs):
    needs("ml_dtypes")
    agree(**form, inputs=inputs, head_dim=96, q_len=5, kv_len=150)


def test_a_tree_of_drafts_agrees_and_shows_each_draft_its_ancestors(agree):
    lengths = {"batch": 2, "sequences": "12/100+7/7", "layout": "packed"}
    tree = agree(**lengths, mask="tree", inputs="normal")[0]["mask"][0, 0].astype(int)
    assert np.array_equal(tree @ tree > 0, tree > 0)
    assert tree[:, 0].all()
    assert tree.diagonal().all()
    assert 0 < np.tril(tree, -1).sum() < 12 * 11 / 2
