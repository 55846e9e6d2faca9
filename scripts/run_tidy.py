"""Runs clang-tidy on files in parallel, and prints each finding once.

Most of a file's time goes on its headers, so the files that the build compiles as one unit are
checked as one. Each is also parsed alone, for what a unit would hide.
"""

from __future__ import annotations

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
FINDING_START = re.compile(r"^(?=.+:\d+:\d+: (?:error|warning): )", re.MULTILINE)
NOISE = re.compile(r"^\d+ (?:warning|error)s? .*generated\.\n", re.MULTILINE)
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)

# Parsing these takes half of clang-tidy's time on a typical file, so they are parsed once.
COMMON_HEADERS = (
    "algorithm array chrono cmath filesystem fstream functional iostream map memory mutex optional "
    "set span sstream stdexcept string thread vector"
)
# So are these, for the files that are parsed alone. Each file gets the first that it includes.
OWN_HEADERS = (
    "harness/judge/judge.hpp",
    "harness/worker/arena.hpp",
    "harness/judge/lineup/implementation.hpp",
    "reports/store/stored_run.hpp",
    "oracles/error_tally.hpp",
    "cases/case.hpp",
)
# A precompiled header serves only files whose flags agree with it, so all files get these.
COMMON_FLAGS = ["-O0", "-fPIC", "-pthread"]

# The compiler's errors and warnings, as of a missing #include or an unused function, and the checks
# of includes. None of these walks the syntax tree, which would treble the time.
CHECKS_OF_A_FILE_ALONE = (
    "-*,clang-diagnostic-*,bugprone-suspicious-include,misc-header-include-cycle,"
    "readability-duplicate-include"
)
# These do, and they see only the main file. So they are added where it may have work for them.
CHECKS_OF_USING = ",misc-unused-alias-decls,misc-unused-using-decls"
USING = re.compile(r"\busing\s[^=;]*;|\bnamespace\s+\w+\s*=")


@dataclass(frozen=True)
class Run:
    file: Path
    options: tuple[str, ...] = ()
    own_header: str | None = None


def included_by(file: Path) -> set[str]:
    """The checkout's headers, directly or not."""
    found: set[str] = set()
    pending = [file]
    while pending:
        for name in set(INCLUDE.findall(pending.pop().read_text(encoding="utf-8"))) - found:
            if (CHECKOUT / name).is_file():
                found.add(name)
                pending.append(CHECKOUT / name)
    return found


def precompile(clang: str, command: str, folder: Path, own_header: str | None) -> Path:
    """For the language, the processor and the libraries that one of the build's commands names."""
    source = Path(tempfile.mkdtemp(dir=folder), "common.hpp")
    names = [*COMMON_HEADERS.split(), *([own_header] if own_header else [])]
    source.write_text("".join(f"#include <{name}>\n" for name in names))
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    wanted = ("-std=", "-march=", "-I", "-isystem", "-DATTNDIFF_VERSION=")
    flags = [word for word in words if word.startswith(wanted)]
    flags += [*COMMON_FLAGS, "-fpch-instantiate-templates", "-Werror=shadow"]
    subprocess.run([clang, *flags, source, "-o", source.with_suffix(".pch")], check=True)
    return source.with_suffix(".pch")


def command_by_file(build: Path) -> dict[Path, dict[str, str]]:
    """One command for each file: clang-tidy would run all that a file has."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    return {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}


def units(files: list[Path], commands: dict[Path, dict[str, str]]) -> list[list[Path]]:
    """Groups the files that have the same target and flags, the largest group first."""
    groups: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        # CMake ends a command with: -o CMakeFiles/TARGET.dir/OBJECT -c SOURCE
        flags, _, paths = commands[file]["command"].partition(" -o ")
        groups[flags + paths.partition(".dir/")[0]].append(file)
    return sorted(groups.values(), key=len, reverse=True)


def run_alone(file: Path) -> Run:
    included = included_by(file)
    own_header = next((name for name in OWN_HEADERS if name in included), None)
    checks = CHECKS_OF_A_FILE_ALONE
    if USING.search(file.read_text(encoding="utf-8")):
        checks += CHECKS_OF_USING
    return Run(file, (f"--checks={checks}",), own_header)


def runs_of(unit: list[Path]) -> list[Run]:
    *others, last = unit
    if not others:
        return [Run(last)]
    together = [f"--extra-arg=-include{file}" for file in others]
    # Left to the runs alone, since these would take the joining of the files for a fault.
    together.append("--checks=-bugprone-suspicious-include,-clang-diagnostic-shadow")
    return [Run(last, tuple(together)), *map(run_alone, unit)]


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
    checked = [file for file in files if file in commands]
    runs = [run for unit in units(checked, commands) for run in runs_of(unit)]
    seen: set[str] = set()
    failed = 0
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(arguments.jobs) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        examples = {run.own_header: run.file for run in runs if run.file.suffix != ".c"}
        precompiled = {
            name: precompile(arguments.clang, commands[file]["command"], Path(database), name)
            for name, file in examples.items()
        }

        def check(run: Run) -> subprocess.CompletedProcess[str]:
            command = [arguments.tidy, "--quiet", "-p", database, *run.options, str(run.file)]
            if run.file.suffix != ".c":
                flags = [*COMMON_FLAGS, "-include-pch", precompiled[run.own_header]]
                command += [f"--extra-arg={flag}" for flag in flags]
            return subprocess.run(command, capture_output=True, text=True, check=False)

        for result in pool.map(check, runs):
            if result.returncode == 0:
                continue
            failed += 1
            for finding in FINDING_START.split(result.stdout + NOISE.sub("", result.stderr)):
                headline = finding.partition("\n")[0]
                if headline not in seen:
                    seen.add(headline)
                    print(finding, end="", flush=True)

    for file in files:
        if file not in commands:
            print(f"{file}: the host build does not compile it, so it was not checked")
    print(f"clang-tidy: {len(checked)} files checked in {len(runs)} runs, {failed} with findings")
    return 1 if failed or not checked else 0


if __name__ == "__main__":
    sys.exit(main())
