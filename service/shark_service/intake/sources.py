"""A source's preview, from the starts of its first files. No large file is fetched whole."""

import re
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from shark_engine.errors import InputError, errors_in_file
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table, preview
from shark_engine.tables.binary.frames import parsing
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.archives import Member, Stream, is_packed, members, write_tar
from shark_engine.tables.io.compression import chunks
from shark_engine.tables.io.skipped import with_skipped
from shark_engine.tables.io.source import HEAD_BYTES
from shark_store.inputs import open_input
from shark_store.sources.files import InputFile, Listing
from shark_store.store import Store

#: No further file is opened after this many, or once their starts have this many bytes.
_MAX_FILES = 16
_ENOUGH_BYTES = 3 * HEAD_BYTES
#: More than a preview reads, so it knows that the last line may be cut.
_TEXT_BYTES = HEAD_BYTES + 1
#: A start with fewer line breaks than this has very long lines, and more of it is read.
_MIN_LINE_BREAKS = 5
_WIDE_TEXT_BYTES = 8 * HEAD_BYTES + 1
_PARQUET_MAGIC = b"PAR1"
#: Parquet, workbooks and NumPy files cannot be read from their start alone. Small ones are fetched whole.
_NEEDED_WHOLE = re.compile(rb"PAR1|PK\x03\x04|\x93NUMPY")
_MAX_WHOLE_BYTES = 32 * 2**20
#: Later files may have rows, and JSON that goes column by column has none before its end.
_CODES_THE_REST_MAY_SETTLE = ("no_rows", "empty_file", "invalid_json", "invalid_records")
#: Of a Parquet file, however wide it is.
_MIN_PARQUET_ROWS = 50
#: What a Parquet cell is taken to need, so that a wide file that packs well gives no huge preview.
_PARQUET_CELL_BYTES = 4
#: How many times its size a file may claim to unpack to, as only its start is unpacked here.
_MAX_EXPANSION = 1000


class _FileStart(NamedTuple):
    name: str
    content: bytes | None  # None if no part of the file can be read without the rest
    source_bytes: float  # how much of the source it stands for
    is_cut: bool


class _Sample(NamedTuple):
    starts: list[_FileStart]
    skipped: list[str]  # the members of archives that hold no data
    more_files: bool  # whether files may have been left out


def preview_source(
    store: Store,
    owner: str,
    listing: Listing,
    options: ReadOptions,
    keep_text: Collection[str],
    wanted: Collection[str],
) -> Table | None:
    """Return the preview, or None if the starts of the first files show nothing."""
    total_bytes = sum(file.size for file in listing.files)
    max_file_bytes = max(store.settings.limits.max_file_bytes, _MAX_EXPANSION * total_bytes)
    limits = store.settings.limits.model_copy(update={"max_file_bytes": max_file_bytes})
    sample = _sample(store, owner, listing.files, limits)
    if any(start.content is None for start in sample.starts):
        return None
    is_partial = sample.more_files or any(start.is_cut for start in sample.starts)
    with store.blobs.scratch() as scratch:
        archive = scratch / "starts"
        with archive.open("wb") as out:
            write_tar(_written_in_turn(sample.starts, scratch / "start"), out)
        try:
            table = preview(archive, options, limits, keep_text=keep_text, wanted=wanted)
        except InputError as error:
            if is_partial and error.code in _CODES_THE_REST_MAY_SETTLE:
                return None
            raise
    table = with_skipped(table, sample.skipped)
    table = with_skipped(table, listing.skipped)
    return _extrapolated(table, sample, total_bytes) if is_partial else table


def _written_in_turn(starts: list[_FileStart], path: Path) -> Iterator[tuple[str, Path]]:
    for start in starts:
        path.write_bytes(start.content or b"")
        yield start.name, path


def _extrapolated(table: Table, sample: _Sample, total_bytes: int) -> Table:
    """Return the sample's table with its rows and bytes estimated for the whole source."""
    sampled_bytes = sum(start.source_bytes for start in sample.starts)
    scale = max(1, total_bytes / max(sampled_bytes, 1))
    return replace(
        table,
        sampled=True,
        more_files=sample.more_files or table.more_files,
        estimated_rows=round(table.estimated_rows * scale),
        content_bytes=round(table.content_bytes * scale),
    )


