"""The catalogue of faults, and how one is named on a command line."""

import json
import shlex

import pytest

CPU = ("--device", "cpu")
# From public bug reports against attention kernels, and from the five incidents.
KINDS = {
    *("unsigned 32-bit wrap", "signed 32-bit overflow", "narrow page id", "unmasked tail"),
    *("masked leading tile", "empty row gives NaN", "finite mask constant", "NaN swallowed"),
    *("read past the length", "window off by one", "wrong causal anchor", "one-sided window"),
    *("option ignored", "cap after mask", "wrong mask stride", "empty split merged"),
    *("bad split merge", "sink counted twice", "sink misapplied", "race", "stale page index"),
    *("state not reset", "assumed layout", "stale plan", "unwritten output"),
    *("silent precision drop", "fp16 accumulator", "missing validation"),
    *("head-dim variant broken", "performance cliff", "wrong causal loop bound"),
    *("mask dtype confusion", "grid limit", "wrong GQA map", "floored maximum", "hang"),
    *("pool size wrap", "lost address carry", "huge-logit overflow", "descale dropped"),
    *("small losses", "sinks ignored", "graph replay", "work runs on the host"),
    *("padded prompt: silent failure", "padded prompt: append skipped"),
    *("padded prompt: negative positions", "padded prompt: cache overwritten"),
    *("padded prompt: late refusal", "sparse: indexer stops early", "sparse: padding read"),
    *("sparse: top-k wrong past a length", "FNUZ read as OCP"),
    *("stray write", "input modified", "crash"),
    *("large mask value", "batch index wrap", "wrong rotation"),
    *("gradients: tile lost", "gradients: tile repeated", "gradients: stale D"),
    *("gradients: sum left out", "gradients: shared scratch", "gradients: another mask"),
}


def test_the_catalogue_has_a_fault_of_every_kind(listed_faults):
    assert set(listed_faults.values()) >= KINDS
    assert len(listed_faults) >= 40


@pytest.mark.parametrize(
    ("trigger", "struck"),
    [
        ("kv_len>=30", [30, 31, 32, 33, 34]),
        ("kv_len>30,kv_len<33", [31, 32]),
        ("kv_len=28..31", [28, 29, 30, 31]),
        ("kv_len%4=1..2", [26, 29, 30, 33, 34]),
        ("kv_len%4!=1..3,kv_len<=30", [28]),
        ("kv_len>=30,layout=paged", []),
    ],
)
def test_a_trigger_strikes_exactly_the_lengths_that_it_names(attndiff, suite, trigger, struck):
    lengths = suite("matrices: [{kv_len: 26..34, inputs: normal}]")
    run = attndiff("run", lengths, "--impl", f"seeded:zero-output,{trigger}", *CPU)
    assert [r["case"]["kv_len"] for r in run.results if r["verdict"] != "pass"] == struck
    assert len(run.results) == 9


@pytest.mark.parametrize(
    "case",
    [
        "batch=3 q_len=5 kv_len=70 heads=6 kv_heads=2 head_dim=32 v_head_dim=16 dtype=bf16 "
        "layout=packed window=9 sinks=true splits=2 lse=true scale=0.25 misalign=3",
        "q_len=4 causal=false window_right=2 align=top-left mask=additive mask_dtype=fp32 "
        "mask_shape=hqk softcap=2 alibi=true layout=left-padded padding=7 row_gap=2 q_order=bshd",
        "kv_dtype=fp8-e5m2-fnuz kv_scale=head layout=paged page_size=8 chunk=48 k_order=bhsd "
        "v_order=bshd mode=eager window=none splits=auto",
        "q_len=2 fused_qkv=true mask=boolean out_order=bhsd layout=dense operator=attention",
        "operator=cached-attention kv_len=6 prompt_window=6 rope=interleaved rope_dim=8",
        "operator=indexer kv_len=40 index_heads=4 index_dim=32 index_fp8=fnuz",
        "operator=sparse-attention record=v4 top_k=16 window=8 cache_fp8=fnuz window_fp8=ocp",
        "operator=merge-states batch=2 heads=3 q_len=5 head_dim=16 lse=true parts=7",
        "operator=sparse-attention top_k=16 record=v3.2 cache_fp8=ocp",
        "operator=cached-attention kv_len=6 alibi=false rope=half",
        "layout=varlen batch=2 dtype=bfloat16 window=off causal=yes k_order=nhd",
        "layout=right-padded kv_dtype=int8 kv_scale=block misalign=0 softcap=none",
        "operator=attention-backward batch=2 q_len=5 kv_len=70 heads=4 kv_heads=2 layout=packed "
        "sinks=true d_sinks=true deterministic=true d_out_order=bhsd grad_order=bhsd",
    ],
)
def test_a_trigger_reads_each_axis_of_a_case_off_its_call(attndiff, case):
    sparse = "indexer" in case or "sparse" in case
    wraps = "wraps=sparse" if sparse else "wraps=merge-states" if "merge" in case else "wraps=cpu"
    wraps = "wraps=backward" if "backward" in case else wraps
    conditions = case.split()
    all_hold = f"seeded:crash,{','.join(conditions)},{wraps}"
    last_fails = all_hold.replace(conditions[-1], conditions[-1].replace("=", "!="))
    run = attndiff("run", "--case", case, "--impl", all_hold, "--impl", last_fails, *CPU)
    assert run.verdicts[0] == "crash"
    assert run.verdicts[1] in ("pass", "inconclusive")


