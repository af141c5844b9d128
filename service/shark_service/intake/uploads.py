"""A request's body and its files, in a scratch folder."""

import hashlib
import marshal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from shark_engine.errors import LimitError
from shark_engine.spec import Options
from shark_engine.tables.io.archives import MAX_FILES, too_many_files, write_tar
from shark_service import messages
from shark_service.intake.file_names import short_name
from shark_service.intake.forms import from_text
from shark_service.intake.inline import Inline, json_fields, write_rows
from shark_service.request_workers.callers import Lane
from shark_store import disk
from shark_store.datasets import SOURCE_FILE
from shark_store.inputs import manifest
from shark_store.sources.files import Listing

#: All of a request's options together, and the form around them.
MAX_OPTIONS_BYTES = 4 * 2**20
#: Each time that this much more has arrived, the disk starts on it, so that the final sync is short.
_WRITE_BEHIND_BYTES = 2**23
#: A request with more JSON than this goes to the request workers for long tasks.
_LONG_JSON_BYTES = 2**20


class Upload:
    """A file that arrives in pieces, in a scratch folder. Several become one tar."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.path = folder / SOURCE_FILE
        self.size = 0
        self.sha256 = hashlib.sha256().hexdigest()  # once it is finished
        self.most_bytes = most_bytes
        self.may_preview = True  # until a preview has proved too much for a request
        self.source: list[str] | None = None  # if the file is the manifest of this
        self.file_name: str | None = None  # once it is finished
        self._hash = hashlib.sha256()
        self._names: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_hash": None}  # a running hash cannot be pickled, and is finished by now

    def take(self, rows: Inline) -> None:
        """Make these rows the file."""
        if rows.size > self.most_bytes:
            raise self.too_large()
        self.size = rows.size
        self.sha256 = rows.sha256
        rows.path.rename(self.path)

    def take_source(self, source: list[str], listing: Listing) -> None:
        """Make a source's manifest the file. Its files stay where they are, so their size has no limit."""
        content = manifest(listing)
        self.path.write_bytes(content)
        self.size = sum(file.size for file in listing.files)
        self.sha256 = hashlib.sha256(content).hexdigest()
        self.source = source
        self.file_name = short_name(list(dict.fromkeys(source)))

    def begin_file(self, name: str) -> None:
        """Start the next file, whose name may be empty."""
        if len(self._names) == MAX_FILES:
            raise too_many_files()
        if self._names:
            self._set_aside()
        self._names.append(name)
        self.path.touch()

    @property
    def is_several(self) -> bool:
        return len(self._names) > 1

    def finish(self) -> None:
        if self.is_several:
            self._set_aside()
            with self.path.open("w+b") as file:
                write_tar(self._files(), file)
                file.seek(0)
                self._hash = hashlib.file_digest(file, "sha256")
        self.sha256 = self._hash.hexdigest()
        self.file_name = short_name(self._names)
        self._names = []

    def _part_path(self, number: int) -> Path:
        return self.path.with_name(f"part-{number}")

    def _set_aside(self) -> None:
        self.path.rename(self._part_path(len(self._names)))

    def _files(self) -> Iterator[tuple[str, Path]]:
        """Yield each file's name and path, and delete the file once it has been used."""
        for number, name in enumerate(self._names, 1):
            path = self._part_path(number)
            yield name or f"file-{number}", path
            path.unlink()

    def write(self, piece: bytes) -> None:
        self.size += len(piece)
        if self.size > self.most_bytes:
            raise self.too_large()
        self._hash.update(piece)
        with self.path.open("ab") as file:
            file.write(piece)
        if self.size % _WRITE_BEHIND_BYTES < len(piece):
            disk.begin_writing(self.path)

    def too_large(self) -> LimitError:
        return messages.upload_too_large(limit_bytes=self.most_bytes, several_files=self.is_several)


class RequestBody:
    """A request's body in a scratch folder, where a request worker can read it."""

    def __init__(self, folder: Path, most_file_bytes: int) -> None:
        (folder / "table").mkdir()
        self.upload = Upload(folder / "table", most_file_bytes)
        self.options = folder / "options"  # the JSON, or the form's other fields
        self.is_form = False
        self.has_file = False

    @property
    def size(self) -> int:
        return self._options_size + self.upload.size

    @property
    def lane(self) -> Lane:
        return Lane.LONG if self._options_size > _LONG_JSON_BYTES else Lane.SHORT

    @property
    def _options_size(self) -> int:
        return self.options.stat().st_size if self.options.exists() else 0

    def pairs(self) -> list[tuple[str, str]]:
        """Return the name and text of each field of the form, but for its files."""
        fields: list[tuple[str, bytearray]] = []
        with suppress(FileNotFoundError), self.options.open("rb") as file:
            while file.peek(1):
                name_or_piece = marshal.load(file)
                if isinstance(name_or_piece, str):
                    fields.append((name_or_piece, bytearray()))
                else:
                    _, value = fields[-1]
                    value.extend(name_or_piece)
        try:
            return [(name, value.decode()) for name, value in fields]
        except UnicodeDecodeError:
            raise messages.form_field_not_utf8() from None

    def fields(self, model: type[Options], *, batch: bool = False) -> dict[str, Any]:
        """Return the fields of the form or the JSON, for `model` to validate. Inline rows become files."""
        takes_rows = batch or "data" in model.model_fields
        if not self.has_file:
            self.upload.path.unlink(missing_ok=True)  # the rows of an earlier try
        if not self.is_form:
            rows_folder = self.options.parent if takes_rows else None
            return json_fields(self.options.read_bytes(), rows_folder, batch=batch)
        fields = from_text(model, self.pairs())
        if takes_rows and isinstance(fields.get("data"), list):
            try:
                fields["data"] = write_rows(fields["data"], self.options.with_name("data"))
            except RecursionError:
                raise messages.form_data_nested_too_deeply() from None
        return fields
