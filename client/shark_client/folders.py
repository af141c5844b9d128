"""The files that folders stand for, and the note that tells the service what was left out of them."""

import errno
import io
import os
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from shark_frames.bookkeeping import is_skipped
from shark_frames.ordering import natural_order

NOTE_NAME = "..."  # the result shows it before each skipped name, as in `.../_SUCCESS`
_MOST_ENTRIES = 9990  # the service takes 10,000, and counts archives too


class FolderContents(NamedTuple):
    files: list[Path]
    skipped: list[str]  # each from the name of the folder that was given


def files_in(paths: Iterable[Path]) -> FolderContents:
    """Return the paths, with each folder replaced by its files in order of name."""
    files = []
    skipped = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside, left_out = _walk(path)
        if not inside:
            raise FileNotFoundError(errno.ENOENT, "The folder holds no file", str(path))
        files += sorted(inside, key=lambda file: natural_order(file.as_posix()))
        skipped += sorted(entry.relative_to(path.parent).as_posix() for entry in left_out)
    return FolderContents(files, skipped)


def note_of(skipped: list[str], file_count: int) -> bytes:
    """Return a tar with a link for each skipped name, to be sent beside that many files.

    The service skips links and names them in a warning, so the result tells what was left out here.
    """
    room = max(_MOST_ENTRIES - file_count, 1)
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name in skipped[:room]:
            link = tarfile.TarInfo(name)
            link.type = tarfile.SYMTYPE
            archive.addfile(link)
    return out.getvalue()


def _walk(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return its files, and what is left out. A link is followed to a file, but not to a folder."""
    files = []
    skipped = []
    waiting = [folder]
    while waiting:
        for path in waiting.pop().iterdir():
            if is_skipped(path.name):
                skipped.append(path)
            elif path.is_file():
                files.append(path)
            elif path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK | os.X_OK):
                waiting.append(path)
            else:
                skipped.append(path)
    return files, skipped
