"""Ranges of a file's bytes, read as if they were a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.csv.excerpt import Excerpt
from shark_engine.tables.io.decoding import blocks
from shark_engine.tables.io.source import Part, open_part
from shark_engine.tables.pieces.piece import Piece
from shark_engine.tables.read import read_source

#: The start and the stop of some bytes, counted from the start of their file.
Range = tuple[int, int]


@contextmanager
def copied(file: BinaryIO, piece: Piece, ranges: Sequence[Range]) -> Iterator[Part]:
    """Yield a temporary file that holds those ranges of the piece's file."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "piece")
        with path.open("wb") as out:
            for start, stop in ranges:
                out.writelines(blocks(file, piece.first + start, piece.first + stop))
        yield Part("", path, path.stat().st_size)


@contextmanager
def excerpt(file: BinaryIO, piece: Piece, ranges: Sequence[Range], *, rows_below: bool) -> Iterator[Excerpt]:
    """Yield ranges of a file that is cut into lines, for a reader."""
    assert piece.layout
    with copied(file, piece, ranges) as part:
        source = open_part(part, piece.layout.encoding, sample=False)
        opened = {field.name: getattr(source, field.name) for field in fields(source)}
        opened["piece"] = True
        yield Excerpt(**opened, padded=piece.layout.padded, rows_below=rows_below)


def read_head(file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits) -> Table:
    """Return what is read before the piece's own rows: the file's head, and any later header."""
    assert piece.layout
    with excerpt(file, piece, [(0, piece.head), piece.fields], rows_below=True) as source:
        return read_source(source, piece.layout.given(options), limits, ())