def _sample(store: Store, owner: str, files: list[InputFile], limits: Limits) -> _Sample:
    starts: list[_FileStart] = []
    skipped: list[str] = []
    more_files = False
    for file in files:
        if _are_enough(starts):
            return _Sample(starts, skipped, more_files=True)
        skipped_members: list[str] = []
        with open_input(store, owner, file) as opened, errors_in_file(file.name):
            if file.size > HEAD_BYTES and opened.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC:
                starts.append(_parquet_start(opened, file, limits))
                continue
            with closing(_members(opened, file, limits, skipped_members)) as file_members:
                for member in file_members:
                    start = _member_start(member, file)
                    starts.append(start)
                    # To reach the next member may mean unpacking the rest of this one.
                    if member.name and (start.is_cut or _are_enough(starts)):
                        more_files = True
                        break
        prefix = f"{file.name}/" if len(files) > 1 else ""
        skipped += [prefix + name for name in skipped_members]
    return _Sample(starts, skipped, more_files)


def _are_enough(starts: list[_FileStart]) -> bool:
    if len(starts) < 2:  # with one file, the preview would lack the column `source_file`
        return False
    size = sum(len(start.content or b"") for start in starts)
    return len(starts) >= _MAX_FILES or size >= _ENOUGH_BYTES


def _members(
    opened: BinaryIO, file: InputFile, limits: Limits, skipped: list[str]
) -> Generator[Member, None, None]:
    """Yield the members of a packed file, or a plain file as one member without a name."""
    opened.seek(0)
    if is_packed(opened):
        yield from members(opened, limits, skipped)
    else:
        yield Member("", Stream(chunks(opened), lambda _: file.size), lambda: 1.0)


def _member_start(member: Member, file: InputFile) -> _FileStart:
    name = "/".join(part for part in (file.name, member.name) if part)
    stream = member.content
    content = _read_whole(stream) if _NEEDED_WHOLE.match(stream.peek(8)) else _read_first_lines(stream)
    if content is None:
        return _FileStart(name, None, 0, is_cut=True)
    is_cut = bool(stream.peek(1))
    member_bytes = file.size * member.share()
    share_read = len(content) / stream.size if is_cut else 1
    return _FileStart(name, content, member_bytes * share_read, is_cut)


def _read_whole(stream: Stream) -> bytes | None:
    """Return all of the stream, or None if it is too large."""
    if stream.size > _MAX_WHOLE_BYTES:
        return None
    content = stream.read(_MAX_WHOLE_BYTES + 1)  # its size may have been only an estimate
    return content if len(content) <= _MAX_WHOLE_BYTES else None


def _read_first_lines(stream: Stream) -> bytes:
    content = stream.read(_TEXT_BYTES)
    line_breaks = content.count(b"\n")
    if line_breaks == 0:
        line_breaks = content.count(b"\r")
    if line_breaks < _MIN_LINE_BREAKS:
        content += stream.read(_WIDE_TEXT_BYTES - _TEXT_BYTES)
    return content


def _parquet_start(opened: BinaryIO, file: InputFile, limits: Limits) -> _FileStart:
    """Return its first rows as a file of their own, which costs the footer and each column's first pages."""
    import pyarrow as pa  # large, and only this format needs it
    import pyarrow.parquet as pq

    with parsing("Parquet"):
        reader = pq.ParquetFile(opened, buffer_size=2**16, pre_buffer=False)
        rows = reader.metadata.num_rows
        width = reader.metadata.num_columns
        check_width(width, limits)
        rows_in_first_group = reader.metadata.row_group(0).num_rows if rows else 0
        rows_in_head = rows * HEAD_BYTES // file.size
        rows_that_fit = HEAD_BYTES // (_PARQUET_CELL_BYTES * width)
        wanted = max(_MIN_PARQUET_ROWS, min(rows_in_first_group, rows_in_head, rows_that_fit))
        batch = next(reader.iter_batches(wanted, use_threads=False), None)
        table = pa.Table.from_batches([] if batch is None else [batch], reader.schema_arrow)
        out = pa.BufferOutputStream()
        with pq.ParquetWriter(out, table.schema, compression="none", store_schema=False) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(reader.metadata.metadata or {})  # it declares the categories
    share = len(table) / rows if rows else 1
    return _FileStart(file.name, out.getvalue().to_pybytes(), file.size * share, is_cut=share < 1)
