"""The warning that names what was left out of a folder or an archive."""

from collections.abc import Iterable
from dataclasses import replace

from shark_engine.messages import in_files
from shark_engine.problem import Problem
from shark_engine.tables.table import Table
from shark_frames.bookkeeping import bookkeeping_in

_MOST_NAMED = 20
_LONGEST_NAME = 100


def skipped_warnings(names: Iterable[str]) -> list[Problem]:
    """Return one warning, or none without names. Bookkeeping is named last, as nobody will miss it."""
    ordered = sorted(
        set(names), key=lambda name: (bookkeeping_in(name) is not None, name.startswith("."), name)
    )
    if not ordered:
        return []
    return [
        in_files.skipped_files(
            count=len(ordered), first_names=[name[-_LONGEST_NAME:] for name in ordered[:_MOST_NAMED]]
        )
    ]


def with_skipped(table: Table, names: Iterable[str]) -> Table:
    """Return the table with the warning before its others."""
    return replace(table, warnings=skipped_warnings(names) + table.warnings)
