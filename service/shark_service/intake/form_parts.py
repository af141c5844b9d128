"""The parts of a multipart form, told apart as they arrive."""

import marshal
import threading
import time
from typing import BinaryIO, Protocol

from multipart import MultipartSegment, PushMultipartParser

from shark_service import messages
from shark_service.intake.blanks import NULL

#: What each part of a form counts for beside its headers, so that endless empty parts reach the limit too.
_PART_OVERHEAD_BYTES = 64
#: A `file` part with one of these contents and no file name is an input where no file was chosen.
_NO_FILE = (b"", NULL.encode())
#: Parts are told apart in the API's own process, where Python runs one thread at a time. So beyond the
#: usual number, the parts of all forms take turns, with a pause in which other requests are served.
_USUAL_PARTS = 100
_PAUSE_SECONDS = 0.0001
_pausing = threading.Lock()


class Files(Protocol):
    """Where a form's files go."""

    def begin_file(self, name: str) -> None: ...

    def write(self, piece: bytes) -> None: ...


class FormWriter:
    """Sends each part where it belongs. Starlette's form would spool the file again, and without a limit."""

    def __init__(self, boundary: str, files: Files, fields: BinaryIO, most_field_bytes: int) -> None:
        self._fields = fields  # each one's name, and then the pieces of its value
        # A file's name may be any bytes, which Latin-1 keeps as they are.
        self._parser = PushMultipartParser(boundary, header_charset="latin-1")
        self._files = files
        self._in_file = False
        self._held: bytes | None = None  # the start of a file without a name, until it is sure to be one
        self._parts = 0
        self._field_bytes = 0
        self._most_field_bytes = most_field_bytes

    def feed(self, piece: bytes) -> None:
        for event in self._parser.parse(piece):
            if isinstance(event, MultipartSegment):
                self._begin_part(event)
            elif event is None:
                self._end_part()
            elif self._in_file:
                self._write_file(event)
            else:
                self._count(len(event))
                marshal.dump(bytes(event), self._fields)

    def close(self) -> None:
        self._parser.close()

    def _begin_part(self, part: MultipartSegment) -> None:
        self._parts += 1
        if self._parts > _USUAL_PARTS:
            with _pausing:
                time.sleep(_PAUSE_SECONDS)
        self._count(len(str(part.headerlist)) + _PART_OVERHEAD_BYTES)
        self._in_file = part.name == "file"
        if not self._in_file:
            marshal.dump(as_utf8(part.name or ""), self._fields)
        elif part.filename:
            self._files.begin_file(as_utf8(part.filename))
        else:
            self._held = b""

    def _write_file(self, piece: bytes) -> None:
        if self._held is None:
            self._files.write(piece)
            return
        self._held += piece
        if len(self._held) > len(NULL):
            self._begin_nameless_file(self._held)

    def _end_part(self) -> None:
        if self._held is not None and self._held not in _NO_FILE:
            self._begin_nameless_file(self._held)
        self._held = None

    def _begin_nameless_file(self, start: bytes) -> None:
        self._held = None
        self._files.begin_file("")
        self._files.write(start)

    def _count(self, size: int) -> None:
        self._field_bytes += size
        if self._field_bytes > self._most_field_bytes:
            raise messages.form_fields_too_large(limit_bytes=self._most_field_bytes)


def as_utf8(latin1: str) -> str:
    """Return a header's text, which the parser has read as Latin-1, read as UTF-8."""
    return latin1.encode("latin-1", "replace").decode(errors="replace")
