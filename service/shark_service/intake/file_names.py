"""The short name by which people know the table of a job or a dataset."""

import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from multipart import parse_options_header

from shark_engine.wording import truncate
from shark_service.intake.form_parts import as_utf8

#: As on most file systems, so that the name of one real file is never cut.
MAX_NAME_CHARACTERS = 255
#: The form `filename*=UTF-8'en'a%20b`, which `parse_options_header` leaves out.
_ENCODED_NAME = re.compile(r"filename\*\s*=\s*([\w-]+)'[\w-]*'([^;\s]+)", re.IGNORECASE | re.ASCII)


def short_name(paths: Sequence[str]) -> str | None:
    """Return the first name without its folder, and how many more there are, or None if none has a name."""
    names = [path.replace("\\", "/").rstrip("/").rpartition("/")[2] for path in paths]
    # No file is called by dots alone. The client gives that name to its note of the files that it left out.
    names = [name for name in names if set(name) != {"."}]
    first = next((name for name in names if name), None)
    if first is None:
        return None
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    encodable = first.encode(errors="replace").decode()
    return truncate(encodable, MAX_NAME_CHARACTERS - len(more)) + more


def name_in_header(content_disposition: str) -> str:
    """Return the file name in a header that was read as Latin-1 (RFC 6266), or "" if it has none."""
    encoded = _ENCODED_NAME.search(content_disposition)
    if encoded:
        charset, escaped = encoded.groups()
        encoding = "latin-1" if charset.lower() == "iso-8859-1" else "utf-8"
        return unquote_to_bytes(escaped.encode("latin-1")).decode(encoding, "replace")
    _, parameters = parse_options_header(f"attachment; {content_disposition}")  # callers may omit the type
    return as_utf8(parameters.get("filename", ""))
