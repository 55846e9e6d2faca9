"""attndiff.check: a sweep of one Python function, as an assertion."""

from __future__ import annotations

import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Callable, Literal, Union

from attndiff.handover import save_function
from attndiff.program import find_program
from attndiff.signature import innermost, name_of

Matrix = Mapping[str, object]
Suite = Union[str, "os.PathLike[str]", Matrix, Sequence[Matrix]]
Declaration = Union[str, Mapping[str, Matrix]]
Result = dict[str, Any]

_MOST_REASONS = 3
_ON_THE_CPU = "attndiff: WARNING: running "


class CouldNotTestError(RuntimeError):
    """Neither a pass nor a failure. It is no AssertionError, so that it cannot pass for one."""


class UntestedWarning(UserWarning):
    """Nothing failed, but some of the cases, or the GPU, went untested."""


def check(
    function: Callable[..., object],
    suite: Suite = "smoke",
    *,
    axes: Matrix | None = None,
    device: Literal["auto", "cpu", "gpu"] = "auto",
    arrays: Literal["numpy", "torch"] | None = None,
    rounding: Declaration | Iterable[Declaration] = (),
    promises: Mapping[str, bool] | None = None,
    scope: Matrix | Sequence[Matrix] = (),
    min_tested: float | None = None,
    flags: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
) -> list[Result]:
    """Runs the suite on f(q, k, v, *, causal, window, sinks, scale), and returns its results.

    `suite` is a shipped name, a file, one matrix or a list of them. `axes` replaces axes, as --set
    does, and `flags` are any others of `attndiff run`. Without `arrays`, the annotation of q
    decides. The results are kept in `out`, or in a temporary folder if it does not pass.

    Raises AssertionError for a failure, ValueError for bad input, and CouldNotTestError if less
    than `min_tested` was tested: by default a tenth of the cases that `scope` names, or of all.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    if not callable(function):
        raise TypeError(f"check() takes a function first, not {function!r}")
    if arrays not in (None, "numpy", "torch"):
        raise ValueError(f"arrays must be 'numpy' or 'torch', not {arrays!r}")
    if isinstance(flags, str):
        raise TypeError("flags must be a list of words, such as ['--timeout', '60s']")
    if not isinstance(axes or {}, Mapping):
        raise TypeError(f"axes must be a dict, such as {{'kv_len': [64, 65]}}, not {axes!r}")
    try:
        command = [find_program(), "run", "--device", device, "--python", sys.executable]
    except FileNotFoundError as error:
        raise CouldNotTestError(str(error)) from None
    command += map(str, flags)
    for axis, values in (axes or {}).items():
        command += ["--set", f"{axis}={','.join(_texts(values))}"]
    if min_tested is not None:
        command += ["--min-tested", str(min_tested)]

    folder = Path(out or tempfile.mkdtemp(prefix="attndiff-")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    keep = bool(out)
    try:
        wants_numpy = arrays == "numpy" if arrays else None
        path = save_function(function, folder / "checked.py", wants_numpy)
        config = _config(function, path, rounding, promises or {})
        config["scope"] = [_matrix(m) for m in ([scope] if isinstance(scope, Mapping) else scope)]
        command += ["--impl", _write_yaml(folder / "checked.yaml", config)]
        command += ["--out", str(folder / "results"), "--overwrite", _suite_name(suite, folder)]
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        summary = done.stdout.strip()
        if done.returncode == 2:
            raise ValueError(summary)
        keep = keep or done.returncode != 0
        if done.returncode == 1:
            raise AssertionError(f"attndiff found a failure in {config['name']}\n{summary}")
        if done.returncode != 0:
            raise CouldNotTestError(f"attndiff could not test {config['name']}\n{summary}")
        lines = (folder / "results" / "results.jsonl").read_bytes().splitlines()
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)
    results = [json.loads(line) for line in lines]
    for line in summary.splitlines():
        if line.startswith(_ON_THE_CPU):
            cause = line.partition("WARNING: ")[2]
            warnings.warn(f"{cause}. Give check() a device.", UntestedWarning, stacklevel=2)
    if min_tested is None:
        _warn_of_untested(results)
    return results


def _config(
    function: Callable[..., object],
    path: str,
    rounding: Declaration | Iterable[Declaration],
    promises: Mapping[str, bool],
) -> dict[str, object]:
    inner = innermost(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    return {
        "name": name_of(function),
        "path": path,
        "options": {"attndiff.source": code.co_filename} if inspect.iscode(code) else {},
        "rounding": [rounding] if isinstance(rounding, (str, Mapping)) else list(rounding),
        "promises": dict(promises),
    }


def _suite_name(suite: Suite, folder: Path) -> str:
    if isinstance(suite, (str, os.PathLike)):
        return os.fspath(suite)
    matrices: list[Any] = list(suite) if isinstance(suite, (list, tuple)) else [suite]
    if not all(isinstance(matrix, Mapping) for matrix in matrices):
        raise TypeError(f"suite must be a name, a file, a dict or a list of dicts, not {suite!r}")
    return _write_yaml(folder / "suite.yaml", {"matrices": [_matrix(m) for m in matrices]})


def _matrix(matrix: Matrix) -> dict[str, object]:
    written: dict[str, object] = {}
    for key, value in matrix.items():
        if key == "exclude":
            items: Any = [value] if isinstance(value, Mapping) else value
            written[key] = [_matrix(item) for item in items]
            continue
        texts = _texts(value)
        if key == "activations":  # the file is in another folder than the caller
            texts = [t if t == "none" else str(Path(t).expanduser().absolute()) for t in texts]
        written[key] = texts[0] if len(texts) == 1 else texts
    return written


def _texts(values: object) -> list[str]:
    """An axis's values as a suite spells them. It knows `torch.bfloat16`."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return [text for value in values for text in _texts(value)]
    if isinstance(values, type):  # such as np.float16
        return [values.__name__]
    return ["none" if values is None else str(values)]


def _write_yaml(file: Path, document: Mapping[str, object]) -> str:
    file.write_text(json.dumps(document, indent=1, ensure_ascii=False), encoding="utf-8")
    return str(file)


def _was_tested(result: Result) -> bool:
    is_blind = result["checks"].get("sensitivity") == "inconclusive"
    return not (is_blind or result["verdict"] == "unsupported")


def _warn_of_untested(results: list[Result]) -> None:
    reasons = Counter(r["message"] for r in results if not _was_tested(r))
    if not reasons:
        return
    lines = [f"{sum(reasons.values())} of {len(results)} cases were not tested"]
    lines += [f"  {count}: {reason}" for reason, count in reasons.most_common(_MOST_REASONS)]
    lines.append("Give check() a min_tested to accept this share, or to demand a higher one.")
    warnings.warn("\n".join(lines), UntestedWarning, stacklevel=3)
