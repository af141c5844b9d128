"""The files that a command's paths stand for."""

import shutil
import sys
from pathlib import Path
from typing import BinaryIO

from shark_cli import messages
from shark_client.folders import FolderContents, files_in

_STANDARD_INPUT = Path("-")


def rewindable(paths: list[Path], scratch: Path) -> list[Path]:
    """Return the paths, with a copy in `scratch` for standard input and for each pipe."""
    if paths.count(_STANDARD_INPUT) > 1:
        raise messages.standard_input_given_twice()
    usable = []
    for index, path in enumerate(paths):
        folder = scratch / str(index)  # one for each, since pipes may share a name
        if path == _STANDARD_INPUT:
            usable.append(_save_stream(sys.stdin.buffer, folder / "stdin"))
        elif path.is_file() or path.is_dir():
            usable.append(path)
        else:
            usable.append(_save_stream(path.open("rb"), folder / path.name))
    return usable


def _save_stream(stream: BinaryIO, target: Path) -> Path:
    """Copy the stream to `target`, close it, and return `target`."""
    with stream:
        target.parent.mkdir()
        with target.open("wb") as out:
            shutil.copyfileobj(stream, out)
    return target


def input_files(paths: list[Path]) -> FolderContents:
    """Return the files at or under the paths, and the names of what is left out."""
    try:
        return files_in(paths)
    except FileNotFoundError as error:
        raise messages.input_folder_empty(folder=str(error.filename)) from None
