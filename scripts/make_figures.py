#!/usr/bin/env python3
"""Draws the two figures of docs/why-it-works.md, and measures the numbers of the second.

    scripts/make_figures.py [PROGRAM]

PROGRAM is build/attndiff by default. It needs no GPU.
"""

from __future__ import annotations

import argparse
import json
import math
import subprocess
import tempfile
from dataclasses import dataclass
from html import escape
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
FOLDER = CHECKOUT / "docs" / "images"

INK, GREY, RULE, BLUE, RED = "#1f2328", "#59636e", "#d8dee4", "#1f6fb2", "#b8231a"

FAULT = "key-skipped"
# The case that selftest gives this fault, so that both halves of the figure show the same calls.
CASE = "heads=2 kv_heads=1 head_dim=32 dtype=bf16"
LENGTHS = {
    "1K": 1 << 10,
    "4K": 1 << 12,
    "16K": 1 << 14,
    "64K": 1 << 16,
    "256K": 1 << 18,
    "1M": 1 << 20,
}
RULES = {
    "allclose": "allclose at 1e-2",
    "rel_l2": "relative L2 ≤ 2.2%",
    "twice_naive": "twice a naive kernel's error",
    "attndiff": "the budget, random inputs",
    "telescope": "the budget, telescope",
}


@dataclass
class Measurements:
    # Relative L2 at each length, by implementation and generator.
    errors: dict[tuple[str, str], list[float]]
    # Whether each rule fails the faulty kernel at each length.
    caught: dict[str, list[bool]]


def text(x: float, y: float, words: str, colour: str = INK, anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def line(
    points: list[tuple[float, float]], colour: str, width: float = 1, dashed: bool = False
) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dashes = ' stroke-dasharray="5 4"' if dashed else ""
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"{dashes}/>'
    )


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>'


def svg(width: int, height: int, title: str, shapes: list[str]) -> str:
    # The white ground keeps the figure readable on a dark page.
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">'
    )
    ground = f'<rect width="{width}" height="{height}" fill="#fff"/>'
    return "\n".join([head, f"<title>{escape(title)}</title>", ground, *shapes, "</svg>\n"])


def signed(number: int) -> str:
    return f"{number:+d}".replace("-", "\N{MINUS SIGN}")


def telescope_figure() -> str:
    levels = [2, 6, 1, 4, 0, 7, 3, 1, 5]
    values = [after - before for before, after in zip(levels, levels[1:])]
    lost = 4

    def x(key: float) -> float:
        return 170 + 52 * key

    def y(level: int) -> float:
        return 160 - 15 * level

    shapes = [
        text(16, 24, "One channel of the keys that a query attends to, each with the same weight"),
        text(16, 104, "hashed levels", GREY),
        text(16, 198, "values: the steps", BLUE),
        text(16, 226, "with one key lost", RED),
        line([(16, 174), (x(10.4), 174)], RULE),
    ]
    for key, level in enumerate(levels):
        shapes.append(line([(x(key - 1), y(level)), (x(key), y(level))], GREY, 1.5))
        shapes.append(text(x(key - 0.5), y(level) - 5, str(level), GREY, "middle"))
    for key, value in enumerate(values):
        colour = RED if key == lost else BLUE
        shapes += [
            line([(x(key), y(levels[key])), (x(key), y(levels[key + 1]))], colour, 3),
            text(x(key), 198, signed(value), BLUE, "middle"),
            text(x(key), 226, "lost" if key == lost else signed(value), colour, "middle"),
        ]
    shapes += [
        text(x(7.7), 198, f"= {signed(sum(values))}, from {levels[0]} to {levels[-1]}", BLUE),
        text(x(7.7), 226, f"= {signed(sum(values) - values[lost])}", RED),
    ]
    return svg(
        730, 244, "The values of a telescope cancel, so one lost key changes the sum", shapes
    )


