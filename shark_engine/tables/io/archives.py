"""The files in a file: what its compression, zip or tar holds. A member's name is never used as a path."""

import io
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO, NamedTuple, Self, cast

from shark_engine.errors import LimitError, errors_in_file
from shark_engine.messages import in_files
from shark_engine.spec import Limits
from shark_engine.tables.io.compression import (
    check_size,
    chunks,
    decompress,
    open_zip,
    packing_of,
    unpacking,
)
from shark_frames.bookkeeping import bookkeeping_in

MAX_FILES = 10_000
MAGIC_BYTES = 512  # a tar's magic is within its first block
# How many may be nested in one another. Without a bound, a small file could unpack for ever.
_MAX_COMPRESSIONS = 2
_MAX_ARCHIVES = 3
_MAX_NAME_LENGTH = 300  # a longer name keeps its end
_MAX_TAR_HEADER_BYTES = 2**16  # of a long name or of attributes, which tarfile reads into memory
_SKIP_BYTES = 2**20  # read at a time to move forwards
_PADDING_BYTES = 2**16  # searched at a time for the end of a tar's padding
_FIRST_STEP_BYTES = 64
_STEPS_PER_PLACE = 32  # a step is this fraction of what has been read, which an estimate is then off by
# All layers together may expand to this many times the limit on a file's size, and to an allowance for the
# header of each entry and of a few more.
_MAX_EXPANSION = 4
_ENTRY_ALLOWANCE_BYTES = 4096
_SPARE_ENTRIES = 8


class Stream:
    """Bytes that can only be read forwards."""

    def __init__(self, pieces: Iterator[bytes], size: Callable[[int], int]) -> None:
        """`size` gives the size of the whole from the number of bytes that have been fetched."""
        self._pieces = pieces
        self._size = size
        self._buffer = bytearray()
        self._fetched = 0

    @property
    def size(self) -> int:
        """The size of the whole. For compressed content it is estimated from what has been read."""
        return self._size(self._fetched)

    def peek(self, size: int) -> bytes:
        while len(self._buffer) < size:
            piece = next(self._pieces, None)
            if piece is None:
                break
            self._buffer += piece
            self._fetched += len(piece)
        return bytes(self._buffer[:size])

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        del self._buffer[:size]
        return data

    def tell(self) -> int:
        return self._fetched - len(self._buffer)

    def seekable(self) -> bool:
        return False

    def seek(self, position: int) -> None:
        if position < self.tell():
            raise ValueError("its parts overlap")
        while self.read(min(position - self.tell(), _SKIP_BYTES)):
            pass


class _Gradual:
    """A stream that is read in small steps at first, so that its place shows how much a decompressor used."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def read(self, size: int) -> bytes:
        step = max(_FIRST_STEP_BYTES, self._stream.tell() // _STEPS_PER_PLACE)
        return self._stream.read(min(size, step))


class Member(NamedTuple):
    name: str  # empty outside an archive
    content: Stream  # good until the next member is asked for
    share: Callable[[], float]  # of the outermost file, as far as is known


def too_many_files() -> LimitError:
    return in_files.more_files_than_allowed(limit=MAX_FILES)


def is_packed(file: BinaryIO) -> bool:
    """Return whether the file is compressed, is an archive or begins with a hole, and rewind it."""
    kind = packing_of(file.read(MAGIC_BYTES))
    is_workbook = kind == "zip" and _is_workbook(file)
    file.seek(0)
    return kind is not None and not is_workbook


def members(file: BinaryIO, limits: Limits, skipped: list[str]) -> Iterator[Member]:
    """Return the files in a packed file, as stored. The names of links and bookkeeping go to `skipped`."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    unpacker = _Unpacker(limits, skipped)
    whole = Member("", Stream(chunks(file), lambda _: size), lambda: 1.0)
    if packing_of(whole.content.peek(4)) == "zip":  # this file can seek, so it needs no copy
        return unpacker.unpack_zip(file, whole, archives=0)
    return unpacker.unpack(whole, archives=0)


