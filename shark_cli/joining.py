"""Several files as the one that the engine reads."""

from pathlib import Path

from shark_client.forms import file_names
from shark_engine.spec import Limits
from shark_engine.tables.io.archives import write_tar
from shark_engine.tables.io.compression import check_size


def one_file(files: list[Path], scratch: Path, limits: Limits) -> Path:
    """Return the only file, or a tar of them all, as the service would store it."""
    if len(files) == 1:
        return files[0]
    check_size(sum(file.stat().st_size for file in files), limits, "and the others have")
    archive = scratch / "files"
    with archive.open("wb") as out:
        write_tar(zip(file_names(files), files, strict=True), out)
    return archive
