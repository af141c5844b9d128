"""gzip, zstd, bzip2 and xz, expanded piece by piece, and the checks on any packed file."""

import bz2
import gzip
import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, Protocol

import zstandard

from shark_engine.errors import InputError, LimitError, SharkError
from shark_engine.spec import Limits

CHUNK_BYTES = 2**18
_STEP = 2**13
_ZSTD_STEP = 512  # compressed bytes, which expand to 16 MiB at most
_MAX_DIRECTORY_BYTES = 2**20
_XZ_MEMORY = 2**28  # four times what `xz -9` needs
_MAGIC = {
    "tar": rb"(?s).{257}ustar(\x0000|  \x00)",
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK\x03\x04|PK\x05\x06",
}
_DAMAGE = (
    *(EOFError, OSError, ValueError, OverflowError, RuntimeError, struct.error),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, zstandard.ZstdError),
)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def check_size(size: int, limits: Limits, claim: str = "expands to at least") -> None:
    if size > limits.max_file_bytes:
        raise LimitError(
            "file_too_large",
            f"The file {claim} {size:,} bytes and the limit is {limits.max_file_bytes:,}. Send fewer rows.",
        )


@contextmanager
def unpacking(kind: str) -> Iterator[None]:
    """Report what a decompressor raises as a fault of the file."""
    try:
        yield
    except SharkError:
        raise
    except _DAMAGE as error:
        fault = "truncated" if isinstance(error, EOFError) else f"truncated or corrupt ({str(error)[:100]})"
        raise InputError(
            "corrupt_archive", f"The {kind} file is {fault}. Send it again, or send its content unpacked."
        ) from None


def compression(start: bytes) -> str | None:
    """The kind of wrapping that a file's first 512 bytes show, if any."""
    return next((kind for kind, pattern in _MAGIC.items() if re.match(pattern, start)), None)


def chunks(file: Readable) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK_BYTES), b"")


def expand(file: BinaryIO, kind: str) -> Iterator[bytes]:
    with unpacking(kind):
        if kind == "gzip":
            yield from chunks(gzip.GzipFile(fileobj=file, mode="rb"))
        elif kind == "bzip2":
            yield from _streams(file, bz2.BZ2Decompressor)
        elif kind == "xz":
            yield from _streams(file, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, _XZ_MEMORY))
        else:
            yield from _zstd(file)


def open_zip(file: BinaryIO) -> zipfile.ZipFile:
    file.seek(max(0, file.seek(0, 2) - 2**16 - 22))
    _, found, end = file.read().rpartition(b"PK\x05\x06")
    if found and _MAX_DIRECTORY_BYTES < int.from_bytes(end[8:12], "little") < 2**32 - 1:
        raise LimitError("too_many_files", "The zip holds too many thousands of files. Join some of them.")
    archive = zipfile.ZipFile(file)
    listed = int.from_bytes(end[6:8], "little")
    if len(archive.infolist()) < listed < 2**16 - 1:  # the greatest count means that zip64 holds the true one
        raise zipfile.BadZipFile("its directory lacks some files")
    for member in archive.infolist():
        # Python expands the other methods without a bound on memory.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(
                "unsupported_format",
                "The zip has a password, or a compression other than deflate. Unpack it and send the table.",
            )
    return archive


def _streams(
    file: BinaryIO, begin: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]
) -> Iterator[bytes]:
    """Stream by stream, because the library's file readers take a damaged later stream for the end."""
    data = b""
    while data or (data := file.read(_STEP)):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = begin()
        while not stream.eof:
            if stream.needs_input and not (data := data or file.read(_STEP)):
                raise EOFError
            yield stream.decompress(data, CHUNK_BYTES)
            data = b""
        data = stream.unused_data


def _zstd(file: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, because the library's stream reader takes a truncated file for a whole one."""
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    while data := (frame.eof and frame.unused_data) or file.read(_ZSTD_STEP):
        if frame.eof:
            frame = decompressor.decompressobj()
        yield frame.decompress(data)
    if not frame.eof:
        raise EOFError
