"""JSON bodies. Rows go to a file a few at a time, since as Python objects they take ten times the room."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from shark_service import messages
from shark_service.models import MAX_BATCH_JOBS

_BLANKS = re.compile(r"[ \t\n\r]*")
_DECODER = json.JSONDecoder()
_ROWS_AT_A_TIME = 256
#: JSON lets a name be repeated, and its last value counts. These keep a body from making files without end.
_MAX_DATA_FILES = 16
_MAX_DATA_FILES_OF_BATCH = 2 * MAX_BATCH_JOBS


class Inline(NamedTuple):
    """A file of rows as compact JSON, which is the same however they were spaced."""

    path: Path
    size: int
    sha256: str


def json_fields(body: bytes, folder: Path | None = None, *, batch: bool = False) -> dict[str, Any]:
    """Return the fields of a JSON body.

    With a `folder`, `data` becomes a file in it: the body's own `data`, or in a `batch` that of each job.
    """
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
        fields = _BodyParser(text, folder, batch).parse()
    except RecursionError:
        raise messages.body_nested_too_deeply() from None
    except ValueError as error:
        raise messages.body_not_json(reason=str(error)) from None
    if not isinstance(fields, dict):
        raise messages.body_not_an_object()
    return fields


def write_rows(rows: Iterable[Any], path: Path) -> Inline | bool:
    """Write the rows and return their file, or False unless they are all objects or all arrays.

    It is not None, which as a field's value would mean that there is no `data`.
    """
    remaining = iter(rows)
    row_types: set[type] = set()
    with path.open("w+b") as file:
        file.write(b"[")
        for chunk in iter(lambda: list(islice(remaining, _ROWS_AT_A_TIME)), []):
            if row_types:
                file.write(b",")
            array = json.dumps(chunk, separators=(",", ":")).encode()
            file.write(array[1:-1])
            row_types.update(map(type, chunk))
        file.write(b"]")
        size = file.tell()
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if row_types <= {dict} or row_types == {list}:
        return Inline(path, size, digest)
    return False


def as_rows(data: object) -> Inline:
    """Return the file that a `data` field became, or refuse the field if it was not rows."""
    if not isinstance(data, Inline):
        raise messages.inline_data_not_rows()
    return data


class _BodyParser:
    def __init__(self, text: str, folder: Path | None, is_batch: bool) -> None:
        self._scanner = _Scanner(text)
        self._folder = folder
        self._is_batch = is_batch
        self._files_written = 0

    def parse(self) -> Any:
        fields = self._scanner.object(self._batch_field if self._is_batch else self._job_field)
        self._scanner.expect("", "Extra data")
        return fields

    def _batch_field(self, name: str) -> Any:
        scanner = self._scanner
        if name == "jobs" and scanner.peek() == "[":
            return list(scanner.items(lambda: scanner.object(self._job_field)))
        return scanner.value()

    def _job_field(self, name: str) -> Any:
        scanner = self._scanner
        if name != "data" or self._folder is None or scanner.peek() != "[":
            return scanner.value()
        rows = scanner.items(scanner.value)
        max_files = _MAX_DATA_FILES_OF_BATCH if self._is_batch else _MAX_DATA_FILES
        if self._files_written == max_files:  # the request will be refused, so the rows are only skipped
            for _ in rows:
                pass
            return False
        path = self._folder / f"data-{self._files_written}"
        self._files_written += 1
        return write_rows(rows, path)


class _Scanner:
    """Walks the outer brackets, and leaves each value to the standard decoder."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def peek(self) -> str:
        """Return the next character that is not blank, or '' at the end."""
        blanks = _BLANKS.match(self._text, self._position)
        if blanks:
            self._position = blanks.end()
        return self._text[self._position : self._position + 1]

    def expect(self, character: str, complaint: str) -> None:
        if self.peek() != character:
            raise json.JSONDecodeError(complaint, self._text, self._position)
        self._position += 1

    def value(self) -> Any:
        self.peek()
        value, self._position = _DECODER.raw_decode(self._text, self._position)
        return value

    def items(self, read_item: Callable[[], Any], closing: str = "]") -> Iterator[Any]:
        """Yield each item between the bracket that comes next and its `closing` one."""
        self._position += 1
        if self.peek() != closing:
            yield read_item()
        while self.peek() != closing:
            self.expect(",", "Expecting ',' delimiter")
            yield read_item()
        self._position += 1

    def object(self, read_field: Callable[[str], Any]) -> Any:
        """Return the next object, with each value read by `read_field`, or whatever stands in its place."""

        def read_member() -> tuple[str, Any]:
            if self.peek() != '"':
                self.expect('"', "Expecting property name enclosed in double quotes")
            name = self.value()
            self.expect(":", "Expecting ':' delimiter")
            return name, read_field(name)

        if self.peek() != "{":
            return self.value()
        return dict(self.items(read_member, "}"))
