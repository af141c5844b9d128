"""Cutting files into pieces that can be read apart: ranges of lines or of Parquet's rows, or whole files."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Literal

from pydantic import BaseModel

from shark_engine.errors import InputError, errors_in_file
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.binary.frames import parsing
from shark_engine.tables.binary.parquet import MAGIC, measure_footer
from shark_engine.tables.io.archives import is_packed, members
from shark_engine.tables.io.compression import check_size, chunks
from shark_engine.tables.io.decoding import Encoding, blocks, choose_encoding, is_plain
from shark_engine.tables.io.source import Part, open_part, unpacked
from shark_engine.tables.read import read_source

#: A weight is about the bytes that a table takes in memory. Each row adds this for its label and the like.
ROW_BYTES = 48
NO_LIMIT = 2**60  # bytes
_HEAD_BYTES = 2**18
UNCUT = ("json", "elasticsearch", "xlsx", "npy")
_WIDE = ("utf-16", "utf-32")  # in which a line does not end with the byte of a line feed
_JOINED = ("zeek", "w3c")  # logs that may hold further headers
_FIELDS = re.compile(rb"\n(# ?[Ff]ields[^\n]*\n(?:#types[^\n]*\n)?)")
_SCAN_BYTES = 2**23
_EXPANSION = 40  # a compressed file seldom has more in it


class Piece(BaseModel):
    name: str  # of its file
    where: int | str  # an input's place, or the key of a stored file
    first: int  # the file's bytes within that
    end: int
    kind: Literal["whole", "lines", "parquet"] = "whole"
    #: Rows of Parquet; or bytes, from the first line that starts after `start` to the first after `stop`.
    start: int = 0
    stop: int = 0
    head: int = 0  # bytes of the file's first lines, which are read before any others for their header
    #: The bytes of the last header above `start`, in a log whose fields change after the `head`.
    fields: tuple[int, int] = (0, 0)
    names: list[str] = []  # of its columns, where its file has no header and continues the one before
    weight: int = 0
    encoding: Encoding | None = (
        None  # of a file that is cut into lines, since a piece may be too little to tell
    )


def weight_of_table(table: Table) -> int:
    """Of the whole, from a preview too."""
    return table.content_bytes + ROW_BYTES * table.estimated_rows


def is_heavier(path: Path, weight: int, limits: Limits) -> bool:
    """Judged quickly, from the file's first part."""
    with path.open("rb") as file:
        if path.stat().st_size * _EXPANSION < weight and file.read(len(MAGIC)) != MAGIC:
            return False
    total = 0
    with unpacked(path, limits, [], sample=True) as (parts, share, _):
        for part in parts:
            with errors_in_file(part.name), part.path.open("rb") as file:
                opening = file.read(_HEAD_BYTES)
                total += (
                    _parquet_weights(file)[1] if opening.startswith(MAGIC) else _weight(opening, part.size)
                )
    return total > weight * share


def cut(
    file: BinaryIO,
    whole: Piece,
    most: int,
    options: ReadOptions,
    limits: Limits,
    folder: Path,
    skipped: list[str],
) -> Iterator[Piece]:
    """Pieces of about the weight `most`. A packed file is unpacked to `folder`, where `where` then points."""
    with errors_in_file(whole.name):
        if not is_packed(file):
            yield from _cut_plain(file, whole, most, options, limits)
            return
        total = 0
        for index, (name, content, _) in enumerate(members(file, limits, skipped)):
            # Parquet is read from its end, so it needs a file to itself.
            where = f"{whole.where}-{index}.parquet" if content.peek(len(MAGIC)) == MAGIC else "unpacked"
            name = "/".join(filter(None, (whole.name, name)))
            with errors_in_file(name), (folder / where).open("a+b") as out:
                first = out.seek(0, io.SEEK_END)
                for chunk in chunks(content):
                    check_size(total := total + len(chunk), limits, "brings the total to at least")
                    out.write(chunk)
                member = Piece(name=name, where=where, first=first, end=out.tell())
                yield from _cut_plain(out, member, most, options, limits)


def into_shards(pieces: list[Piece], most: int) -> list[list[Piece]]:
    """Neighbours together, up to about the weight `most`. Two pieces of one file never share a shard."""
    shards: list[list[Piece]] = []
    for piece in pieces:
        if shards and piece.start == 0 and sum(one.weight for one in shards[-1]) + piece.weight <= most:
            shards[-1].append(piece)
        else:
            shards.append([piece])
    return shards


