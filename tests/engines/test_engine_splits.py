"""The counts of splits that the engines choose on AMD's GPUs."""

import json
import os
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.engines, pytest.mark.unsanitized]

HERE = Path(__file__).parent


@pytest.fixture
def on_other_gpus(attndiff, releases, tmp_path):
    def run(release, adapter, *cases):
        folders = releases / release, releases / "shared", HERE.parents[1] / "kernels/adapters"
        config = tmp_path / "config.yaml"
        settings = {
            "version": 1,
            "name": "pretending",
            "path": f"{HERE}/on_other_gpus.py:{adapter}",
            "environment": {"PYTHONPATH": os.pathsep.join(map(str, folders)), "OMP_NUM_THREADS": 1},
        }
        config.write_text(json.dumps(settings))
        flags = ("--device", "cpu", "--python", sys.executable, "--timeout", "2m", "--repeat", "0")
        given = (f"--case=layout=paged batch=1 q_len=1 kv_heads=1 {axes}" for axes in cases)
        return attndiff("run", *given, "--impl", config, *flags).results

    return run


def test_vllm_runs_as_many_segments_as_its_engine_would(on_other_gpus):
    segments = {"heads=2": "64", "heads=4": "16", "heads=6": "128", "heads=6 splits=2": "2"}
    cases = (f"kv_len=40 head_dim=64 {axes}" for axes in segments)
    results = on_other_gpus("vllm-0.36.0", "Unified", *cases)
    assert [(r["verdict"], r["path"]) for r in results] == [("pass", n) for n in segments.values()]


def test_sglang_caps_its_latent_splits_on_gfx942_alone(on_other_gpus):
    latent = "kv_len=9000 head_dim=576 v_head_dim=512 v_in_k=true"
    results = on_other_gpus("sglang-1.0.1", "Decode", f"{latent} heads=2", f"{latent} heads=4")
    assert [r["message"] for r in results] == ["SGLang would take 256", "SGLang would take 512"]
