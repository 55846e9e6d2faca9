import sys
from collections import Counter
from pathlib import Path

import pytest

pytestmark = [pytest.mark.usefixtures("needs_torch"), pytest.mark.long]

RAGGED = {"batch": 3, "q_len": 7, "kv_len": 140, "kv_heads": 2}
EVERY_SCORE = {"sinks": "true", "softcap": 1, "alibi": "true", "window": 9}


def test_unfused_flex_attention_passes_on_every_feature(sweep):
    layouts = "[dense, right-padded, left-padded, packed]"
    run = sweep(
        "torch-flex-eager",
        {**RAGGED, **EVERY_SCORE, "layout": layouts, "lse": "true"},
        {
            **RAGGED,
            "layout": "[dense, packed]",
            "mask": "[boolean, additive]",
            "mask_shape": "bhqk",
        },
        {"q_len": 30, "sinks": "[false, true]", "lse": "true"},
        {"q_len": 7, "causal": "false", "align": "top-left", "window_right": 2, "chunk": 4},
        {"causal": "false", "v_head_dim": 16, "scale": 0.3, "dtype": "bf16"},
    )
    assert Counter(run.verdicts) == {"pass": 12}


def test_compiled_flex_attention_takes_sinks_on_the_cpu(sweep, monkeypatch):
    # conda-forge's PyTorch leaves SLEEF out of the code that it compiles.
    if (sleef := Path(sys.base_prefix, "lib/libsleef.so")).exists():
        monkeypatch.setenv("LD_PRELOAD", str(sleef))
    case = {**RAGGED, **EVERY_SCORE, "layout": "left-padded", "lse": "[false, true]"}
    plain, with_lse = sweep("torch-flex", case).results
    assert (plain["verdict"], plain["path"]) == ("pass", "compiled, block mask, sinks as a key")
    assert with_lse["verdict"] == "unsupported"
