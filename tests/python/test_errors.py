"""Whatever a user's file does wrong, the message says what and where."""

import os
import sys

import pytest

pytestmark = pytest.mark.usefixtures("needs_numpy")


def misbehave(sweep, write, annotation, lines):
    """Runs line i of `lines` on the case with i + 1 keys. It is line 3 + i of the file."""
    text = f"import sys, numpy as np\ndef f(q{annotation}, k, v, *, causal):\n"
    text += "".join(f"    if k.shape[2] == {i + 1}: {line}\n" for i, line in enumerate(lines))
    run = sweep(f"{write('mine.py', text)}:f", {"kv_len": f"[1..{len(lines)}]"})
    return [(result["verdict"], result["message"]) for result in run.results]


def check(outcomes, table):
    assert len(outcomes) == len(table)
    for (verdict, message), (line, expected_verdict, text) in zip(outcomes, table):
        assert verdict == expected_verdict and text in message, (line, verdict, message)


def test_each_failure_of_a_numpy_function_costs_one_case(sweep, write):
    table = [
        ("1 / 0", "error", "mine.py:3: ZeroDivisionError: division by zero"),
        ("sys.exit(0)", "error", "mine.py:4: SystemExit: 0"),
        ("np.linalg.inv(np.zeros((2, 2)))", "error", "mine.py:5: LinAlgError"),
        ("q *= 2", "error", "mine.py:6: output array is read-only; inputs must not be modified"),
        ("raise NotImplementedError('odd lengths')", "unsupported", "odd lengths"),
        ("np.empty(1 << 60, np.uint8)", "error", "too large for the memory at hand"),
        ("return None", "error", "f() returned None"),
        ("return q, k", "error", "f() returned a value of type tuple"),
        ("return q[:, :, :1]", "error", "shape [1, 4, 1, 32]; expected [1, 4, 9, 32]"),
        ("return q.astype(np.int32)", "error", "f() returned int32 values"),
        ("raise ValueError('é' * 5000)", "error", "ValueError: éé"),
        ("raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
        ("import os; os.abort()", "crash", ""),
        ("return q", "wrong", ""),
    ]
    check(misbehave(sweep, write, ": np.ndarray", [row[0] for row in table]), table)


def test_each_failure_of_a_torch_function_costs_one_case(sweep, write, needs_torch):
    table = [
        ("q @ q", "error", "mine.py:3: RuntimeError"),
        ("k[0].mul_(2); return q", "error", "'k' was changed in place"),
        ("q.new_empty(1 << 58)", "error", "too large for the memory at hand"),
        ("return q.numpy()", "error", "type ndarray; expected the output as a torch.Tensor"),
        ("return q[0]", "error", "shape [4, 5, 32]; expected [1, 4, 5, 32]"),
        ("return q.int()", "error", "f() returned torch.int32 values"),
    ]
    check(misbehave(sweep, write, "", [row[0] for row in table]), table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef attend(:", "mine.py:2: SyntaxError"),
        ("x = 1\nimport not_a_module", "mine.py:2: ModuleNotFoundError"),
        ("raise SystemExit(3)", "mine.py:1: SystemExit: 3"),
        ("def attends(q, k, v): ...", "no function named 'attend'; did you mean 'attends'?"),
        ("attend = 3", "'attend' is of type int, not a function"),
        ("def attend(q, k): ...", "attend() cannot be called as f(q, k, v"),
        ("def attend(q, k, v, *, bias): ...", "argument: 'bias'"),
    ],
)
def test_a_file_that_does_not_load_cannot_be_tested(sweep, write, text, message):
    run = sweep(f"{write('mine.py', text)}:attend")
    assert run.code == 125
    assert message in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("impl", "library"),
    [("torch-math", "PyTorch"), ("mine.py:plain", "PyTorch"), ("mine.py:annotated", "NumPy")],
)
def test_a_missing_library_is_named(sweep, write, impl, library):
    write("mine.py", "def plain(q, k, v): ...\ndef annotated(q: 'np.ndarray', k, v): ...")
    bare = write("bare-python", f'#!/bin/sh\nunset PYTHONPATH\nexec "{sys.executable}" -S "$@"\n')
    os.chmod(bare, 0o755)
    run = sweep(impl, python=str(bare))
    assert run.code == 125
    assert f"{library} is not installed" in run.stdout + run.stderr
