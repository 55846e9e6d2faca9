"""Runs this folder's C++ programs. named_arrays.hpp describes what they read and write."""

import io
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Programs:
    folder: Path

    def dump_oracle(self, **axes):
        """A dict of arrays for each sequence of each of the case's problems."""
        case = " ".join(f"{axis}={value}" for axis, value in axes.items()).lower()
        sequences = []
        for name, array in self._run("dump_oracle", case):
            if name == "sequence":
                sequences.append({})
            sequences[-1][name] = array
        return sequences

    def feed_oracle(self, **arrays):
        """The true output of one sequence. An option that is None is left out."""
        return dict(self._run("feed_oracle", **arrays))["out"]

    def encode(self, format_name, values):
        return dict(self._run("convert_format", format_name, values=values))["bytes"]

    def decode(self, format_name, stored):
        return dict(self._run("convert_format", format_name, bytes=stored.view(np.uint8)))["values"]

    def _run(self, program, *arguments, **arrays):
        given = b"".join(_framed(name, a) for name, a in arrays.items() if a is not None)
        reply = io.BytesIO(
            subprocess.check_output([self.folder / program, *arguments], input=given)
        )
        while header := reply.readline():
            name, dtype, *sizes = header.decode().split()
            shape = [int(size) for size in sizes]
            data = bytearray(reply.read(math.prod(shape) * np.dtype(dtype).itemsize))
            yield name, np.frombuffer(data, dtype).reshape(shape)


def _framed(name, array):
    with np.errstate(invalid="ignore"):  # a signalling NaN
        array = np.asarray(array).astype(np.float64)
    return f"{name} f8 {' '.join(map(str, array.shape))}\n".encode() + array.tobytes()
