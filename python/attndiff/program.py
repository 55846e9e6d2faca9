"""Finds the attndiff program."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

VARIABLE = "ATTNDIFF_PROGRAM"

# Where the program is, from the folder that holds this package.
_PLACES = (
    "../../../bin/attndiff",  # share/attndiff/python, or a wheel in lib/python3.x/site-packages
    "../../../attndiff",  # share/attndiff/python in a build folder
    "../build/attndiff",  # python in a checkout
    "bin/attndiff",  # pip install --target
)


def find_program() -> str:
    """The variable's, or the one that came with this package, or the PATH's."""
    if named := os.environ.get(VARIABLE):
        if not (found := shutil.which(named)):
            raise FileNotFoundError(f"{VARIABLE} is '{named}', which is not a program")
        return os.path.abspath(found)
    here = Path(__file__).resolve().parents[1]
    for place in (*(os.path.normpath(here / place) for place in _PLACES), "attndiff"):
        if found := shutil.which(place):
            return os.path.abspath(found)
    raise FileNotFoundError(
        f"the attndiff program is neither beside {here} nor on the PATH; name it in {VARIABLE}"
    )
