"""A caller's table and options, as the body of a request."""

import io
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from shark_client.folders import NOTE_NAME, files_in, note_of
from shark_client.pandas_rows import rows_of
from shark_client.tables import is_installed
from shark_client.transport import Transport
from shark_frames.frames import is_frame, is_polars_frame

_BINARY = "application/octet-stream"
#: A list of text may be a long column of values, so only its start is looked for on the disk.
_MOST_PATHS_TRIED = 100


def post_form(
    transport: Transport, path: str, data: Any, options: Mapping[str, Any], idempotency_key: str | None
) -> dict[str, Any]:
    """Post a form under an idempotency key, and return the job or dataset that it made."""
    with form(data, options) as parts:
        return dict(transport.json("POST", path, files=parts, headers=idempotency_header(idempotency_key)))


def idempotency_header(key: str | None) -> dict[str, str]:
    """Return the header with the caller's key, or else with a new one."""
    return {"Idempotency-Key": key or str(uuid.uuid4())}


def json_request(body: Any, headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Return httpx's arguments for a JSON body. Its own `json=` would refuse NumPy's values."""
    return {"content": to_json(body), "headers": {**(headers or {}), "Content-Type": "application/json"}}


def to_json(value: Any) -> str:
    """Return JSON, with NumPy's and pandas' values as plain ones and any other, such as a date, as text."""
    return json.dumps(value, default=_as_plain_value)


@contextmanager
def form(data: Any, options: Mapping[str, Any]) -> Iterator[list[tuple[str, Any]]]:
    """Yield httpx's `files`, which can be sent more than once. Without `data`, there are only the options."""
    parts: list[tuple[str, Any]] = [
        (name, (None, _option_text(value))) for name, value in options.items() if value is not None
    ]
    paths, skipped = files_in(_paths_of(data))
    with ExitStack() as stack:
        if paths:
            for name, path in zip(file_names(paths), paths, strict=True):
                file = _LazyFile(path) if path.is_file() else _as_file(path)
                parts.append(("file", (_sendable(name), stack.enter_context(file), _BINARY)))
        elif data is not None:
            table = stack.enter_context(_as_file(data))
            own_name = _sendable(Path(data).name) if isinstance(data, str | os.PathLike) else None
            parts.append(("file", (own_name, table, _BINARY)))
        if skipped:
            parts.append(("file", (NOTE_NAME, note_of(skipped, len(paths)), "application/x-tar")))
        yield parts


def file_names(paths: Sequence[Path]) -> list[str]:
    """Return what `source_file` will show: the names, with their folders if that tells them apart."""
    names = [path.name for path in paths]
    if len(set(names)) == len(set(paths)):
        return names
    absolute = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = os.path.commonpath([path.parent for path in absolute])
    return [path.relative_to(root).as_posix() for path in absolute]


def _sendable(name: str) -> str:
    """Return a file's name with U+FFFD for each byte that is not UTF-8, which httpx would refuse."""
    return os.fsencode(name).decode(errors="replace")


def _paths_of(data: Any) -> list[Path]:
    """Return the paths if `data` is a folder or a list of paths, and otherwise none.

    A list of text is taken for paths if any of it names a file.
    """
    if isinstance(data, str | os.PathLike):
        return [Path(data)] if Path(data).is_dir() else []
    if not isinstance(data, list | tuple):
        return []
    if not all(isinstance(item, str | os.PathLike) for item in data):
        return []
    has_path_object = any(isinstance(item, os.PathLike) for item in data)
    if has_path_object or any(map(os.path.isfile, data[:_MOST_PATHS_TRIED])):
        return [Path(item) for item in data]
    return []


class _LazyFile(io.RawIOBase):
    """A file that is open only while it is read, as there may be more of them than descriptors."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = path.stat().st_size
        self._position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        remaining = self._size - self._position  # a log may have grown since its size was announced
        with self._path.open("rb") as file:
            file.seek(self._position)
            count = file.readinto(memoryview(buffer)[:remaining])
        self._position += count
        return count


def _as_plain_value(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _option_text(value: Any) -> str:
    return str(value) if isinstance(value, str | Path) else to_json(value)


def _as_file(data: Any) -> IO[bytes]:
    """Return the table as a file that can be rewound, in a format that the service reads."""
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())  # a pipe cannot rewind
    if isinstance(data, bytes):
        return io.BytesIO(data)
    if isinstance(data, list | tuple):
        return io.BytesIO(to_json(data).encode())
    if is_frame(data):
        return _frame_as_file(data)
    if hasattr(data, "__array__"):
        return _array_as_file(data)
    kind = type(data).__name__
    raise TypeError(f"Cannot send a {kind}. Give a path, bytes, a DataFrame, an array or a list of rows.")


def _frame_as_file(frame: Any) -> IO[bytes]:
    can_write_parquet = is_polars_frame(frame) or (is_installed("polars") and is_installed("pyarrow"))
    if not can_write_parquet:
        return _as_file(rows_of(frame))
    from shark_frames.conversion import to_polars

    buffer = io.BytesIO()
    to_polars(frame).write_parquet(buffer)
    return buffer


def _array_as_file(data: Any) -> IO[bytes]:
    import numpy as np

    array = np.asarray(data)
    is_numeric = array.dtype.kind in "biuf"  # boolean, integer, unsigned or float
    if not is_numeric:
        return _as_file(array.tolist())
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer
