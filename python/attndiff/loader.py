"""Finds what FILE.py:NAME names."""

from __future__ import annotations

import difflib
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

from attndiff.adapter import Adapter
from attndiff.errors import UsageError
from attndiff.function_adapter import FunctionAdapter
from attndiff.settings import Settings


def load_adapter(settings: Settings) -> Adapter:
    module = run_file(settings.file)
    if not hasattr(module, settings.name):
        callables = [name for name, value in vars(module).items() if callable(value)]
        close = difflib.get_close_matches(settings.name, callables, n=1)
        hint = f"; did you mean '{close[0]}'?" if close else ""
        raise UsageError(f"{settings.file}: no function named '{settings.name}'{hint}")
    target = getattr(module, settings.name)
    if isinstance(target, type) and issubclass(target, Adapter):
        return target(settings)
    if not callable(target):
        raise UsageError(
            f"{settings.file}: '{settings.name}' is of type {type(target).__name__}, not a function"
        )
    return FunctionAdapter(settings, target)


def run_file(file: Path) -> ModuleType:
    """Runs the file as `python FILE` would, but under its own name and not as __main__."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None

    name = file.stem
    if name in sys.modules or not name.isidentifier():
        name = "attndiff_target"
    spec = spec_from_loader(name, SourceFileLoader(name, str(file)))
    assert spec is not None
    module = module_from_spec(spec)
    # Dataclasses and pickle look a class's module up by name.
    sys.modules[name] = module
    sys.path.insert(0, str(file.parent))
    sys.argv = [str(file)]
    # Never from cached bytecode, which misses an edit that keeps the size within one second.
    exec(compile(source, str(file), "exec", dont_inherit=True), vars(module))
    return module
