"""A file that a job reads, and what can go wrong with it."""

from typing import NamedTuple

from shark_engine.errors import InputError
from shark_store.errors import ConflictError, ForbiddenError

FOLDER = "folder"  # in place of a version


class Input(NamedTuple):
    name: str  # as in source_file; "" for an uploaded file
    location: str
    size: int
    version: str

    def is_still(self, size: int, version: str) -> bool:
        """Return whether a file is as it was listed. Older listings hold only a version's first parts."""
        return size == self.size and f"{version}/".startswith(f"{self.version}/")


class Listing(NamedTuple):
    files: list[Input]
    skipped: list[str]  # the names of what was left out


def not_allowed(location: str) -> ForbiddenError:
    """The same whatever the reason, so that it does not tell what exists."""
    detail = (
        f"{location[:300]!r} is not among the sources that you may read. Give a whole path, without `..`, "
        "under a prefix in SHARK_SOURCE_ALLOW; or upload the file."
    )
    return ForbiddenError("source_not_allowed", detail)


def unreadable(location: str, cause: str) -> InputError:
    return InputError("source_unreadable", f"{location!r} cannot be read: {cause}.")


def changed(location: str, *, gone: bool = False) -> ConflictError:
    what = "vanished" if gone else "changed"
    detail = f"{location!r} has {what} since the job was submitted. Submit it again once it is at rest."
    return ConflictError("source_changed", detail)
