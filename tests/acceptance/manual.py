"""The code blocks, links and headings of the README and of the pages under docs/."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.M | re.S)
#: A `$ ` line with its indented continuation lines, and then the output.
_STEP = re.compile(r"^\$ (.*\n(?: +.*\n)*)((?:(?!\$ ).*\n)*)", re.M)
_DECIMAL = r"(?<![\w.])-?\d+\.\d+(?![\d.])(?:e[-+]?\d+)?"
_ID_OR_KEY = r"(?<=_)[0-9a-f]{30}|(?<=\b[cn]-)[0-9a-f]{10}"


class Block(NamedTuple):
    page: str
    kind: str  # what follows the opening fence
    text: str


class Step(NamedTuple):
    command: str
    shown: str | None  # None if the page does not show the output


def blocks_of(page: str) -> list[Block]:
    return [Block(page, kind, text) for kind, text in _FENCED.findall((ROOT / page).read_text())]


def steps_of(block: Block) -> list[Step]:
    """Return the commands of a `console` block, or the whole of an `sh` block as one step."""
    if block.kind == "sh":
        return [Step(block.text, None)]
    assert block.text.startswith("$ "), block.text
    return [Step(command, shown) for command, shown in _STEP.findall(block.text)]


def prose_of(page: str) -> str:
    return _FENCED.sub("", (ROOT / page).read_text())


def links_of(page: str) -> list[str]:
    """Return the targets of the page's links within the repository."""
    targets = re.findall(r"\]\(([^)\s]+)\)", prose_of(page))
    return [target for target in targets if not target.startswith("https://")]


def anchors_of(path: Path) -> set[str]:
    """Return the anchors that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", _FENCED.sub("", path.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def agrees(shown: str, printed: str) -> bool:
    """Return whether a command printed what a page shows.

    `...` stands for anything, and an id or key for any other. Decimals may differ in their last places.
    """
    pattern = ""
    numbers = []
    for place, piece in enumerate(re.split(rf"(\.\.\.|{_DECIMAL}|{_ID_OR_KEY})", shown.strip())):
        if place % 2 == 0:
            pattern += re.escape(piece)
        elif piece == "...":
            pattern += "(?s:.*?)"
        elif re.fullmatch(_DECIMAL, piece):
            pattern += r"(-?\d[\d.e+-]*)"
            numbers.append(float(piece))
        else:
            pattern += f"[0-9a-f]{{{len(piece)}}}"
    match = re.fullmatch(pattern, printed.strip())
    if match is None:
        return False
    return [float(text.rstrip(".")) for text in match.groups()] == pytest.approx(numbers, 1e-3)
