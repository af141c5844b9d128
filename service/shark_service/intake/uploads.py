"""Request bodies, streamed to disk under their limits."""

import asyncio
import hashlib
import marshal
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header

from shark_engine.errors import InputError, LimitError
from shark_engine.spec import Options
from shark_engine.tables.io.archives import MAX_FILES, too_many_files, write_tar
from shark_service.intake.forms import from_text
from shark_service.intake.inline import Inline, json_fields, write_rows
from shark_store import disk
from shark_store.datasets import SOURCE_FILE
from shark_store.inputs import Listing, manifest

#: All of a request's options together, and the form around them.
MAX_OPTIONS_BYTES = 4 * 2**20
_PIECE_BYTES = 2**18
_BRIEF_BYTES = 2**13  # a body that is stored in less time than a thread takes to wake
_WRITE_BEHIND_BYTES = 2**23
_LONG_BYTES = 2**20  # of JSON
_WRITERS = ThreadPoolExecutor(32, "upload")


class Upload:
    """A file that arrives in pieces, in a scratch folder. Several become one tar."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.path = folder / SOURCE_FILE
        self.size = 0
        self.sha256 = hashlib.sha256().hexdigest()  # once it is finished
        self.most_bytes = most_bytes
        self.previewed = True  # unless that has proved too much for a request
        self.source: list[str] | None = None  # if the file is the manifest of this
        self._hash = hashlib.sha256()
        self._names: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_hash": None}

    def take(self, rows: Inline) -> None:
        """In place of pieces."""
        if rows.size > self.most_bytes:
            raise self.too_large()
        self.size, self.sha256 = rows.size, rows.sha256
        rows.path.rename(self.path)

    def take_source(self, source: list[str], listing: Listing) -> None:
        """In place of pieces. The files stay where they are, so there is no limit to their size."""
        self.path.write_bytes(listed := manifest(listing))
        self.size, self.sha256 = sum(one.size for one in listing.files), hashlib.sha256(listed).hexdigest()
        self.source = source

    def begin(self, name: str) -> None:
        """Start the next of a form's files."""
        if len(self._names) == MAX_FILES:
            raise too_many_files()
        if self._names:
            self._set_aside()
        self._names.append(name or f"file-{len(self._names) + 1}")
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
        self.sha256, self._names = self._hash.hexdigest(), []

    def _set_aside(self) -> None:
        self.path.rename(self.path.with_name(f"part-{len(self._names)}"))

    def _files(self) -> Iterator[tuple[str, Path]]:
        for number, name in enumerate(self._names, 1):
            yield name, (path := self.path.with_name(f"part-{number}"))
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
        what = "The files together are" if self.is_several else "The file is"
        detail = f"{what} larger than {self.most_bytes:,} bytes. Send less, or raise SHARK_MAX_FILE_BYTES."
        return LimitError("file_too_large", detail)


class Sent:
    """A request's body in a scratch folder, where an aide can read it."""

    def __init__(self, folder: Path, most_file_bytes: int) -> None:
        (folder / "table").mkdir()
        self.upload = Upload(folder / "table", most_file_bytes)
        self.options = folder / "options"  # the JSON, or the form's other fields
        self.is_form = self.has_file = False

    @property
    def is_long(self) -> bool:
        return self.options.exists() and self.options.stat().st_size > _LONG_BYTES

    def pairs(self) -> list[tuple[str, str]]:
        found: list[tuple[str, bytearray]] = []
        with suppress(FileNotFoundError), self.options.open("rb") as file:
            while file.peek(1):
                if isinstance(event := marshal.load(file), str):
                    found.append((event, bytearray()))
                else:
                    found[-1][1].extend(event)
        try:
            return [(name, value.decode()) for name, value in found]
        except UnicodeDecodeError:
            raise InputError(
                "invalid_form", "A form field is not UTF-8. Only `file` may be in another encoding."
            ) from None

    def fields(self, model: type[Options], *, batch: bool = False) -> dict[str, Any]:
        has_rows = batch or "data" in model.model_fields
        if not self.has_file:
            self.upload.path.unlink(missing_ok=True)  # the rows of an earlier try
        if self.is_form:
            fields = from_text(model, self.pairs())
            if has_rows and isinstance(fields.get("data"), list):
                try:
                    fields["data"] = write_rows(fields["data"], self.options.with_name("data"))
                except RecursionError:
                    raise InputError("invalid_json", "data is nested too deeply. Flatten it.") from None
            return fields
        return json_fields(self.options.read_bytes(), self.options.parent if has_rows else None, batch=batch)


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().lstrip().startswith("multipart/form-data")


