"""gzip, zstd and one-file zip, expanded piece by piece."""

import gzip
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import zstandard

from shark_engine.errors import InputError, LimitError, SharkError
from shark_engine.spec import Limits

CHUNK_BYTES = 2**18
_ZSTD_STEP = 512  # compressed bytes, which expand to 16 MiB at most
_MAX_DIRECTORY_BYTES = 2**20
_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK\x03\x04|PK\x05\x06",
}
_DAMAGE = (
    *(EOFError, OSError, ValueError, OverflowError, RuntimeError, struct.error),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError),
)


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


def compression(file: BinaryIO) -> str | None:
    """The kind of wrapping, if any. A workbook is a zip too, but a format of its own."""
    file.seek(0)
    magic = file.read(4)
    kind = next((kind for kind, pattern in _MAGIC.items() if re.match(pattern, magic)), None)
    if kind == "zip":
        with unpacking(kind), open_zip(file) as archive:
            kind = None if "xl/workbook.xml" in archive.namelist() else kind
    file.seek(0)
    return kind


def expand(file: BinaryIO, kind: str, limits: Limits) -> Iterator[bytes]:
    size = 0
    with unpacking(kind):
        for chunk in _zip(file, limits) if kind == "zip" else _gzip(file) if kind == "gzip" else _zstd(file):
            size += len(chunk)
            check_size(size, limits)
            yield chunk


def open_zip(file: BinaryIO) -> zipfile.ZipFile:
    file.seek(max(0, file.seek(0, 2) - 2**16 - 22))
    _, found, end = file.read().rpartition(b"PK\x05\x06")
    if found and _MAX_DIRECTORY_BYTES < int.from_bytes(end[8:12], "little") < 2**32 - 1:
        raise InputError("not_one_file", "The zip holds thousands of files. Send one table per file.")
    archive = zipfile.ZipFile(file)
    for member in archive.infolist():
        # Python expands the other methods without a bound on memory.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(
                "unsupported_format",
                "The zip has a password, or a compression other than deflate. Unpack it and send the table.",
            )
    return archive


def _gzip(file: BinaryIO) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=file) as stream:
        yield from iter(lambda: stream.read(CHUNK_BYTES), b"")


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


def _zip(file: BinaryIO, limits: Limits) -> Iterator[bytes]:
    with open_zip(file) as archive:
        litter = re.compile(r"(^|/)(__MACOSX/|\.DS_Store$|$)")
        members = [member for member in archive.infolist() if not litter.search(member.filename)]
        if len(members) != 1:
            shown = ", ".join(repr(member.filename[:60]) for member in members[:3])
            raise InputError(
                "not_one_file",
                f"The zip holds {len(members)} files{shown and f', such as {shown}'}. "
                "Send a zip of exactly one table.",
            )
        check_size(members[0].file_size, limits, "expands to")
        with archive.open(members[0]) as stream:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")
