"""Streams a request's body to disk, under its limit."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fastapi import Request
from multipart import MultipartError, parse_options_header

from shark_engine.errors import LimitError
from shark_service import messages
from shark_service.intake.file_names import name_in_header
from shark_service.intake.form_parts import FormWriter
from shark_service.intake.uploads import MAX_OPTIONS_BYTES, RequestBody, Upload
from shark_service.request_workers.turns import Turns

#: A body is gathered into pieces of this size, which are worth handing to a thread.
_PIECE_BYTES = 2**18
#: The pieces that may wait for a thread, in all the bodies that are arriving. Each body may have one.
_WAITING_PIECES = 16
_arriving: set[AsyncIterator[bytes]] = set()
#: A body of up to this size is stored in less time than a thread takes to wake.
_SMALL_BODY_BYTES = 2**13
#: The threads that store pieces. One caller may fill half of them.
_WRITER_COUNT = 32
_writers = ThreadPoolExecutor(_WRITER_COUNT, "upload")
_writer_turns = Turns(_WRITER_COUNT // 2)


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().lstrip().startswith("multipart/form-data")


async def receive_fields(request: Request, sent: RequestBody, most_json: int) -> None:
    """Take the body as a form, or else as JSON of up to `most_json` bytes."""
    if is_multipart(request):
        await receive_form(request, sent)
    else:
        await receive_json(request, sent, most_json)


async def receive_file(request: Request, upload: Upload) -> None:
    """Take the whole body as the file, which the header Content-Disposition may name."""
    upload.begin_file(name_in_header(request.headers.get("content-disposition", "")))
    pieces = _pieces(request, upload.most_bytes, upload.too_large)
    await _store_pieces(request.state.owner, pieces, upload.write)
    upload.finish()


async def receive_json(request: Request, sent: RequestBody, most_bytes: int) -> None:
    def too_large() -> LimitError:
        return messages.json_body_too_large(limit_bytes=most_bytes)

    with sent.options.open("wb") as file:
        await _store_pieces(request.state.owner, _pieces(request, most_bytes, too_large), file.write)


async def receive_form(request: Request, sent: RequestBody) -> None:
    """Take the body as a form. The parts named `file` go to the upload."""
    _, parameters = parse_options_header(request.headers["content-type"])
    boundary = parameters.get("boundary")
    if not boundary:
        raise messages.form_without_boundary()
    sent.is_form = True
    upload = sent.upload
    pieces = _pieces(request, upload.most_bytes + MAX_OPTIONS_BYTES, upload.too_large)
    try:
        with sent.options.open("wb") as fields:
            form = FormWriter(boundary, upload, fields, MAX_OPTIONS_BYTES)
            await _store_pieces(request.state.owner, pieces, form.feed)
        form.close()
    except MultipartError as error:
        raise messages.form_malformed(reason=str(error)) from None
    if upload.is_several:
        await _in_a_thread(request.state.owner, upload.finish)
    else:
        upload.finish()
    sent.has_file = upload.path.exists()


async def _store_pieces(caller: str, pieces: AsyncIterator[bytes], store: Callable[[bytes], object]) -> None:
    """Store the pieces in order. A thread takes all that have arrived while it stored the ones before."""

    def store_all(batch: list[bytes]) -> None:
        for piece in batch:
            store(piece)

    storing: asyncio.Task[None] | None = None
    waiting: list[bytes] = []
    _arriving.add(pieces)
    try:
        async for piece in pieces:
            if not storing and len(piece) <= _SMALL_BODY_BYTES:
                store(piece)
                continue
            waiting.append(piece)
            if storing and not storing.done() and len(waiting) < _WAITING_PIECES // len(_arriving):
                continue
            if storing:
                await asyncio.shield(storing)
            storing = asyncio.create_task(_in_a_thread(caller, partial(store_all, waiting)))
            waiting = []
    finally:
        _arriving.remove(pieces)
        if storing:  # even if the caller has gone, since its folder is removed next
            await storing
        if waiting:
            await _in_a_thread(caller, partial(store_all, waiting))


async def _in_a_thread(caller: str, work: Callable[[], object]) -> None:
    with _writer_turns.ask(caller) as turn:
        await asyncio.wait([turn])
        await asyncio.wrap_future(_writers.submit(work))


async def _pieces(
    request: Request, most_bytes: int, too_large: Callable[[], LimitError]
) -> AsyncIterator[bytes]:
    """Yield the body in pieces large enough to be worth a thread. There is always at least one."""
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large()
    gathered = bytearray()
    total = 0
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