def write_tar(files: Iterable[tuple[str, Path]], out: IO[bytes]) -> None:
    """Write several named files as one. The same names and contents give the same bytes."""
    for name, path in files:
        header = tarfile.TarInfo(_printable_name(name).strip("/") or "file")
        header.size = path.stat().st_size
        out.write(header.tobuf(tarfile.PAX_FORMAT))
        with path.open("rb") as file:
            shutil.copyfileobj(file, out)
        padding = -header.size % tarfile.BLOCKSIZE
        out.write(bytes(padding))
    out.write(bytes(2 * tarfile.BLOCKSIZE))  # two empty blocks end a tar


def _printable_name(name: str) -> str:
    name = name[-_MAX_NAME_LENGTH:].encode(errors="replace").decode().removeprefix("./")
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _name_within(archive: Member, name: str) -> str:
    return "/".join(part for part in (archive.name, _printable_name(name)) if part)


def _is_workbook(file: BinaryIO) -> bool:
    """Return whether a zip is an Excel workbook, which is a format and not an archive of tables."""
    with unpacking("zip"), open_zip(file) as archive:
        return "xl/workbook.xml" in archive.namelist()


class _StrictTarInfo(tarfile.TarInfo):
    """tarfile takes a damaged header for the end of the archive, and reads a name of any length."""

    @classmethod
    def frombuf(cls, buf: Any, encoding: str, errors: str) -> Self:
        if len(buf) < tarfile.BLOCKSIZE:
            raise EOFError
        try:
            header = super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if any(buf):  # only a block of zeros is the end
                raise ValueError(str(error)) from None
            raise
        if header.size < 0 or (not header.isreg() and header.size > _MAX_TAR_HEADER_BYTES):
            raise ValueError("a header has an impossible size")
        return header