def read_head(file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits) -> Table:
    with TemporaryDirectory() as folder:
        file.seek(piece.first)
        (path := Path(folder, "head")).write_bytes(file.read(piece.head))
        source = open_part(Part("", path, piece.head), piece.encoding or options.encoding, sample=False)
        return read_source(replace(source, piece=True), options, limits, ())


def _cut_plain(file: BinaryIO, whole: Piece, most: int, options: ReadOptions, limits: Limits) -> list[Piece]:
    size = whole.end - whole.first
    file.seek(whole.first)
    opening = file.read(min(size, _HEAD_BYTES, most // 4))
    if opening.startswith(MAGIC):
        return _cut_parquet(file, whole, most)
    whole = whole.model_copy(update={"weight": _weight(opening, size)})
    count = round(whole.weight / most)
    if count < 2:
        return [whole]
    plain = is_plain(blocks(file, whole.first, whole.end))
    encoding = choose_encoding(
        opening, () if plain else blocks(file, whole.first, whole.end), options.encoding
    )
    if encoding.name.startswith(_WIDE):
        return [whole]
    # A quoted cell may hold a line's end, and a line may be longer than the opening.
    file.seek(whole.first)
    opening = file.read(min(size, most // 2, 32 * _HEAD_BYTES)) if opening.count(b"\n") < 8 else opening
    ends = [found.end() for found in re.finditer(b"\n", opening)]
    for head in ends[::-1][:20]:
        lines = whole.model_copy(update={"kind": "lines", "head": head, "weight": whole.weight // count})
        lines.encoding = encoding._replace(misfit_line=0)  # what is no text at all has a better refusal
        try:
            table = read_head(file, lines, options, limits)
        except InputError:
            continue
        if table.format in UNCUT or table.frame.height < 2:
            break
        encoding.check()
        marks = [0, *(max(head, size * index // count) for index in range(1, count)), size]
        pieces = [lines.model_copy(update={"start": a, "stop": b}) for a, b in pairwise(marks) if a < b]
        if table.format in _JOINED:
            _find_fields(file, pieces)
        return pieces
    return [whole]


def _find_fields(file: BinaryIO, pieces: list[Piece]) -> None:
    """Of one file, all of which must be passed over for this."""
    last, fields, at = b"", (0, 0), 0
    for piece in pieces[1:]:
        while at < piece.start:
            size, before = min(_SCAN_BYTES, piece.start - at), min(at, 1)
            file.seek(piece.first + at - before)
            window = b"\n"[before:] + file.read(min(size + _HEAD_BYTES, piece.end - file.tell()))
            for found in _FIELDS.finditer(window):
                start, end = (at - 1 + place for place in found.span(1))
                if start < at + size and found[1] != last:
                    last, fields = found[1], (start, end) if end > piece.head else (0, 0)
            at += size
        piece.fields = fields


def _cut_parquet(file: BinaryIO, whole: Piece, most: int) -> list[Piece]:
    """Between row groups, unless one alone is too heavy."""
    heights, weight = _parquet_weights(file)
    each = weight / max(1, sum(heights))
    wanted, marks, reached = max(1, int(most / max(each, 1))), [0], 0
    for height in heights:
        if reached > marks[-1] and reached + height - marks[-1] > 1.25 * wanted:
            marks.append(reached)
        parts = round(height / wanted)
        marks += [reached + height * index // parts for index in range(1, parts)]
        reached += height
    return [
        whole.model_copy(update={"kind": "parquet", "start": a, "stop": b, "weight": int((b - a) * each)})
        for a, b in pairwise([*marks, reached])
    ]


def _parquet_weights(file: BinaryIO) -> tuple[list[int], int]:
    """The rows of each row group, and the weight of them all."""
    from pyarrow.parquet import read_metadata

    with parsing("Parquet"):
        rows, _, size = measure_footer(footer := read_metadata(file), quick=True)
        heights = [footer.row_group(index).num_rows for index in range(footer.num_row_groups)]
    return heights, size + ROW_BYTES * rows


def _weight(opening: bytes, size: int) -> int:
    return size + ROW_BYTES * opening.count(b"\n") * size // max(1, len(opening))
