"""Cutting files into pieces that can be read apart: ranges of lines or of Parquet's rows, or whole files."""

import io
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from shark_engine.errors import errors_in_file
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.binary.frames import parsing
from shark_engine.tables.binary.parquet import MAGIC, measure_footer
from shark_engine.tables.io.archives import is_packed, members
from shark_engine.tables.io.compression import check_size, chunks
from shark_engine.tables.io.source import unpacked
from shark_engine.tables.pieces.piece import Piece
from shark_engine.tables.pieces.text import HEAD_BYTES, cut_text

#: What each row adds to the bytes that its table takes in memory, for its label and the like.
ROW_BYTES = 48
NO_LIMIT = 2**60  # bytes
_EXPANSION = 40  # a compressed file seldom has more in it
_OVERSIZE = 1.25  # a piece may be this much too large, so that it ends with a row group


def estimated_bytes(table: Table) -> int:
    """Return the size in memory of a whole table, of which this may be a preview."""
    return table.content_bytes + ROW_BYTES * table.estimated_rows


def is_larger_than(path: Path, memory_bytes: int, limits: Limits) -> bool:
    """Return whether a file's table takes more memory than `memory_bytes`, judged from its first part."""
    with path.open("rb") as file:
        if path.stat().st_size * _EXPANSION < memory_bytes and file.read(len(MAGIC)) != MAGIC:
            return False
    total = 0
    with unpacked(path, limits, [], sample=True) as (parts, share, _):
        for part in parts:
            with errors_in_file(part.name), part.path.open("rb") as file:
                opening = file.read(HEAD_BYTES)
                if opening.startswith(MAGIC):
                    total += _measure_parquet(file)[1]
                else:
                    total += _memory_for_text(opening, part.size)
    return total > memory_bytes * share


def cut(
    file: BinaryIO,
    whole: Piece,
    most: int,
    options: ReadOptions,
    limits: Limits,
    folder: Path,
    skipped: list[str],
) -> Iterator[Piece]:
    """Yield pieces of about `most` bytes in memory.

    A packed file is unpacked to `folder`, and each piece's `where` then names a file in that.
    """
    with errors_in_file(whole.name):
        if not is_packed(file):
            yield from _cut_unpacked(file, whole, most, options, limits)
            return
        total = 0
        for index, (inner_name, content, _) in enumerate(members(file, limits, skipped)):
            # Parquet is read from its end, so it needs a file to itself.
            where = f"{whole.where}-{index}.parquet" if content.peek(len(MAGIC)) == MAGIC else "unpacked"
            name = "/".join(filter(None, (whole.name, inner_name)))
            with errors_in_file(name), (folder / where).open("a+b") as out:
                first = out.seek(0, io.SEEK_END)
                for chunk in chunks(content):
                    total += len(chunk)
                    check_size(total, limits, "brings the total to at least")
                    out.write(chunk)
                member = Piece(name=name, where=where, first=first, end=out.tell())
                yield from _cut_unpacked(out, member, most, options, limits)


def _cut_unpacked(
    file: BinaryIO, whole: Piece, most: int, options: ReadOptions, limits: Limits
) -> list[Piece]:
    file.seek(whole.first)
    opening = file.read(min(whole.size, HEAD_BYTES))
    if opening.startswith(MAGIC):
        return _cut_parquet(file, whole, most)
    whole = whole.model_copy(update={"memory_bytes": _memory_for_text(opening, whole.size)})
    count = round(whole.memory_bytes / most)
    return [whole] if count < 2 else cut_text(file, whole, count, options, limits)


def _cut_parquet(file: BinaryIO, whole: Piece, most: int) -> list[Piece]:
    """Return pieces that end with a row group, unless one alone is too large."""
    heights, memory_bytes = _measure_parquet(file)
    row_bytes = memory_bytes / max(1, sum(heights))
    wanted_rows = max(1, int(most / max(row_bytes, 1)))
    starts = [0]
    reached = 0
    for height in heights:
        if reached > starts[-1] and reached + height - starts[-1] > _OVERSIZE * wanted_rows:
            starts.append(reached)
        parts = round(height / wanted_rows)
        starts += [reached + height * index // parts for index in range(1, parts)]
        reached += height
    pieces = []
    for start, stop in pairwise([*starts, reached]):
        rows = {
            "kind": "parquet",
            "start": start,
            "stop": stop,
            "memory_bytes": int((stop - start) * row_bytes),
        }
        pieces.append(whole.model_copy(update=rows))
    return pieces


def _measure_parquet(file: BinaryIO) -> tuple[list[int], int]:
    """Return the rows of each row group, and the bytes of them all in memory."""
    from pyarrow.parquet import read_metadata

    with parsing("Parquet"):
        footer = read_metadata(file)
        rows, _, size = measure_footer(footer, quick=True)
        heights = [footer.row_group(index).num_rows for index in range(footer.num_row_groups)]
    return heights, size + ROW_BYTES * rows


def _memory_for_text(opening: bytes, size: int) -> int:
    return size + ROW_BYTES * opening.count(b"\n") * size // max(1, len(opening))
