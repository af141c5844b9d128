"""The files to be read, unpacked and opened."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from shark_engine.errors import errors_in_file
from shark_engine.messages import in_files
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.io.archives import MAGIC_BYTES, Stream, is_packed, members
from shark_engine.tables.io.colours import without_colours
from shark_engine.tables.io.compression import check_size, chunks, packing_of
from shark_engine.tables.io.decoding import (
    UTF_8,
    Encoding,
    blocks,
    choose_encoding,
    decode,
    decode_leniently,
    is_plain,
)

#: A file's head is what detection and a preview read.
HEAD_BYTES = 2**20
#: This much of the head is enough to recognise a format by how it begins.
OPENING_BYTES = 4096
_HEAD_LINES = 4  # a head grows until it holds this many lines, for very wide tables
_MAX_HEAD_BYTES = 8 * HEAD_BYTES
_SAMPLE_BYTES = 2 * _MAX_HEAD_BYTES  # unpacked for a preview
# A packed file up to this size is measured first, so that one that expands past the limit never reaches the
# disk.
_SMALL_FILE_BYTES = 4 * 2**20
_MEASURED_BYTES = 64 * 2**20  # for a preview, which estimates the rest
# A preview of several files reads about this many heads' worth, from at most this many files.
_SAMPLE_HEADS = 4
_SAMPLE_FILES = 48
_SAMPLE_EMPTY_FILES = 2500  # that it passes over, as Spark may write one for each partition
# Parquet, xlsx, npy and evtx cannot be cut short.
_NEEDED_WHOLE = re.compile(rb"PAR1|PK\x03\x04|\x93NUMPY|ElfFile\x00")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_CHARACTERS_PER_CONTROL = 100  # text may hold a stray control character, but binary data holds many


@dataclass(frozen=True)
class Source:
    """One unpacked file, as a reader is given it."""

    path: Path
    head: bytes
    complete: bool  # the head is the whole file
    sampled: bool  # the file is longer, but only the head may be read
    given: str | Encoding | None  # the caller's encoding, or that of the file which this is a piece of
    size: int  # of the whole content; estimated for a sample of large compressed text
    previewed: bool = False  # a format that expands must stop early, even in a small file
    piece: bool = False  # lines cut from a file, whose totals only the caller can judge

    @cached_property
    def encoding(self) -> Encoding:
        if isinstance(self.given, Encoding):
            return self.given
        content = () if self._is_plain else self._blocks()
        return choose_encoding(self.head, content, self.given, whole=not self.sampled)

    @property
    def readable_from_disk(self) -> bool:
        """Whether the file is large, and a parser of UTF-8 would find in it the same as in its `text`."""
        if self.complete or self.sampled:
            return False
        return self.encoding.name == UTF_8 and self._is_plain

    def opening(self, size: int = _MAX_HEAD_BYTES) -> str:
        """Return the first bytes as text, for detection. It may end in mid-line."""
        return without_colours(decode_leniently(self.head[:size], self.encoding))

    def text(self) -> tuple[str, list[Problem]]:
        """Return all that may be read as text, and the warnings about its encoding."""
        data = self.head if self.complete or self.sampled else self.path.read_bytes()
        text, warnings = decode(data, self.encoding, whole=not self.sampled)
        return without_colours(text), warnings

    @cached_property
    def _is_plain(self) -> bool:
        return is_plain(self._blocks(), whole=not self.sampled)

    def _blocks(self) -> Iterator[bytes]:
        if self.complete:
            yield self.head
            return
        stop = min(self.size, _SAMPLE_BYTES) if self.sampled else self.size
        with self.path.open("rb") as file:
            yield from blocks(file, 0, stop)


class Part(NamedTuple):
    """One file, without its compression."""

    name: str  # empty outside an archive
    path: Path
    size: int


class Parts(NamedTuple):
    files: list[Part]
    share: float = 1.0  # of the whole that these files make up
    more: bool = False  # a sample left files out


def is_text(source: Source) -> bool:
    opening = source.opening(OPENING_BYTES)
    return len(_CONTROL_CHARACTER.findall(opening)) <= 1 + len(opening) // _CHARACTERS_PER_CONTROL


def open_part(part: Part, encoding: str | Encoding | None, *, sample: bool) -> Source:
    """Return the file with its head read. Of a `sample`, no more than the head will be read."""
    head = _read_head(part.path)
    complete = len(head) >= part.size
    return Source(
        path=part.path,
        head=head,
        complete=complete,
        sampled=sample and not complete,
        given=encoding,
        size=part.size,
        previewed=sample,
    )


def _read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        while len(head) < _MAX_HEAD_BYTES and _count_line_ends(head) < _HEAD_LINES:
            more = file.read(HEAD_BYTES)
            if not more:
                break
            head += more
    return head


def _count_line_ends(data: bytes) -> int:
    line_end = b"\n" if b"\n" in data else b"\r"
    return data.count(line_end)


@contextmanager
def unpacked(
    path: Path, limits: Limits, skipped: list[str], *, sample: bool, most_files: int | None = None
) -> Iterator[Parts]:
    """Yield the files that a file is or holds. What was unpacked to disk lasts as long as the context.

    A sample has the usual number of files that are not empty, unless `most_files` is given.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        if packing_of(file.read(MAGIC_BYTES)) != "tar":  # whose headers do not count
            check_size(size, limits, "has")
        file.seek(0)
        if not is_packed(file):
            yield Parts([Part("", path, size)])
            return
        sizes = _measure_members(file, limits, sample=sample) if size <= _SMALL_FILE_BYTES else []
        sample_files = (most_files or _SAMPLE_FILES) if sample else None
        with TemporaryDirectory(prefix="shark-") as folder:
            yield _write_members(file, Path(folder), sizes, limits, skipped, sample_files)


