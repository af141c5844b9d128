"""The warning that names what was left out of a folder or an archive."""

from collections.abc import Iterable
from dataclasses import replace

from shark_engine.messages import in_files
from shark_engine.problem import Problem
from shark_engine.tables.table import Table
from shark_frames.bookkeeping import bookkeeping_in

# These keep the warning short enough to read.
_MAX_NAMES = 20
_MAX_NAME_LENGTH = 100


def skipped_warnings(names: Iterable[str]) -> list[Problem]:
    """Return one warning, or none if there are no names."""
    ordered = sorted(set(names), key=_naming_order)
    if not ordered:
        return []
    first_names = [name[-_MAX_NAME_LENGTH:] for name in ordered[:_MAX_NAMES]]
    return [in_files.skipped_files(count=len(ordered), first_names=first_names)]


def _naming_order(name: str) -> tuple[bool, bool, str]:
    """Return a key that sorts hidden files and then bookkeeping last, as nobody will miss them."""
    return bookkeeping_in(name) is not None, name.startswith("."), name


def with_skipped(table: Table, names: Iterable[str]) -> Table:
    """Return the table with the warning before its others."""
    return replace(table, warnings=skipped_warnings(names) + table.warnings)
