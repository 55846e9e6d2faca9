"""The base class of everything that Python offers to the worker. Internal: it may change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Callable

from attndiff.arrays import Arrays
from attndiff.call import Call
from attndiff.errors import OptionError, UnsupportedError
from attndiff.keywords import BACKWARD, GRADIENTS
from attndiff.settings import Settings

BOOLEAN = ("false", "true")
# Of an adapter that differentiates its forward pass.
BOTH_PASSES = ("attention", BACKWARD)
BACKWARD_NAMES = ("lse", "d_out", *GRADIENTS, "deterministic")
DROPOUT_NAMES = ("dropout", "dropout_seed")


@dataclass(frozen=True)
class Plan:
    """A prepared case. Whatever `run` holds on to is freed when the case ends."""

    run: Callable[[Call], None]
    path: str = ""
    splits: int = 0  # parts that the keys are split into, at most; 0 leaves it to the case


class Adapter(ABC):
    """Maps the harness's conventions onto one library's.

    Any method may raise: NotImplementedError means unsupported, and MemoryError too large.
    """

    operators: tuple[str, ...] = ("attention",)
    names: tuple[str, ...]  # every scalar and tensor it understands
    arrays: Arrays
    path_taken: str = ""  # by the last run, where a plan cannot know it

    @abstractmethod
    def __init__(self, settings: Settings) -> None:
        """Raises UnsupportedError if it cannot run on this machine."""

    @abstractmethod
    def check(self, call: Call) -> None:
        """Raises UnsupportedError if it does not take the case. The buffers have no data yet."""

    @abstractmethod
    def prepare(self, call: Call) -> Plan:
        """Plans a case that `check` accepted. The buffers have no data yet."""


def read_choices(given: dict[str, str], choices: dict[str, tuple[str, ...]]) -> dict[str, str]:
    """A config's options, each with its first choice as the default. No choices admits any text."""
    for name, value in given.items():
        if name not in choices:
            raise OptionError(f"unknown option '{name}'; expected {', '.join(choices)} or staging")
        if choices[name] and value not in choices[name]:
            listed = ", ".join(choices[name])
            raise OptionError(f"option '{name}' must be one of {listed}, not '{value}'")
    return {name: given.get(name, next(iter(values), "")) for name, values in choices.items()}


def read_count(options: dict[str, str], name: str, default: int, most: int) -> int:
    """One of `read_choices`' texts as a positive number."""
    if not (text := options[name]):
        return default
    if not (text.isdecimal() and 1 <= int(text) <= most):
        raise OptionError(f"option '{name}' must be a number from 1 to {most}, not '{text}'")
    return int(text)


def default_device(gpus: Sequence[str], cpu: str, device: str) -> str:
    """For a library that names its own devices. With --device gpu it is never the CPU."""
    if gpus and device != "cpu":
        return gpus[0]
    return "GPU" if device == "gpu" else cpu


def require_device(name: str, is_gpu: Mapping[str, bool], device: str, lacking: str) -> None:
    """`is_gpu` has each of the library's devices, and `lacking` starts the message for another."""
    if name not in is_gpu:
        raise UnsupportedError(f"{lacking} '{name}'; it has {', '.join(is_gpu) or 'none'}")
    if device != "auto" and is_gpu[name] != (device == "gpu"):
        raise UnsupportedError(f"{name} does not go with --device {device}")