@pytest.mark.parametrize(
    ("config", "struck"),
    [
        (
            "{path: '${lib}/cpu/libseeded.so', options: {fault: zero-output, "
            "when: 'kv_len%2=1, layout=dense', from: 30, wraps: cpu/libeigen.so}}",
            [31, 33],
        ),
        ("{extends: 'seeded:zero-output,kv_len>30', options: {when: kv_len<28}}", [26, 27]),
    ],
)
def test_a_config_states_a_trigger_in_its_options(attndiff, suite, config, struck):
    lengths = suite("matrices: [{kv_len: 26..34, inputs: normal}]")
    run = attndiff("run", lengths, "--impl", suite(config), *CPU)
    assert [r["case"]["kv_len"] for r in run.results if r["verdict"] != "pass"] == struck


def test_a_bad_trigger_in_a_config_is_refused_at_its_line(attndiff, tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: seeded-lost-key\noptions: {when: kvlen>4}\n")
    run = attndiff("run", "smoke", "--impl", "mine.yaml", *CPU)
    assert run.code == 2
    assert "mine.yaml:2: unknown axis 'kvlen'; did you mean 'kv_len'?" in run.stderr


@pytest.mark.parametrize(
    ("fault", "asked", "computed"),
    [
        ("window-too-wide", "window=20", "window=21"),
        ("window-too-narrow,by=3", "window=20", "window=17"),
        ("wrong-causal-anchor", "", "align=top-left"),
        ("one-sided-window", "causal=false window_right=1", "causal=false"),
        ("sinks-ignored", "sinks=true", ""),
        ("sinks-need-window", "sinks=true window=20", "sinks=true window=20"),
        ("softcap-ignored", "softcap=2", ""),
        ("wrong-scale,percent=100", "scale=0.125", "scale=0.25"),
    ],
)
def test_a_fault_gives_the_bits_of_the_case_that_it_computes(attndiff, fault, asked, computed):
    def output(impl, axes):
        run = attndiff("run", "--case", f"q_len=5 kv_len=50 {axes}", "--impl", impl, *CPU)
        return run.results[0]["output_hash"]

    assert output(f"seeded:{fault},wraps=cpu", asked) == output("cpu", computed)


def test_a_seed_draws_a_parameter_and_the_run_records_it(attndiff):
    names = [f"seeded:key-skipped,seed={seed}" for seed in (1, 2)]
    run = attndiff("run", "--case", "kv_len=500", "--impl", names[0], "--impl", names[1], *CPU)
    keys = [impl["options"]["position"] for impl in run.record["implementations"]]
    assert keys[0] != keys[1]
    named = attndiff(
        "run", "--case", "kv_len=500", "--impl", f"seeded:key-skipped,position={keys[1]}", *CPU
    )
    assert named.results[0]["output_hash"] == run.results[1]["output_hash"]


def test_the_repro_of_a_fault_in_your_own_kernel_runs_from_another_folder(attndiff, tmp_path):
    config = tmp_path / "a,b" / "mine.yaml"
    config.parent.mkdir()
    config.write_text(json.dumps({"extends": "cpu"}))
    impl = "seeded:sinks-ignored,wraps=a,,b/mine.yaml,kv_len>=100"
    first = attndiff("run", "--case", "sinks=true", "--impl", impl, *CPU).results[0]
    words = shlex.split(first["repro"])[1:]
    assert f"wraps={str(config).replace(',', ',,')}," in words[words.index("--impl") + 1]
    again = attndiff(*words).results[0]
    assert (first["verdict"], first["path"]) == ("wrong", "eigen")
    assert again["output_hash"] == first["output_hash"]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("", "name a fault"),
        ("sinks-ignord", "did you mean 'sinks-ignored'"),
        ("race,inputs=ramp", "no axis 'inputs'"),
        ("race,kvlen>4", "did you mean 'kv_len'"),
        ("race,layout=pagd", "did you mean 'paged'"),
        ("race,alibi=drawn", "does not tell alibi=drawn from true"),
        ("race,kv_dtype=same", "no call shows kv_dtype=same"),
        ("race,operator=sparse-chain", "no call shows operator=sparse-chain"),
        ("race,layout>dense", "only = and !="),
        ("race,kv_len>=soon", "expected a number"),
        ("race,kv_len=9..3", "no value"),
        ("race,kv_len%8=8", "no value"),
        ("race,kv_len", "expected a condition"),
        ("race,chance=2", "chance must be"),
        ("u32-offset-wrap,bits=99", "from 12 to 40"),
        ("key-skipped,kee=3", "parameter of key-skipped is position"),
        ("race,wraps=torch-math", "wraps a library"),
        ("race,wraps=seeded-lost-key", "no fault of its own"),
    ],
)
def test_a_bad_name_is_refused_before_anything_runs(attndiff, name, complaint):
    run = attndiff("run", "smoke", "--impl", f"seeded:{name}")
    assert run.code == 2
    assert run.stderr.startswith("attndiff: --impl: ")
    assert complaint in run.stderr
    assert not run.out.exists()


def test_a_fault_declines_an_encoding_that_it_would_spoil_in_another_way(attndiff):
    case = ("--case", "kv_len=70 heads=1 out_dtype=fp8-e4m3 inputs=normal")
    faults = ("--impl", "seeded:key-skipped", "--impl", "seeded:out-scale-inverted")
    results = attndiff("run", *case, *faults, *CPU).results
    assert [result["verdict"] for result in results] == ["unsupported", "wrong"]
