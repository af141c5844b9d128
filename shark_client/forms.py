"""A caller's table and options, as the parts of a multipart form."""

import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from shark_client.folders import NOTE_NAME, files_in, note_of
from shark_frames import is_frame, to_polars


@contextmanager
def form(data: Any, options: Mapping[str, Any]) -> Iterator[list[tuple[str, Any]]]:
    """httpx's `files`, which can be sent more than once. Without `data`, there are only the options."""
    parts: list[tuple[str, Any]] = [
        (name, (None, _text(value))) for name, value in options.items() if value is not None
    ]
    if data is None:
        yield parts
        return
    paths, skipped = files_in(_paths(data))
    if paths:
        with ExitStack() as stack:
            for name, path in zip(file_names(paths), paths, strict=True):
                file = _OpenedLate(path) if path.is_file() else _file(path)
                parts.append(("file", (name, stack.enter_context(file), "application/octet-stream")))
            if skipped:
                parts.append(("file", (NOTE_NAME, note_of(skipped, len(paths)), "application/x-tar")))
            yield parts
        return
    with _file(data) as file:
        yield [*parts, ("file", ("table", file, "application/octet-stream"))]


def file_names(paths: Sequence[Path]) -> list[str]:
    """What `source_file` will show: the names, with their folders if that is needed to tell them apart."""
    if len({path.name for path in paths}) == len(set(paths)):
        return [path.name for path in paths]
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = os.path.commonpath([path.parent for path in whole])
    return [path.relative_to(root).as_posix() for path in whole]


def _paths(data: Any) -> list[Path]:
    """A folder, or a list of paths. A list of text is one of paths if it names a file."""
    if isinstance(data, str | os.PathLike):
        return [Path(data)] if Path(data).is_dir() else []
    if not isinstance(data, list | tuple) or not all(isinstance(one, str | os.PathLike) for one in data):
        return []
    if any(isinstance(one, os.PathLike) for one in data) or any(map(os.path.isfile, data[:100])):
        return [Path(one) for one in data]
    return []


class _OpenedLate(io.RawIOBase):
    """A file that is open only while it is read, as there may be more of them than descriptors."""

    def __init__(self, path: Path) -> None:
        self._path, self._size, self._position = path, path.stat().st_size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb") as file:
            file.seek(self._position)
            count = file.readinto(memoryview(buffer)[: self._size - self._position])  # a log may be growing
        self._position += count
        return count


def to_json(value: Any) -> str:
    """JSON, with NumPy's and pandas' values as plain ones, and anything else (a date, say) as text."""
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def _text(value: Any) -> str:
    return str(value) if isinstance(value, str | Path) else to_json(value)


def _file(data: Any) -> IO[bytes]:
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())  # a pipe cannot rewind
    if isinstance(data, bytes):
        return io.BytesIO(data)
    if isinstance(data, list | tuple):
        return io.BytesIO(to_json(data).encode())
    buffer = io.BytesIO()
    if is_frame(data):
        to_polars(data).write_parquet(buffer)
    elif not hasattr(data, "__array__"):
        kind = type(data).__name__
        raise TypeError(f"Cannot send a {kind}. Give a path, bytes, a DataFrame, an array or a list of rows.")
    elif (array := np.asarray(data)).dtype.kind in "biuf":
        np.save(buffer, array, allow_pickle=False)
    else:
        return _file(array.tolist())
    return buffer