def _measure_members(file: BinaryIO, limits: Limits, *, sample: bool) -> list[int]:
    """Return the unpacked size of each file in a packed one, or none if a sample cannot wait for them."""
    sizes = []
    total = 0
    for name, content, _ in members(file, limits, []):
        with errors_in_file(name):
            for _chunk in chunks(content):
                _check_total(total, content.tell(), limits)
                if sample and total + content.tell() > _MEASURED_BYTES:
                    check_size(total + content.size, limits, "expands to about")
                    return []
        sizes.append(content.tell())
        total += content.tell()
    return sizes


def _write_members(
    file: BinaryIO,
    folder: Path,
    sizes: list[int],
    limits: Limits,
    skipped: list[str],
    sample_files: int | None,
) -> Parts:
    """Write each file to `folder`, and return them. `sizes` is empty unless they were measured.

    A sample is at most the first `sample_files` that are not empty, and of a long text only its start.
    """
    parts: list[Part] = []
    total = 0
    sample = sample_files is not None
    filled_files = 0
    head_bytes = 0
    share = 0.0
    for index, member in enumerate(members(file, limits, skipped)):
        has_enough = head_bytes >= _SAMPLE_HEADS * HEAD_BYTES or filled_files == sample_files
        if sample and (has_enough or index - filled_files >= _SAMPLE_EMPTY_FILES):
            share = total / sum(sizes) if any(sizes) else min(share, 1.0)
            return Parts(parts, share, more=True)
        target = folder / str(index)
        with errors_in_file(member.name):
            was_cut = _write_content(member.content, target, total, limits, sample=sample)
        size = sizes[index] if sizes else member.content.tell()
        total += size
        is_estimated = was_cut and not sizes
        if is_estimated:
            size = max(size, member.content.size)
        parts.append(Part(member.name, target, size))
        filled_files += size > 0
        if sample:
            head_bytes += len(_read_head(target))
        share += member.share()
        if is_estimated and member.name:  # to reach the next file may mean expanding the rest of this one
            return Parts(parts, min(share, 1.0), more=share < 1)
    if not parts:
        raise in_files.archive_empty()
    return Parts(parts)


def _write_content(
    content: Stream, target: Path, earlier_bytes: int, limits: Limits, *, sample: bool
) -> bool:
    """Write one file to `target`, and return whether it was cut short for a sample."""
    may_cut = sample and not _NEEDED_WHOLE.match(content.peek(8))
    with target.open("wb") as out:
        for chunk in chunks(content):
            _check_total(earlier_bytes, content.tell(), limits)
            out.write(chunk)
            if may_cut and content.tell() > _SAMPLE_BYTES:
                return True
    return False


def _check_total(earlier_bytes: int, size: int, limits: Limits) -> None:
    claim = "brings the total to at least" if earlier_bytes else "expands to at least"
    check_size(earlier_bytes + size, limits, claim)
