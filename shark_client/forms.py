"""A caller's table and options, as the parts of a multipart form."""

import errno
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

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
    if paths := _paths(data):
        with ExitStack() as stack:
            for name, path in zip(file_names(paths), paths, strict=True):
                file = _OpenedLate(path) if path.is_file() else _file(path)
                parts.append(("file", (name, stack.enter_context(file), "application/octet-stream")))
            yield parts
        return
    with _file(data) as file:
        yield [*parts, ("file", ("table", file, "application/octet-stream"))]


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the files under it that are not hidden, in order of name."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        found = [
            one
            for one in path.rglob("*")
            if one.is_file() and not any(part.startswith(".") for part in one.relative_to(path).parts)
        ]
        if not found:
            raise FileNotFoundError(errno.ENOENT, "The folder holds no file", str(path))
        files += sorted(found, key=_natural_order)
    return files


def file_names(paths: Sequence[Path]) -> list[str]:
    """What `source_file` will show: the names, with their folders if that is needed to tell them apart."""
    if len({path.name for path in paths}) == len(set(paths)):
        return [path.name for path in paths]
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = os.path.commonpath([path.parent for path in whole])
    return [path.relative_to(root).as_posix() for path in whole]


def _natural_order(path: Path) -> list[Any]:
    """Hour 2 comes before hour 10."""
    pieces = re.split("([0-9]+)", path.as_posix())
    return [(int(piece), piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _paths(data: Any) -> list[Path]:
    """The files of a folder, or of a list of paths. A list of text is one of paths if it names a file."""
    if isinstance(data, str | os.PathLike):
        return files_in([Path(data)]) if Path(data).is_dir() else []
    if not isinstance(data, list | tuple) or not all(isinstance(one, str | os.PathLike) for one in data):
        return []
    if any(isinstance(one, os.PathLike) for one in data) or any(map(os.path.isfile, data[:100])):
        return files_in(map(Path, data))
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
