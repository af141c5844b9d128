"""The files to be read, unpacked and opened."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from shark_engine.errors import InputError, errors_in_file
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.io.archives import MAGIC_BYTES, is_packed, members
from shark_engine.tables.io.colours import without_colours
from shark_engine.tables.io.compression import check_size, chunks, compression
from shark_engine.tables.io.decoding import (
    UTF_8,
    Encoding,
    blocks,
    choose_encoding,
    decode,
    decode_leniently,
    is_plain,
)

HEAD_BYTES = 2**20
_HEAD_LINES = 4  # a head grows until it holds this many lines, for very wide tables
_MAX_HEAD_BYTES = 8 * HEAD_BYTES
_SAMPLE_BYTES = 2 * _MAX_HEAD_BYTES  # unpacked for a preview
_SMALL_FILE_BYTES = 4 * 2**20
_SAMPLE_HEADS = 4  # a preview of several files reads about this many heads' worth
_SAMPLE_FILES = 48
_NEEDED_WHOLE = re.compile(rb"PAR1|PK\x03\x04|\x93NUMPY")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


@dataclass(frozen=True)
class Source:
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
        return not (self.complete or self.sampled) and self.encoding.name == UTF_8 and self._is_plain

    def opening(self, size: int = _MAX_HEAD_BYTES) -> str:
        """The first bytes as text, for detection. It may end in mid-line."""
        return without_colours(decode_leniently(self.head[:size], self.encoding))

    def text(self) -> tuple[str, list[Problem]]:
        """All that may be read, as text."""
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
        with self.path.open("rb") as file:
            yield from blocks(file, 0, min(self.size, _SAMPLE_BYTES) if self.sampled else self.size)


class Part(NamedTuple):
    """One file, without its compression."""

    name: str  # empty outside an archive
    path: Path
    size: int


class Parts(NamedTuple):
    files: list[Part]
    share: float = 1.0  # of the whole that these files make up
    more: bool = False  # a sample left files out


@contextmanager
def unpacked(path: Path, limits: Limits, skipped: list[str], *, sample: bool) -> Iterator[Parts]:
    """The files that a file is or holds. What was unpacked to disk lasts as long as the context."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if compression(file.read(MAGIC_BYTES)) != "tar":  # whose headers do not count
            check_size(size, limits, "has")
        file.seek(0)
        if not is_packed(file):
            yield Parts([Part("", path, size)])
            return
        # A small file is measured first, so that one that expands past the limit never reaches the disk.
        sizes = _measure(file, limits) if size <= _SMALL_FILE_BYTES else []
        with TemporaryDirectory(prefix="shark-") as folder:
            yield _unpack(file, Path(folder), sizes, limits, skipped, sample=sample)


def is_text(source: Source) -> bool:
    opening = source.opening(4096)
    return len(_CONTROL.findall(opening)) <= 1 + len(opening) // 100


def open_part(part: Part, encoding: str | Encoding | None, *, sample: bool) -> Source:
    with part.path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        while (
            len(head) < _MAX_HEAD_BYTES and _line_ends(head) < _HEAD_LINES and (more := file.read(HEAD_BYTES))
        ):
            head += more
    complete = len(head) >= part.size
    return Source(part.path, head, complete, sample and not complete, encoding, part.size, sample)


def _measure(file: BinaryIO, limits: Limits) -> list[int]:
    sizes, total = [], 0
    for name, content, _ in members(file, limits, []):
        with errors_in_file(name):
            for _chunk in chunks(content):
                check_size(total + content.tell(), limits, _claim(total))
        sizes.append(content.tell())
        total += content.tell()
    return sizes


def _unpack(
    file: BinaryIO, folder: Path, sizes: list[int], limits: Limits, skipped: list[str], *, sample: bool
) -> Parts:
    """Write each file to `folder`. A sample is the first files; of long text, its start and an estimate."""
    parts: list[Part] = []
    total, heads, share = 0, 0, 0.0
    for index, (name, content, own_share) in enumerate(members(file, limits, skipped)):
        if sample and heads and (heads >= _SAMPLE_HEADS * HEAD_BYTES or index >= _SAMPLE_FILES):
            return Parts(parts, total / sum(sizes) if sizes else min(share, 1.0), more=True)
        target = folder / str(index)
        with errors_in_file(name), target.open("wb") as out:
            may_cut, cut = sample and not _NEEDED_WHOLE.match(content.peek(8)), False
            for chunk in chunks(content):
                check_size(total + content.tell(), limits, _claim(total))
                out.write(chunk)
                if cut := may_cut and content.tell() > _SAMPLE_BYTES:
                    break
        size = sizes[index] if sizes else max(content.size * cut, content.tell())
        parts.append(Part(name, target, size))
        total, heads = total + (size if sizes else content.tell()), heads + min(size, HEAD_BYTES)
        share += own_share()
        if cut and name and not sizes:  # to reach the next file may mean expanding the rest of this one
            return Parts(parts, min(share, 1.0), more=share < 1)
    if not parts:
        raise InputError("not_one_file", "The archive holds no file. Send one that holds a table.")
    return Parts(parts)


def _claim(before: int) -> str:
    return "brings the total to at least" if before else "expands to at least"


def _line_ends(data: bytes) -> int:
    return data.count(b"\n") or data.count(b"\r")
