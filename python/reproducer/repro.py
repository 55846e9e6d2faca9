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
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

try:
    import numpy as np
    from numpy.typing import NDArray
    from plugin_abi import Access
    from recorded_call import OUTPUT_POISON, Call, CannotRunError, FaultError, load, widened
except ImportError as missing:
    print(f"cannot run: {missing}", file=sys.stderr)
    sys.exit(2)

Arrays = dict[str, NDArray[Any]]
# What runtimes and compilers say where they lack a GPU, a driver or a tool.
NO_START = re.compile(
    r"active drivers?|no \w+ driver|driver version|no (\w+[ -])?(capable )?(gpu|device)"
    r"|not compiled with|no kernel image|cannot open shared object|c\+* compiler",
    re.IGNORECASE,
)


def rows_of(call: Call, name: str, slots: NDArray[Any]) -> NDArray[Any]:
    """Each of `slots` is an index into the first three dimensions. d_sinks has only heads."""
    array = call.tensors[name].as_numpy()
    array = array[None, :, None] if array.ndim == 1 else array
    rows: NDArray[Any] = (array[..., None] if array.ndim == 3 else array)[tuple(slots.T)]
    return rows


def outputs_in(arrays: Arrays) -> list[str]:
    """Those that have expected rows."""
    return [key.partition(".")[2] for key in arrays if key.startswith("expected.")]


def list_for(name: str, kind: str, arrays: Arrays) -> NDArray[Any]:
    """Each gradient has its own lists of rows, whereas out and lse share theirs."""
    return arrays[f"{kind}.{name}" if f"{kind}.{name}" in arrays else kind]


def bits_of(call: Call, arrays: Arrays, kind: str) -> list[bytes]:
    names = [name for name in outputs_in(arrays) if name != "lse"]
    return [rows_of(call, name, list_for(name, kind, arrays)).tobytes() for name in names]


def values_of(rows: NDArray[Any], may_be_untouched: Any) -> NDArray[np.float64]:
    """Poison counts as zero in the elements that may be left untouched."""
    with np.errstate(invalid="ignore"):  # poison is a signalling NaN
        values = widened(rows).astype(np.float64)
    if np.any(may_be_untouched):
        halves = np.ascontiguousarray(rows)[..., None].view(np.uint16)
        values[may_be_untouched & (halves == OUTPUT_POISON).all(axis=-1)] = 0
    return values


def errors_in_padding(call: Call, arrays: Arrays, name: str, must_zero: bool) -> Iterator[str]:
    if (slots := arrays.get(f"padding.{name}")) is None:
        return
    if (wrong := values_of(rows_of(call, name, slots), not must_zero).any(axis=1)).any():
        yield f"{name}: {wrong.sum()} padding rows are not zero, first {slots[wrong.argmax()]}"


def errors_over_budget(call: Call, arrays: Arrays, name: str, must_zero: bool) -> Iterator[str]:
    expected, places = arrays[f"expected.{name}"], list_for(name, "rows", arrays)
    expected = expected[:, None] if expected.ndim == 1 else expected
    rows = rows_of(call, name, list_for(name, "slots", arrays))[:, : expected.shape[1]]
    actual = values_of(rows, False if must_zero else expected == 0)
    if (scale := call.tensors.get(f"{name}_scale")) is not None:
        actual *= scale.as_numpy().item()
    with np.errstate(all="ignore"):
        error = np.linalg.norm(np.where(actual == expected, 0, actual - expected), axis=1)
        ratio = np.nan_to_num(error / arrays[f"budget.{name}"], nan=np.inf, posinf=np.inf)
    # A row that reads a NaN must hold one.
    reads_nan = np.isnan(expected).any(axis=1)
    ratio[reads_nan] = 0
    if (lost := reads_nan & ~np.isnan(actual).any(axis=1)).any():
        first = int(lost.argmax())
        sequence, head, query = places[first]
        yield (
            f"{name}: a NaN was expected in {lost.sum()} of {len(lost)} rows that hold none; the "
            f"first is sequence {sequence}, head {head}, query {query}, which must pass on a NaN "
            f"of its inputs in channel {np.isnan(expected[first]).argmax()}"
        )
    if (wrong := int((ratio > 1).sum())) > 0:
        worst = int(ratio.argmax())
        sequence, head, position = places[worst]
        token = "key" if name in ("dk", "dv") else "query"
        yield (
            f"{name}: {wrong} of {len(ratio)} rows are over budget; the worst, by "
            f"{ratio[worst]:.4g}x, is sequence {sequence}, head {head}, {token} {position}\n"
            f"  got      {actual[worst, :6]}\n  expected {expected[worst, :6]}"
        )


