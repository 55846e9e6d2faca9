import json
import re
import sys

import pytest

pytestmark = pytest.mark.usefixtures("needs_torch")

SEARCH = ("bisect", "sliding-window", "--range=500..600", "--device=cpu")


def assert_fixed_after_2_3_1(run):
    assert re.search(r"^ +old +521 +522$", run.stdout, re.MULTILINE)
    assert re.search(r"^ +new +600 +none +moved$", run.stdout, re.MULTILINE)
    assert "it first moved in new" in run.stdout


def test_the_folders_of_two_releases_show_the_fix(attndiff, torch_231):
    for out, python in {"old": torch_231, "new": sys.executable}.items():
        attndiff(*SEARCH, "--impl=torch-flash", "--python", python, "--out", out)
    upgrade = attndiff("compare", "old", "new")
    assert upgrade.code == 0
    assert "version went from 'torch 2.3.1" in upgrade.stdout
    assert_fixed_after_2_3_1(upgrade)
    downgrade = attndiff("compare", "new", "old")
    assert downgrade.code == 1
    assert "kv_len=522" in downgrade.stdout


def test_one_bisection_holds_both_releases(attndiff, suite, torch_231):
    flags = [
        f"--impl={suite(json.dumps({'name': name, 'extends': 'torch-flash', 'python': python}))}"
        for name, python in {"old": torch_231, "new": sys.executable}.items()
    ]
    run = attndiff(*SEARCH, *flags)
    assert run.code == 1
    assert_fixed_after_2_3_1(run)
    old, new = (record["libraries"] for record in run.record["implementations"])
    assert old["libtorch_cpu"] != new["libtorch_cpu"]
