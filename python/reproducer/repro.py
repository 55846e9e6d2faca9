"""Calls an attention kernel on the inputs that it failed on, and checks what it does.

    python3 repro.py [KERNEL] [--option NAME=VALUE]...

KERNEL replaces the recorded library or FILE.py:FUNCTION, and --option one of its recorded options.
It needs NumPy, and what the kernel needs.
Exit codes: 1 the failure showed, or the kernel hung; 0 it did not; 2 the kernel cannot run here.
"""

from __future__ import annotations

import argparse
import faulthandler
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from recorded_call import IN, Call, CannotRunError, load, widened

Arrays = dict[str, NDArray[Any]]


def rows_of(call: Call, name: str, slots: NDArray[Any]) -> NDArray[Any]:
    """Each of `slots` is an index into the first three dimensions."""
    rows: NDArray[Any] = call.tensors[name].as_numpy()[tuple(slots.T)]
    return rows.reshape(len(slots), -1)


def errors_over_budget(call: Call, arrays: Arrays, name: str) -> Iterator[str]:
    actual = widened(rows_of(call, name, arrays["slots"])).astype(np.float64)
    expected = arrays[f"expected.{name}"].reshape(actual.shape)
    with np.errstate(all="ignore"):
        error = np.linalg.norm(np.where(actual == expected, 0, actual - expected), axis=1)
        ratio = np.nan_to_num(error / arrays[f"budget.{name}"], nan=np.inf, posinf=np.inf)
    # A row that reads a NaN must hold one.
    ratio[np.isnan(expected).any(axis=1) & np.isnan(actual).any(axis=1)] = 0
    if (wrong := int((ratio > 1).sum())) > 0:
        worst = int(ratio.argmax())
        sequence, head, query = arrays["rows"][worst]
        yield (
            f"{name}: {wrong} of {len(ratio)} rows are over budget; the worst, by "
            f"{ratio[worst]:.4g}x, is sequence {sequence}, head {head}, query {query}\n"
            f"  got      {actual[worst, :6]}\n  expected {expected[worst, :6]}"
        )


def damage(call: Call, arrays: Arrays, was_refused: bool) -> Iterator[str]:
    for name, tensor in call.tensors.items():
        buffer = tensor.buffer
        if not buffer.guards_intact():
            yield f"it wrote outside {name}"
        must_stay = buffer.name in arrays and (tensor.access == IN or was_refused)
        if must_stay and buffer.live.tobytes() != arrays[buffer.name].tobytes():
            yield f"it modified {name}"


def faults(kernel: Any, manifest: dict[str, Any], arrays: Arrays) -> Iterator[str]:
    def run(entry: dict[str, Any]) -> tuple[Call, str | None]:
        call = Call(entry, arrays)
        faulthandler.dump_traceback_later(manifest["timeout_seconds"], exit=True)
        refusal = kernel.run(call)
        faulthandler.cancel_dump_traceback_later()
        return call, refusal

    first = None
    for _ in range(manifest["runs"]):
        call, refusal = run(manifest["call"])
        yield from damage(call, arrays, refusal is not None)
        if manifest["must_refuse"]:
            if not refusal:
                yield "it did not refuse this invalid call with a message"
            return
        if refusal is not None:
            yield f"the call failed: {refusal}"
        for name in ("out", "lse"):
            if f"expected.{name}" in arrays:
                yield from errors_over_budget(call, arrays, name)
        bad = [b for b in call.buffers if f"bad.{b.name}" in arrays]
        if bad and all(b.live.tobytes() == arrays[f"bad.{b.name}"].tobytes() for b in bad):
            yield "what it wrote has every bit of the output that was found wrong"
        if "twin" in manifest:
            twin = rows_of(run(manifest["twin"])[0], "out", arrays["twin.slots"])
            if twin.tobytes() != rows_of(call, "out", arrays["twin.own_slots"]).tobytes():
                yield f"the second call must give the same bits ({manifest['twin']['promise']})"
        if manifest["reruns_must_agree"] and "slots" in arrays:
            bits = rows_of(call, "out", arrays["slots"]).tobytes()
            if first not in (None, bits):
                yield "a rerun gave other bits"
            first = bits


def read_arguments() -> tuple[str | None, dict[str, str]]:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("kernel", nargs="?")
    parser.add_argument("--option", action="append", default=[])
    arguments = parser.parse_args()
    if not all("=" in option for option in arguments.option):
        parser.error("--option takes NAME=VALUE")
    return arguments.kernel, dict(option.split("=", 1) for option in arguments.option)


def cannot_run(error: Exception) -> int:
    print(f"cannot run: {error}", file=sys.stderr)
    return 2


def main() -> int:
    faulthandler.enable()
    path, options = read_arguments()
    try:
        manifest, arrays = load(Path(__file__).with_name("tensors.safetensors"))
        about = manifest["kernel"]
        about["options"].update(options)
        caller = importlib.import_module(f"call_{about['kind']}")
        kernel = caller.Kernel(path or about["path"], about)
    except (CannotRunError, ImportError, OSError, ValueError) as error:
        return cannot_run(error)
    try:
        fault = next(faults(kernel, manifest, arrays), None)
    except CannotRunError as error:
        return cannot_run(error)
    print(f"FAILED: {fault}" if fault else "The failure did not show.")
    return 1 if fault else 0


if __name__ == "__main__":
    sys.exit(main())
