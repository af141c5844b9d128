"""The files that a command's paths stand for."""

import shutil
import sys
from pathlib import Path

from shark_client.folders import Found, files_in
from shark_client.forms import file_names
from shark_engine.errors import InputError
from shark_engine.spec import Limits
from shark_engine.tables.io.archives import write_tar
from shark_engine.tables.io.compression import check_size


def rewindable(paths: list[Path], scratch: Path) -> list[Path]:
    """Return the paths, with a copy in `scratch` for standard input and for each pipe."""
    if paths.count(Path("-")) > 1:
        raise InputError("invalid_parameter", "Standard input can be read only once. Give - once.")
    found = list(paths)
    for index, path in enumerate(paths):
        standard = path == Path("-")
        if standard or not (path.is_file() or path.is_dir()):
            found[index] = scratch / str(index) / ("stdin" if standard else path.name)
            found[index].parent.mkdir()
            with sys.stdin.buffer if standard else path.open("rb") as pipe, found[index].open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
    return found


def input_files(paths: list[Path]) -> Found:
    """Return the files at or under the paths, and the names of what is left out."""
    try:
        return files_in(paths)
    except FileNotFoundError as error:
        raise InputError("no_data", f"The folder {error.filename} holds no file. Name another.") from None


def one_file(files: list[Path], scratch: Path, limits: Limits) -> Path:
    """The only file, or a tar of them all, as the service would store it."""
    if len(files) == 1:
        return files[0]
    check_size(sum(file.stat().st_size for file in files), limits, "and the others have")
    with (scratch / "files").open("wb") as out:
        write_tar(zip(file_names(files), files, strict=True), out)
    return scratch / "files"
