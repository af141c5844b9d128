"""The files that folders stand for, and the note that tells the service what was left out of them."""

import errno
import io
import os
import re
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from shark_frames.bookkeeping import is_skipped

NOTE_NAME = "..."  # the result shows it before each skipped name, as in `.../_SUCCESS`
_MOST_ENTRIES = 9990  # the service takes 10,000, and counts archives too


class Found(NamedTuple):
    files: list[Path]
    skipped: list[str]  # each from the name of the folder that was given


def files_in(paths: Iterable[Path]) -> Found:
    """Return the paths, with each folder replaced by its files in order of name."""
    files = []
    skipped = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        own, left_out = _under(path)
        if not own:
            raise FileNotFoundError(errno.ENOENT, "The folder holds no file", str(path))
        files += sorted(own, key=_natural_order)
        skipped += sorted(one.relative_to(path.parent).as_posix() for one in left_out)
    return Found(files, skipped)


def note_of(skipped: list[str], files: int) -> bytes:
    """Return a tar with a link for each name, to go beside so many files. Its reader skips and names them."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name in skipped[: max(_MOST_ENTRIES - files, 1)]:
            link = tarfile.TarInfo(name)
            link.type = tarfile.SYMTYPE
            archive.addfile(link)
    return out.getvalue()


def _under(folder: Path) -> tuple[list[Path], list[Path]]:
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


def _natural_order(path: Path) -> list[Any]:
    """Hour 2 comes before hour 10."""
    pieces = re.split("([0-9]+)", path.as_posix())
    return [(int(piece), piece) if index % 2 else piece for index, piece in enumerate(pieces)]