def damage(call: Call, arrays: Arrays, was_refused: bool) -> Iterator[str]:
    for name, tensor in call.tensors.items():
        buffer = tensor.buffer
        if not buffer.guards_intact():
            yield f"it wrote outside {name}"
        must_stay = buffer.name in arrays and (tensor.access == Access.IN or was_refused)
        if must_stay and buffer.live.tobytes() != arrays[buffer.name].tobytes():
            yield f"it modified {name}"


def has_started(manifest: dict[str, Any], message: str) -> bool:
    """Whether the first call's error is the kernel's own, and not this machine's."""
    if gist(message) in gist(manifest["message"], whole=True) and manifest["verdict"] == "error":
        return True
    may_raise = manifest["must_refuse"] or manifest["verdict"] == "crash"
    return may_raise and not NO_START.search(message)


def gist(message: str, whole: bool = False) -> str:
    """The words of its start, less the paths and numbers that differ between machines."""
    words = re.findall(r"[A-Za-z]+", re.sub(r"\S*/\S*|0x\w+", "", message))
    return " ".join(words if whole else words[:8])


def faults(kernel: Any, manifest: dict[str, Any], arrays: Arrays) -> Iterator[str]:
    def run(entry: dict[str, Any]) -> tuple[Call, str | None]:
        call = Call(entry, arrays)
        faulthandler.dump_traceback_later(manifest["timeout_seconds"], exit=True)
        refusal = kernel.run(call)
        faulthandler.cancel_dump_traceback_later()
        return call, refusal

    first = None
    for number in range(manifest["runs"]):
        call, refusal = run(manifest["call"])
        yield from damage(call, arrays, refusal is not None)
        if refusal is not None and number == 0 and not has_started(manifest, refusal):
            raise CannotRunError(f"the first call failed, and not as it was seen to: {refusal}")
        if manifest["must_refuse"]:
            if not refusal:
                yield "it did not refuse this invalid call with a message"
            return
        if refusal is not None:
            yield f"the call failed: {refusal}"
        for name in outputs_in(arrays):
            yield from errors_over_budget(call, arrays, name, manifest["must_zero"])
            yield from errors_in_padding(call, arrays, name, manifest["must_zero"])
        bad = [b for b in call.buffers if f"bad.{b.name}" in arrays]
        if bad and all(b.live.tobytes() == arrays[f"bad.{b.name}"].tobytes() for b in bad):
            yield "what it wrote has every bit of the output that was found wrong"
        if "twin" in manifest:
            twin = bits_of(run(manifest["twin"])[0], arrays, "twin.slots")
            if twin != bits_of(call, arrays, "twin.own_slots"):
                yield f"the second call must give the same bits ({manifest['twin']['promise']})"
        if manifest["reruns_must_agree"]:
            bits = bits_of(call, arrays, "slots")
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


def main() -> int:
    faulthandler.enable()
    path, options = read_arguments()
    try:
        manifest, arrays = load(Path(__file__).with_name("tensors.safetensors"))
        about = manifest["kernel"]
        about["options"].update(options)
        caller = importlib.import_module(f"call_{about['kind']}")
        kernel = caller.Kernel(path or about["path"], about)
        fault = next(faults(kernel, manifest, arrays), None)
    except FaultError as error:
        fault = str(error)
    except (Exception, SystemExit) as error:  # not from the call, whose errors are its message
        kind = "" if isinstance(error, CannotRunError) else f"{type(error).__name__}: "
        print(f"cannot run: {kind}{error}", file=sys.stderr)
        return 2
    print(f"FAILED: {fault}" if fault else "The failure did not show.")
    return 1 if fault else 0


if __name__ == "__main__":
    sys.exit(main())
