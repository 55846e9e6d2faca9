"""The base class of everything that Python offers to the worker. Internal: it may change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Callable

from attndiff.arrays import Arrays
from attndiff.call import Call
from attndiff.settings import Settings


@dataclass(frozen=True)
class Plan:
    """A prepared case. Whatever `run` holds on to is freed when the case ends."""

    run: Callable[[Call], None]
    path: str = ""


class Adapter(ABC):
    """Maps the harness's conventions onto one library's.

    Any method may raise: NotImplementedError means unsupported, and MemoryError too large.
    """

    operators: tuple[str, ...] = ("attention",)
    names: tuple[str, ...]  # every scalar and tensor it understands
    arrays: Arrays

    @abstractmethod
    def __init__(self, settings: Settings) -> None:
        """Raises UnsupportedError if it cannot run on this machine."""

    @abstractmethod
    def check(self, call: Call) -> None:
        """Raises UnsupportedError if it does not take the case. The buffers have no data yet."""

    @abstractmethod
    def prepare(self, call: Call) -> Plan:
        """Plans a case that `check` accepted. The buffers have no data yet."""
