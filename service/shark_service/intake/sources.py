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
from shark_store.inputs import Input, Listing, open_input
from shark_store.store import Store

_MOST_FILES = 16
_ENOUGH_BYTES = 3 * HEAD_BYTES
_TEXT_BYTES = HEAD_BYTES + 1  # more than a preview reads, so it knows that the last line may be cut
_WIDE_TEXT_BYTES = 8 * HEAD_BYTES + 1
_WHOLE_BYTES = 32 * 2**20
_NEEDED_WHOLE = re.compile(rb"PAR1|PK\x03\x04|\x93NUMPY")
#: Later files may have rows, and JSON that goes column by column has none before its end.
_REST_MAY_SETTLE = ("no_rows", "empty_file", "invalid_json", "invalid_records")
_LEAST_ROWS = 50
_EXPANSION = 1000  # that a file may claim, as only its start is unpacked here


class _Start(NamedTuple):
    name: str
    content: bytes | None  # None if no part of the file can be read without the rest
    stands_for: float  # bytes of the source
    cut: bool


def preview_source(
    store: Store, owner: str, listing: Listing, options: ReadOptions, keep_text: Collection[str]
) -> Table | None:
    """None if the starts of the first files show nothing."""
    files = listing.files
    total, limits = sum(one.size for one in files), store.settings.limits
    limits = limits.model_copy(update={"max_file_bytes": max(limits.max_file_bytes, _EXPANSION * total)})
    in_archives: list[str] = []
    starts, more = _first_starts(store, owner, files, limits, in_archives)
    if any(start.content is None for start in starts):
        return None
    partial = more or any(start.cut for start in starts)
    with store.blobs.scratch() as scratch:

        def written() -> Iterator[tuple[str, Path]]:
            for start in starts:
                (scratch / "start").write_bytes(start.content or b"")
                yield start.name, scratch / "start"

        with (scratch / "starts").open("wb") as out:
            write_tar(written(), out)
        try:
            table = preview(scratch / "starts", options, limits, keep_text=keep_text)
        except InputError as error:
            if partial and error.code in _REST_MAY_SETTLE:
                return None
            raise
    table = with_skipped(with_skipped(table, in_archives), listing.skipped)
    if not partial:
        return table
    scale = max(1, total / max(sum(start.stands_for for start in starts), 1))
    rows, size = round(table.estimated_rows * scale), round(table.content_bytes * scale)
    return replace(
        table, sampled=True, more_files=more or table.more_files, estimated_rows=rows, content_bytes=size
    )


def _first_starts(
    store: Store, owner: str, files: list[Input], limits: Limits, skipped: list[str]
) -> tuple[list[_Start], bool]:
    """And whether files may have been left out. Of several there are two, so that `source_file` exists."""
    starts: list[_Start] = []
    more = False

    def enough() -> bool:
        size = sum(len(start.content or b"") for start in starts)
        return len(starts) >= _MOST_FILES or (len(starts) > 1 and size >= _ENOUGH_BYTES)

    for one in files:
        if enough():
            return starts, True
        with open_input(store, owner, one) as file, errors_in_file(one.name):
            if one.size > HEAD_BYTES and file.read(4) == b"PAR1":
                starts.append(_parquet_start(file, one, limits))
                continue
            names: list[str] = []
            with closing(_members(file, one, limits, names)) as inside:
                for member in inside:
                    starts.append(start := _start(member, one))
                    # To reach the next may mean unpacking the rest of this one.
                    if member.name and (start.cut or enough()):
                        more = True
                        break
        skipped += [f"{one.name}/{name}" if files[1:] else name for name in names]
    return starts, more


def _members(file: BinaryIO, one: Input, limits: Limits, skipped: list[str]) -> Generator[Member, None, None]:
    file.seek(0)
    if is_packed(file):
        yield from members(file, limits, skipped)
    else:
        yield Member("", Stream(chunks(file), lambda _: one.size), lambda: 1.0)


def _start(member: Member, one: Input) -> _Start:
    name, stream = "/".join(filter(None, (one.name, member.name))), member.content
    if _NEEDED_WHOLE.match(stream.peek(8)):
        if stream.size > _WHOLE_BYTES or len(content := stream.read(_WHOLE_BYTES + 1)) > _WHOLE_BYTES:
            return _Start(name, None, 0, cut=True)
    else:
        content = stream.read(_TEXT_BYTES)
        if (content.count(b"\n") or content.count(b"\r")) < 5:
            content += stream.read(_WIDE_TEXT_BYTES - _TEXT_BYTES)
    cut = bool(stream.peek(1))
    return _Start(name, content, one.size * member.share() * (len(content) / stream.size if cut else 1), cut)


def _parquet_start(file: BinaryIO, one: Input, limits: Limits) -> _Start:
    """Its first rows as a file of their own, which costs the footer and each column's first pages."""
    import pyarrow as pa  # large, and only this format needs it
    import pyarrow.parquet as pq

    with parsing("Parquet"):
        reader = pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
        rows, width = reader.metadata.num_rows, reader.metadata.num_columns
        check_width(width, limits)
        group = reader.metadata.row_group(0).num_rows if rows else 0
        wanted = max(_LEAST_ROWS, min(group, rows * HEAD_BYTES // one.size, HEAD_BYTES // (4 * width)))
        first = next(reader.iter_batches(wanted, use_threads=False), None)
        table = pa.Table.from_batches([] if first is None else [first], reader.schema_arrow)
        out = pa.BufferOutputStream()
        with pq.ParquetWriter(out, table.schema, compression="none", store_schema=False) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(reader.metadata.metadata or {})  # it declares the categories
    share = len(table) / rows if rows else 1
    return _Start(one.name, out.getvalue().to_pybytes(), one.size * share, cut=share < 1)
