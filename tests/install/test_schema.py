"""configs/suite.schema.json, judged by a real validator and against the loader."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import ruamel.yaml
import yaml

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
SCHEMA = CONFIGS / "suite.schema.json"


def matrix(text):
    return f"matrices:\n  - {text}\n"


def top(text):
    return f"{text}\n" + matrix("kv_len: 8")


GOOD = [
    top("min_tested: 0.9"),
    top("min_tested: 90%"),
    matrix("{kv_len: 1..8, coverage: pairwise}"),
    matrix("{kv_len: 1..8, coverage: full, sample: 4, sample_seed: 7}"),
    matrix("kv_len: [1, 4k, 1M, 2K, '64', 1_000]"),
    matrix("kv_len: [127..129, 1k..4k*2, 64..256+64, 1 .. 3]"),
    matrix("kv_len: [[1, 2], [[3]], []]"),
    matrix("dtype: [FP16, BFloat16, torch.float32, half]"),
    matrix("layout: [Right_Padded, left-padded, varlen]"),
    matrix("causal: [true, False, yes, Off, 0, 1, 'true']"),
    matrix("window: [none, None, null, off, 128]"),
    matrix("window:"),
    matrix("scale: [auto, 0.05, 1e-2, 1, '.5']"),
    matrix("{q_len: SAME, seed: 0, name: 12}"),
    matrix("{model: [GPT2, llama-3-8b], exclude: {model: gpt2}}"),
    matrix("{kv_len: 1..4, exclude: [{kv_len: 2..3, dtype: fp16}]}"),
    "matrices: {kv_len: 8}",
    "x-base: &base {heads: 2}\n" + matrix("{<<: *base, kv_len: 8}"),
    "x-a: &a {heads: 2}\nx-b: &b {batch: 2}\n" + matrix("<<: [*a, *b]"),
    "models: {mine: {heads: 48, kv_heads: 8}}\n" + matrix("model: mine"),
    top("version: 1\nname: a\ndescription: b\nimplementations: fused"),
    top("implementations: [fused, [cpu]]\nmax_rel_l2: 1e-3\nexclude: [{kv_len: 9}]"),
]
BAD = [
    matrix("kvlen: 8"),
    matrix("KV_LEN: 8"),
    matrix("kv_len: 0"),
    matrix("kv_len: -4"),
    matrix("kv_len: 1.5"),
    matrix("kv_len: 4kb"),
    matrix("kv_len: 1...4"),
    matrix("kv_len: same"),
    matrix("kv_len: true"),
    matrix("kv_len: []"),
    matrix("kv_len:"),
    matrix("kv_len: [8, [many]]"),
    matrix("kv_len: {from: 1}"),
    matrix("head_dim: 100000"),
    matrix("dtype: fp17"),
    matrix("dtype: 16"),
    matrix("causal: maybe"),
    matrix("causal: 2"),
    matrix("window: true"),
    matrix("scale: big"),
    matrix("{}"),
    matrix("{kv_len: 8, exclude: [{windw: 4}]}"),
    matrix("{kv_len: 8, exclude: [{}]}"),
    matrix("{kv_len: 8, coverage: most}"),
    matrix("{kv_len: 8, sample: 0}"),
    matrix("{kv_len: 8, sample: some}"),
    matrix("{kv_len: 8, sample: 1, sample_seed: lucky}"),
    "name: no matrices",
    "matrices: []",
    "matrices: [8]",
    top("matrixes: []"),
    top("version: 2"),
    top("name: [a, b]"),
    top("implementations: {fused: true}"),
    top("max_rel_l2: 0"),
    top("max_rel_l2: small"),
    top("min_tested: 101%"),
    top("min_tested: most"),
    top("models: {mine: {head: 4}}"),
]


def validates(text):
    """By YAML 1.1 and by YAML 1.2, which give `off` and `1e-2` different types."""
    validator = jsonschema.Draft7Validator(json.loads(SCHEMA.read_text()))
    parsers = (yaml.safe_load, ruamel.yaml.YAML(typ="safe", pure=True).load)
    return [validator.is_valid(parse(text)) for parse in parsers]


def test_the_shipped_schema_is_the_one_that_the_program_prints(attndiff):
    printed = attndiff("schema")
    assert printed.code == 0, printed.stderr
    is_current = printed.stdout == SCHEMA.read_text()
    assert is_current, "run: build/attndiff schema > configs/suite.schema.json"
    jsonschema.Draft7Validator.check_schema(json.loads(printed.stdout))


def test_every_shipped_suite_validates_with_the_patterns_that_editors_use():
    suites = sorted((CONFIGS / "suites").glob("*.yaml"))
    assert suites
    command = [sys.executable, "-m", "check_jsonschema", "--schemafile", SCHEMA, *suites]
    subprocess.run(command, check=True)


@pytest.mark.parametrize("text", GOOD)
def test_the_schema_accepts_what_the_loader_accepts(attndiff, suite, text):
    loaded = attndiff("list", suite(text))
    assert loaded.code == 0, loaded.stderr
    assert all(validates(text))


@pytest.mark.parametrize("text", BAD)
def test_the_schema_refuses_what_the_loader_refuses(attndiff, suite, text):
    assert attndiff("list", suite(text)).code == 2
    assert not any(validates(text))
