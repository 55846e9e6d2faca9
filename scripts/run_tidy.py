"""Runs clang-tidy on files in parallel, once each, and prints each finding once."""

from __future__ import annotations

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FINDING_START = re.compile(r"^(?=.+:\d+:\d+: (?:error|warning): )", re.MULTILINE)
NOISE = re.compile(r"^\d+ (?:warning|error)s? .*generated\.\n", re.MULTILINE)

# Parsing these takes half of clang-tidy's time on a typical file, so they are parsed once.
COMMON_HEADERS = (
    "algorithm array chrono cmath filesystem fstream functional iostream map memory mutex optional "
    "set span sstream stdexcept string thread vector"
)
# A precompiled header serves only files whose flags agree with it, so all files get these.
COMMON_FLAGS = ["-O0", "-fPIC", "-pthread"]


def precompile(clang: str, command: str, folder: Path) -> Path:
    """For the language and the processor that one of the build's commands names."""
    source, compiled = folder / "common.hpp", folder / "common.pch"
    source.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS.split()))
    flags = [flag for flag in shlex.split(command) if flag.startswith(("-std=", "-march="))]
    flags += [*COMMON_FLAGS, "-fpch-instantiate-templates"]
    subprocess.run([clang, *flags, source, "-o", compiled], check=True)
    return compiled


def command_by_file(build: Path) -> dict[Path, dict[str, str]]:
    """One command for each file: clang-tidy would run all that a file has."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    return {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidy", required=True, help="the clang-tidy program")
    parser.add_argument("--clang", required=True, help="the clang++ of the same version")
    parser.add_argument("--build", required=True, type=Path, help="a configured build folder")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()

    commands = command_by_file(arguments.build)
    files = [file.resolve() for file in arguments.files]
    seen: set[str] = set()
    failed = 0
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(arguments.jobs) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        example = next(entry for file, entry in commands.items() if file.suffix == ".cpp")
        header = precompile(arguments.clang, example["command"], Path(database))

        def check(file: Path) -> subprocess.CompletedProcess[str]:
            flags = [] if file.suffix == ".c" else [*COMMON_FLAGS, "-include-pch", str(header)]
            command = [arguments.tidy, "--quiet", "-p", database, str(file)]
            command += [f"--extra-arg={flag}" for flag in flags]
            return subprocess.run(command, capture_output=True, text=True, check=False)

        for result in pool.map(check, [file for file in files if file in commands]):
            if result.returncode == 0:
                continue
            failed += 1
            for finding in FINDING_START.split(result.stdout + NOISE.sub("", result.stderr)):
                headline = finding.partition("\n")[0]
                if headline not in seen:
                    seen.add(headline)
                    print(finding, end="", flush=True)

    unchecked = [file for file in files if file not in commands]
    for file in unchecked:
        print(f"{file}: the host build does not compile it, so it was not checked")
    checked = len(files) - len(unchecked)
    print(f"clang-tidy: {checked} files checked, {failed} with findings")
    return 1 if failed or not checked else 0


if __name__ == "__main__":
    sys.exit(main())