async def receive_fields(request: Request, sent: Sent, most_json: int) -> None:
    await (receive_form(request, sent) if is_multipart(request) else receive_json(request, sent, most_json))


async def receive_file(request: Request, upload: Upload) -> None:
    """Take the whole body as the file."""
    await _pour(_pieces(request, upload.most_bytes, upload.too_large), upload.write)
    upload.finish()


async def receive_json(request: Request, sent: Sent, most_bytes: int) -> None:
    def too_large() -> LimitError:
        detail = (
            f"The JSON body is larger than {most_bytes:,} bytes. "
            "Send the rows as a file (curl -F file=@FILE), or raise SHARK_MAX_INLINE_BYTES."
        )
        return LimitError("body_too_large", detail)

    with sent.options.open("wb") as file:
        await _pour(_pieces(request, most_bytes, too_large), file.write)


async def receive_form(request: Request, sent: Sent) -> None:
    """The parts named `file` go to the upload."""
    boundary, upload = parse_options_header(request.headers["content-type"])[1].get("boundary"), sent.upload
    if not boundary:
        raise InputError(
            "invalid_form", "Content-Type has no boundary. Let your HTTP client set that header."
        )
    sent.is_form = True
    try:
        with sent.options.open("wb") as fields:
            form = _Form(boundary, upload, fields)
            await _pour(_pieces(request, upload.most_bytes + MAX_OPTIONS_BYTES, upload.too_large), form.feed)
        form.parser.close()
        if upload.is_several:
            await run_in_threadpool(upload.finish)
        else:
            upload.finish()
        sent.has_file = upload.path.exists()
    except MultipartError as error:
        detail = f"The multipart form is malformed, or stops before its closing boundary: {error}."
        raise InputError("invalid_form", detail) from None


async def _pour(pieces: AsyncIterator[bytes], store: Callable[[bytes], object]) -> None:
    """A thread stores each piece while the next arrives."""
    storing: asyncio.Future[object] | None = None
    try:
        async for piece in pieces:
            if storing:
                await asyncio.shield(storing)
            elif len(piece) <= _BRIEF_BYTES:
                store(piece)
                continue
            storing = asyncio.get_running_loop().run_in_executor(_WRITERS, store, piece)
    finally:
        if storing:  # even if the caller has gone, since its folder is removed next
            await storing


async def _pieces(
    request: Request, most_bytes: int, too_large: Callable[[], LimitError]
) -> AsyncIterator[bytes]:
    """The body, in pieces large enough to be worth a thread. There is always at least one."""
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large()
    gathered, total = bytearray(), 0
    async for chunk in request.stream():
        total += len(chunk)
        if total > most_bytes:
            raise too_large()
        if not gathered and 2 * len(chunk) >= _PIECE_BYTES:  # not worth two copies
            yield chunk
            continue
        gathered += chunk
        if len(gathered) >= _PIECE_BYTES:
            yield bytes(gathered)
            gathered.clear()
    yield bytes(gathered)


class _Form:
    """Sends each part where it belongs. Starlette's form would spool the file again, and without a limit."""

    def __init__(self, boundary: str, upload: Upload, fields: BinaryIO) -> None:
        self._fields = fields  # each one's name, and then the pieces of its value
        self.parser = PushMultipartParser(
            boundary, header_charset="latin-1"
        )  # a file's name may be any bytes
        self._upload = upload
        self._in_file = False
        self._options_bytes = 0

    def feed(self, piece: bytes) -> None:
        for event in self.parser.parse(piece):
            if isinstance(event, MultipartSegment):
                self._begin_part(event)
            elif event and self._in_file:
                self._upload.write(event)
            elif event:
                self._count(len(event))
                marshal.dump(bytes(event), self._fields)

    def _begin_part(self, part: MultipartSegment) -> None:
        self._count(len(str(part.headerlist)) + 64)  # so that endless empty parts reach the limit too
        self._in_file = part.name == "file"
        if not self._in_file:
            marshal.dump((part.name or "").encode("latin-1").decode(errors="replace"), self._fields)
        else:
            self._upload.begin((part.filename or "").encode("latin-1", "replace").decode(errors="replace"))

    def _count(self, size: int) -> None:
        self._options_bytes += size
        if self._options_bytes > MAX_OPTIONS_BYTES:
            detail = (
                f"The form's fields exceed {MAX_OPTIONS_BYTES:,} bytes. Send the table in the field `file`."
            )
            raise LimitError("body_too_large", detail)
