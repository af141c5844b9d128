"""The files in a file: what its compression, zip or tar holds. A member's name is never used as a path."""

import io
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO, NamedTuple, Self, cast

from shark_engine.errors import InputError, LimitError, errors_in_file
from shark_engine.spec import Limits
from shark_engine.tables.io.compression import check_size, chunks, compression, expand, open_zip, unpacking
from shark_frames.bookkeeping import bookkeeping_in

MAX_FILES = 10_000
MAGIC_BYTES = 512
_MAX_COMPRESSIONS = 2  # one around another
_MAX_ARCHIVES = 3
_MAX_NAME = 300
_MAX_HEADER_BYTES = 2**16
_WORK = 4  # all layers together may expand to this many times the limit, and the archives' headers


class Stream:
    """Bytes that can only be read forwards."""

    def __init__(self, pieces: Iterator[bytes], size: Callable[[int], int]) -> None:
        self._pieces, self._size = pieces, size
        self._buffer = bytearray()
        self._fetched = 0

    @property
    def size(self) -> int:
        """In all. For compressed content it is estimated from what has been read."""
        return self._size(self._fetched)

    def peek(self, size: int) -> bytes:
        while len(self._buffer) < size and (piece := next(self._pieces, None)) is not None:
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
        while self.read(min(position - self.tell(), 2**20)):
            pass


class Member(NamedTuple):
    name: str  # empty outside an archive
    content: Stream  # good until the next member is asked for
    share: Callable[[], float]  # of the outermost file, as far as is known


def too_many_files() -> LimitError:
    return LimitError("too_many_files", f"There are more than {MAX_FILES:,} files. Join some of them.")


def is_packed(file: BinaryIO) -> bool:
    kind = compression(file.read(MAGIC_BYTES))
    packed = kind is not None and not (kind == "zip" and _is_workbook(file))
    file.seek(0)
    return packed


def members(file: BinaryIO, limits: Limits, skipped: list[str]) -> Iterator[Member]:
    """Each file in a packed one, in the order stored. The names of links and bookkeeping go to `skipped`."""
    size = file.seek(0, 2)
    file.seek(0)
    walk = _Walk(limits, skipped)
    whole = Member("", Stream(chunks(file), lambda _: size), lambda: 1.0)
    return walk.zip(file, whole, 0) if compression(whole.content.peek(4)) == "zip" else walk.open(whole, 0)


def write_tar(files: Iterable[tuple[str, Path]], out: IO[bytes]) -> None:
    """Several named files as one. The same names and contents give the same bytes."""
    for name, path in files:
        info = tarfile.TarInfo(_clean(name).strip("/") or "file")
        info.size = size = path.stat().st_size
        out.write(info.tobuf(tarfile.PAX_FORMAT))
        with path.open("rb") as file:
            shutil.copyfileobj(file, out)
        out.write(bytes(-size % tarfile.BLOCKSIZE))
    out.write(bytes(2 * tarfile.BLOCKSIZE))


def _clean(name: str) -> str:
    name = name[-_MAX_NAME:].encode(errors="replace").decode().removeprefix("./")
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _is_workbook(file: BinaryIO) -> bool:
    """A workbook is a zip too, but a format of its own."""
    with unpacking("zip"), open_zip(file) as archive:
        return "xl/workbook.xml" in archive.namelist()


class _Header(tarfile.TarInfo):
    """The library takes a damaged header for the end of the archive, and reads a name of any length."""

    @classmethod
    def frombuf(cls, buf: Any, encoding: str, errors: str) -> Self:
        if len(buf) < tarfile.BLOCKSIZE:
            raise EOFError
        try:
            header = super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if any(buf):
                raise ValueError(str(error)) from None
            raise
        if header.size < 0 or (not header.isreg() and header.size > _MAX_HEADER_BYTES):
            raise ValueError("a header has an impossible size")
        return header


