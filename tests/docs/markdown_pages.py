"""Reads the manual: its code blocks, the commands in them, its links and its headings."""

import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
README = CHECKOUT / "README.md"
PAGES = sorted([*CHECKOUT.glob("*.md"), *(CHECKOUT / "docs").rglob("*.md")])

FENCE = re.compile(r"^ *(`{3,})(\w*)[^\n]*\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)
EXPECTED_EXIT = re.compile(r"# exit (\d+)\s*$", re.MULTILINE)


@dataclass
class Block:
    language: str
    line: int
    text: str


@dataclass
class Command:
    line: int
    text: str

    @property
    def exit_code(self):
        match = EXPECTED_EXIT.search(self.text)
        return int(match[1]) if match else 0


def blocks(markdown):
    return [
        Block(match[2], markdown.count("\n", 0, match.start(3)) + 1, textwrap.dedent(match[3]))
        for match in FENCE.finditer(markdown)
    ]


def is_complete(text):
    # An open here-document is only a warning to bash.
    parsed = subprocess.run(["bash", "-n"], input=text, capture_output=True, text=True, check=False)
    return not text.endswith("\\\n") and parsed.returncode == 0 and not parsed.stderr


def commands(markdown):
    """Those of the `sh` blocks. One may span lines, as a loop or a here-document does."""
    for block in blocks(markdown):
        if block.language != "sh":
            continue
        text = ""
        for number, line in enumerate(block.text.splitlines(keepends=True), block.line):
            if not text and line.strip()[:1] in ("", "#"):
                continue
            text += line
            if is_complete(text):
                yield Command(number + 1 - text.count("\n"), text)
                text = ""
        assert not text, f"line {block.line}: bash cannot parse {text}"


def unprinted(markdown, output):
    """The first line of the `text` blocks that the output lacks, in their order; or None."""
    printed = (" ".join(line.split()) for line in output.splitlines())
    for block in blocks(markdown):
        if block.language != "text":
            continue
        for number, line in enumerate(block.text.splitlines(), block.line):
            shown = " ".join(line.split())
            pattern = ".*".join(map(re.escape, shown.split("...")))
            if shown not in ("", "...") and not any(re.fullmatch(pattern, it) for it in printed):
                return f"line {number}: {shown}"
    return None


def links(markdown):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", markdown))
    return re.findall(r"\]\(([^)\s]+)[^)]*\)", prose)


def anchors(markdown):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ +(.*)$", FENCE.sub("", markdown), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
