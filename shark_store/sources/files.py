"""A file that a job reads, as it was listed."""

from typing import NamedTuple

# In place of a version:
FOLDER = "folder"
FOLDER_WITH_CONTENT = "folder with content"  # an object whose key ends in a slash, and is not empty


class InputFile(NamedTuple):
    name: str  # as in source_file; "" for an uploaded file
    location: str
    size: int
    version: str

    def is_still(self, size: int, version: str) -> bool:
        """Return whether a file is as it was listed. Older listings hold only a version's first parts."""
        return size == self.size and f"{version}/".startswith(f"{self.version}/")


class Listing(NamedTuple):
    files: list[InputFile]
    skipped: list[str]  # the names of what was left out