def measure(program: Path, folder: Path) -> Measurements:
    lengths = ",".join(map(str, LENGTHS.values()))
    sweep = [
        "run",
        "--case",
        CASE,
        "--set",
        f"kv_len={lengths}",
        "--set",
        "inputs=normal,telescope",
    ]
    sweep += ["--impl", f"seeded:{FAULT}", "--impl", "seeded:none", "--repeat", "0"]
    selftest = ["selftest", "--part", "lengths", "--fault", FAULT, "--lengths", lengths]
    for arguments, exit_code in (sweep, 1), (selftest, 0):
        place = ["--device", "cpu", "--jobs", "1", "--out", str(folder / arguments[0])]
        done = subprocess.run([program, *arguments, *place], check=False)
        if done.returncode != exit_code:
            raise SystemExit(f"attndiff {arguments[0]} exited {done.returncode}, not {exit_code}")

    found = Measurements({}, {rule: [] for rule in RULES})
    results = map(json.loads, (folder / "run" / "results.jsonl").read_text().splitlines())
    for result in sorted(results, key=lambda result: result["case"]["kv_len"]):
        series = (result["impl"], result["case"]["inputs"])
        found.errors.setdefault(series, []).append(result["rel_l2"])
        if series == (f"seeded:{FAULT}", "telescope"):
            found.caught["telescope"].append(result["verdict"] == "wrong")
    trials = json.loads((folder / "selftest" / "selftest.json").read_text())["trials"]
    for trial in sorted(trials, key=lambda trial: trial["kv_len"]):
        for rule, caught in trial["on_normal"].items():
            found.caught[rule].append(caught)
    return found


def tolerances_figure(found: Measurements) -> str:
    columns = [230 + 68 * index for index in range(len(LENGTHS))]
    left, right = columns[0] - 24, columns[-1] + 24

    def y(error: float) -> float:
        return 50 - 60 * math.log10(error)

    shapes = [text(16, 24, "Relative L2 error of a bf16 decode that loses one key")]
    for error, label in (1, "100%"), (0.1, "10%"), (0.01, "1%"), (0.001, "0.1%"):
        shapes.append(line([(left, y(error)), (right, y(error))], RULE))
        shapes.append(text(left - 8, y(error) + 4, label, GREY, "end"))
    shapes.append(line([(left, y(0.022)), (right, y(0.022))], INK, dashed=True))
    shapes.append(text(right + 8, y(0.022) + 4, "a tolerance of 2.2%"))
    for series, colour, label, shift in (
        (("seeded:none", "normal"), GREY, "sound kernel, random inputs", 12),
        ((f"seeded:{FAULT}", "normal"), RED, "lost key, random inputs", -4),
        ((f"seeded:{FAULT}", "telescope"), BLUE, "lost key, telescope", 4),
    ):
        points: list[tuple[float, float]] = list(zip(columns, map(y, found.errors[series])))
        shapes += [line(points, colour, 2), *(dot(*point, colour) for point in points)]
        shapes.append(text(right + 8, points[-1][1] + shift, label, colour))

    shapes.append(text(left - 8, 262, "keys", GREY, "end"))
    shapes += [text(x, 262, label, INK, "middle") for x, label in zip(columns, LENGTHS)]
    shapes.append(line([(16, 272), (right, 272)], RULE))
    for row, (rule, label) in enumerate(RULES.items()):
        shapes.append(text(left - 8, 294 + 22 * row, label, INK, "end"))
        for x, caught in zip(columns, found.caught[rule]):
            word, colour = ("caught", BLUE) if caught else ("missed", RED)
            shapes.append(text(x, 294 + 22 * row, word, colour, "middle"))
    return svg(800, 400, "What each pass rule makes of one lost key, as length grows", shapes)


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws the manual's figures.")
    parser.add_argument("program", nargs="?", type=Path, default=CHECKOUT / "build" / "attndiff")
    with tempfile.TemporaryDirectory() as folder:
        found = measure(parser.parse_args().program.absolute(), Path(folder))
    (FOLDER / "telescope.svg").write_text(telescope_figure(), encoding="utf-8")
    (FOLDER / "tolerances.svg").write_text(tolerances_figure(found), encoding="utf-8")


if __name__ == "__main__":
    main()
