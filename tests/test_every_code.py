"""Every code of an error or a warning, in a catalogue or in the docs, is named by some test."""

import re
from importlib import import_module
from pathlib import Path

from shark_engine.problem import CODES

ROOT = Path(__file__).parents[1]
#: No caller sees this code. The error's words become the cause in the warning `not_tracked`.
NEVER_SHOWN = {"nothing_to_track"}


def catalogued_codes():
    """Return the codes of all packages. A catalogue enters its codes when it is imported."""
    for package in [*ROOT.glob("shark_*/"), *ROOT.glob("*/shark_*/")]:
        for path in package.rglob("*.py"):
            if re.search(r"^@(error|warning)\(", path.read_text(), re.M):
                import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
    return set(CODES.values()) - {""}


def documented_codes():
    first_cells = re.findall(r"^\|([^|]*)", (ROOT / "docs/errors.md").read_text(), re.M)
    return set(re.findall(r"`(\w+)`", " ".join(first_cells)))


def words_quoted_in_tests():
    """Return each word that is a whole string in a test, or is printed as a command's `Error (code)`."""
    words = set()
    for path in ROOT.glob("tests/**/test_*.py"):
        if path != Path(__file__):
            words.update(re.findall(r'(?:"|Error \()(\w+)(?=[")])', path.read_text()))
    return words


def test_every_code_has_a_test():
    catalogued = catalogued_codes()
    documented = documented_codes()
    assert "no_structure" in catalogued & documented
    assert sorted((catalogued | documented) - NEVER_SHOWN - words_quoted_in_tests()) == []