class _Walk:
    def __init__(self, limits: Limits, skipped: list[str]) -> None:
        self._limits = limits
        self._skipped = skipped
        self._entries = 0
        self._work = 0

    def open(self, member: Member, archives: int, compressions: int = 0) -> Iterator[Member]:
        with errors_in_file(member.name):
            content = member.content
            kind = compression(content.peek(MAGIC_BYTES))
            if kind is None:
                yield member
            elif kind == "tar":
                yield from self._tar(member, archives)
            elif kind == "zip":
                with TemporaryFile(prefix="shark-") as copy:
                    for piece in chunks(content):
                        check_size(content.tell(), self._limits)
                        copy.write(piece)
                    if _is_workbook(copy):
                        copy.seek(0)
                        yield member._replace(content=Stream(chunks(copy), lambda _: content.size))
                    else:
                        yield from self.zip(copy, member, archives)
            else:
                _check_depth(compressions, _MAX_COMPRESSIONS)
                pieces = self._counted(expand(cast(BinaryIO, content), kind))
                inner = Stream(pieces, lambda read: read * content.size // max(content.tell(), 1))
                yield from self.open(member._replace(content=inner), archives, compressions + 1)

    def zip(self, file: BinaryIO, outer: Member, archives: int) -> Iterator[Member]:
        _check_depth(archives, _MAX_ARCHIVES)
        with unpacking("zip"), open_zip(file) as archive:
            self._count(len(archive.infolist()))
            kept = [
                one
                for one in archive.infolist()
                if not one.filename.endswith("/")
                and self._admits(outer, one.filename, regular=not stat.S_ISLNK(one.external_attr >> 16))
            ]
            total = sum(one.file_size for one in kept)
            check_size(total, self._limits, "expands to")
            for one in kept:
                with archive.open(one) as stream:
                    inner = self._inner(outer, one.filename, stream, one.file_size, "zip", lambda: total)
                    yield from self.open(inner, archives + 1)

    def _tar(self, outer: Member, archives: int) -> Iterator[Member]:
        _check_depth(archives, _MAX_ARCHIVES)
        content = outer.content
        with unpacking("tar"):
            while content.peek(1):  # archives may have been joined
                with tarfile.TarFile(fileobj=cast(io.RawIOBase, content), tarinfo=_Header) as archive:
                    self._count(1)
                    for one in archive:
                        self._count(1)
                        check_size(one.size, self._limits)
                        if not one.isdir() and self._admits(outer, one.name, regular=one.isreg()):
                            stream = cast(IO[bytes], archive.extractfile(one))
                            inner = self._inner(
                                outer, one.name, stream, one.size, "tar", lambda: content.size
                            )
                            yield from self.open(inner, archives + 1)
                while (ahead := content.peek(2**16)) and not ahead[0]:
                    content.read(len(ahead) - len(ahead.lstrip(b"\0")))

    def _admits(self, outer: Member, name: str, *, regular: bool) -> bool:
        """Return whether an entry is read, and note it if not."""
        bookkeeping = bookkeeping_in(name)
        if regular and not bookkeeping:
            return True
        self._skipped.append("/".join(filter(None, (outer.name, _clean(bookkeeping or name)))))
        return False

    def _inner(
        self, outer: Member, name: str, stream: IO[bytes], size: int, kind: str, total: Callable[[], int]
    ) -> Member:
        def pieces() -> Iterator[bytes]:
            with unpacking(kind):
                yield from chunks(stream)

        stored = size + tarfile.BLOCKSIZE * (kind == "tar")
        return Member(
            "/".join(filter(None, (outer.name, _clean(name)))) or "file",
            Stream(self._counted(pieces()), lambda _: size),
            lambda: outer.share() * stored / max(total(), 1),
        )

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > MAX_FILES + 1:
            raise too_many_files()

    def _counted(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self._work += len(piece)
            if self._work > _WORK * self._limits.max_file_bytes + (self._entries + 8) * 4096:
                check_size(self._work, self._limits)
            yield piece


def _check_depth(depth: int, most: int) -> None:
    if depth == most:
        raise InputError(
            "unsupported_format", "The file is compressed many times over. Compress it only once."
        )