class _Unpacker:
    """Opens one layer after another, and holds all of them together to the limits.

    In its methods, `archives` and `compressions` count the layers that are already open around a file.
    """

    def __init__(self, limits: Limits, skipped: list[str]) -> None:
        self._limits = limits
        self._skipped = skipped
        self._entries = 0
        self._expanded_bytes = 0

    def unpack(self, member: Member, archives: int, compressions: int = 0) -> Iterator[Member]:
        """Yield the files that a member holds, or the member itself if it is not packed."""
        with errors_in_file(member.name):
            kind = packing_of(member.content.peek(MAGIC_BYTES))
            if kind is None:
                yield member
            elif kind == "hole":
                yield _without_hole(member)
            elif kind == "tar":
                yield from self._unpack_tar(member, archives)
            elif kind == "zip":
                yield from self._unpack_inner_zip(member, archives)
            else:
                _check_depth(compressions, _MAX_COMPRESSIONS)
                yield from self.unpack(self._decompressed(member, kind), archives, compressions + 1)

    def unpack_zip(self, file: BinaryIO, outer: Member, archives: int) -> Iterator[Member]:
        _check_depth(archives, _MAX_ARCHIVES)
        with unpacking("zip"), open_zip(file) as archive:
            self._count_entries(len(archive.infolist()))
            entries = []
            for entry in archive.infolist():
                is_folder = entry.filename.endswith("/")
                is_link = stat.S_ISLNK(entry.external_attr >> 16)  # the upper half is the Unix mode
                if not is_folder and self._admit(outer, entry.filename, regular=not is_link):
                    entries.append(entry)
            total = sum(entry.file_size for entry in entries)
            check_size(total, self._limits, "expands to")
            for entry in entries:
                with archive.open(entry) as stream:
                    inner = self._member(outer, entry.filename, stream, entry.file_size, "zip", lambda: total)
                    yield from self.unpack(inner, archives + 1)

    def _unpack_inner_zip(self, member: Member, archives: int) -> Iterator[Member]:
        """Yield the files of a zip that can only be read forwards. Its directory is last, so it is copied."""
        content = member.content
        with TemporaryFile(prefix="shark-") as copy:
            for chunk in chunks(content):
                check_size(content.tell(), self._limits)
                copy.write(chunk)
            if _is_workbook(copy):
                copy.seek(0)
                yield member._replace(content=Stream(chunks(copy), lambda _: content.size))
            else:
                yield from self.unpack_zip(copy, member, archives)

    def _unpack_tar(self, outer: Member, archives: int) -> Iterator[Member]:
        _check_depth(archives, _MAX_ARCHIVES)
        content = outer.content
        with unpacking("tar"):
            while content.peek(1):  # several archives may have been joined
                with tarfile.TarFile(fileobj=cast(io.RawIOBase, content), tarinfo=_StrictTarInfo) as archive:
                    self._count_entries(1)
                    for member in self._tar_members(archive, outer):
                        yield from self.unpack(member, archives + 1)
                _skip_zeros(content)

    def _tar_members(self, archive: tarfile.TarFile, outer: Member) -> Iterator[Member]:
        for entry in archive:
            self._count_entries(1)
            check_size(entry.size, self._limits)
            if not entry.isdir() and self._admit(outer, entry.name, regular=entry.isreg()):
                stream = cast(IO[bytes], archive.extractfile(entry))
                yield self._member(outer, entry.name, stream, entry.size, "tar", lambda: outer.content.size)

    def _decompressed(self, member: Member, kind: str) -> Member:
        compressed = member.content

        def estimated_size(expanded: int) -> int:
            return expanded * compressed.size // max(compressed.tell(), 1)

        pieces = self._count_bytes(decompress(cast(BinaryIO, _Gradual(compressed)), kind))
        return member._replace(content=Stream(pieces, estimated_size))

    def _admit(self, outer: Member, name: str, *, regular: bool) -> bool:
        """Return whether an entry is read, and note it as skipped if not."""
        bookkeeping = bookkeeping_in(name)
        if regular and not bookkeeping:
            return True
        self._skipped.append(_name_within(outer, bookkeeping or name))
        return False

    def _member(
        self, outer: Member, name: str, stream: IO[bytes], size: int, kind: str, total: Callable[[], int]
    ) -> Member:
        """Return an entry of the archive `outer`, whose entries have `total()` bytes in all."""
        header_bytes = tarfile.BLOCKSIZE if kind == "tar" else 0

        def pieces() -> Iterator[bytes]:
            with unpacking(kind):
                yield from chunks(stream)

        def share() -> float:
            return outer.share() * (size + header_bytes) / max(total(), 1)

        content = Stream(self._count_bytes(pieces()), lambda _: size)
        return Member(_name_within(outer, name) or "file", content, share)

    def _count_entries(self, entries: int) -> None:
        self._entries += entries
        if self._entries > MAX_FILES + 1:  # a tar is itself counted as one
            raise too_many_files()

    def _count_bytes(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Yield the pieces, until all layers together have expanded too far."""
        for piece in pieces:
            self._expanded_bytes += len(piece)
            allowance = (self._entries + _SPARE_ENTRIES) * _ENTRY_ALLOWANCE_BYTES
            if self._expanded_bytes > _MAX_EXPANSION * self._limits.max_file_bytes + allowance:
                check_size(self._expanded_bytes, self._limits)
            yield piece


def _without_hole(member: Member) -> Member:
    """Return the member from its first byte that is not NUL."""
    content = member.content
    _skip_zeros(content)
    hole_bytes = content.tell()
    return member._replace(content=Stream(chunks(content), lambda _: content.size - hole_bytes))


def _skip_zeros(content: Stream) -> None:
    while content.peek(1) == b"\0":
        ahead = content.peek(_PADDING_BYTES)
        content.read(len(ahead) - len(ahead.lstrip(b"\0")))


def _check_depth(depth: int, limit: int) -> None:
    if depth == limit:
        raise in_files.packed_too_deeply()
