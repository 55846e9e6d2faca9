import re
import subprocess


def test_list_shows_what_ships(attndiff):
    listed = attndiff("list").stdout
    for name in ("smoke", "nightly", "fused", "splitkv", "cpu", "torch-cudnn"):
        assert f"  {name} " in listed
    assert "heads=64 kv_heads=8 head_dim=64" in attndiff("list", "models").stdout
    assert "fp32, fp16 or bf16; default fp16" in attndiff("list", "axes").stdout


def test_list_says_which_operators_take_an_axis_and_the_loader_agrees(attndiff, suite):
    operators = attndiff("list", "operators").stdout
    entries = re.findall(r"^  (\S+) .*\n +outputs (.*); control (.*)\n +axes (.*)", operators, re.M)
    assert ("top-k", "indices", "sparse") in [entry[:3] for entry in entries]
    for name, _, _, axes in entries:
        run = attndiff("list", suite(f"matrices: [{{operator: {name}, compress_ratio: 4}}]"))
        assert ("compress_ratio" in axes.split(", ")) == ("compress_ratio=4" in run.stdout), name
    axes = attndiff("list", "axes").stdout
    assert re.search(r"\n  decodes .*\n.*\n +for cached-attention\n", axes)
    assert re.search(r"\n  seed .*\n.*\n +for every operator\n", axes)


def test_listed_cases_are_those_that_run(attndiff):
    selection = ("smoke", "--set", "kv_len=3", "--set", "dtype=bf16")
    listed = [line.split()[0] for line in attndiff("list", *selection).stdout.splitlines()]
    run = attndiff("run", *selection, "--impl", "cpu", "--device", "cpu")
    assert listed == [result["id"] for result in run.results]


def test_nightly_is_wide_and_long(attndiff):
    cases = attndiff("list", "nightly").stdout
    assert cases.count("\n") >= 2000
    assert max(map(int, re.findall(r"kv_len=(\d+)", cases))) >= 128 * 1024


def test_doctor_says_what_works_and_why_the_rest_does_not(attndiff):
    doctor = attndiff("doctor", "--python", "/no/python")
    assert doctor.code == 0
    assert re.search(r"fused +ok", doctor.stdout)
    assert re.search(r"sparse +ok", doctor.stdout)
    assert re.search(r"torch-flash +missing +cannot start /no/python", doctor.stdout)
    assert attndiff("doctor", "--impl", "./absent.so").code == 125


def test_output_that_cannot_be_written_is_no_success(build):
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run([build / "attndiff", "list"], stdout=full, check=False).returncode == 125
        )
