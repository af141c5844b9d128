"""Some rows of a file below its first lines, with what only the rest of the file can tell."""

from dataclasses import dataclass

from shark_engine.tables.io.source import Source


@dataclass(frozen=True)
class Excerpt(Source):
    padded: bool | None = None  # as in the file's dialect; None if that is to be detected
    rows_below: bool = False  # the file goes on, so the last lines here are no footer


def has_rows_below(source: Source) -> bool:
    """Return whether the source is an excerpt of a file that goes on below it."""
    return isinstance(source, Excerpt) and source.rows_below
