import sys
from collections import Counter
from pathlib import Path

import pytest

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]

HERE = Path(__file__).resolve().parent
SUITE = """
matrices:
  - {layout: paged, batch: 3, q_len: [1, 7], window: [none, 9], sinks: true, inputs: normal}
  - {layout: paged, softcap: 1, causal: [true, false], inputs: normal}
  - {layout: dense, inputs: normal}
"""


def test_the_vllm_example_takes_causal_paged_cases(attndiff, suite, needs):
    needs("torch")
    example = HERE.parents[1] / "examples/engines/vllm_unified.py"
    flags = ("--impl", f"{example}:attention", "--device", "cpu", "--python", sys.executable)
    run = attndiff("run", suite(SUITE), *flags, env={"PYTHONPATH": str(HERE / "stand_ins")})
    assert Counter(run.verdicts) == {"pass": 5, "unsupported": 2}
