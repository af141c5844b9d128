"""A workbook's parts, held to the limits before the parser sees them.

No library does this. fastexcel builds the whole grid even when asked for five rows, so a 5 kB file with one
far cell aborts the process on an allocation of 256 GB. openpyxl streams rows, but parses every shared string
before the first, so its preview has no bound; it also takes three times as long.
"""

import io
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from shark_engine.messages import in_binary
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.compression import check_size, chunks, open_zip

_CELL_BYTES = 32  # in the parser's grid, filled or not
_SAMPLE_BYTES = 4 * 2**20  # of each sheet
_SAMPLE_TOTAL_BYTES = 64 * 2**20  # shared among the parts that are not small
_SMALL_PART_BYTES = 2**16
_OTHER_PART_FACTOR = 4  # shared strings and styles serve every sheet, so a sample keeps more of them
_MAX_COLUMN_LETTERS = 8  # far past any limit on columns already
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*([0-9]+)""")
_EMPTY = re.compile(rb"<(?:c|row) [^<>]*/>")  # formatted, but without a value
_SHARED = re.compile(rb't="s"[^<>]*><v>([0-9]+)</v>')


class _Extent(NamedTuple):
    """How far the cells of a sheet reach."""

    rows: int = 0
    columns: int = 0


def checked_workbook(path: Path, limits: Limits, *, sample: bool) -> tuple[bytes, float]:
    """Return the workbook, with long sheets cut short if `sample`, and the share kept of the longest."""
    with path.open("rb") as file, open_zip(file) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), limits, "expands to")
        if sample:
            return _shortened_workbook(archive, limits)
        for part in archive.infolist():
            _check_part(archive, part, limits)
    return path.read_bytes(), 1.0


def column_number(letters: bytes) -> int:
    """Return the number of a column from its letters: 1 for A, and 27 for AA."""
    number = 0
    for letter in letters[:_MAX_COLUMN_LETTERS].upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _is_sheet(part: zipfile.ZipInfo) -> bool:
    return "sheets/" in part.filename


def _is_shared_strings(part: zipfile.ZipInfo) -> bool:
    return "sharedStrings" in part.filename


def _check_part(archive: zipfile.ZipFile, part: zipfile.ZipInfo, limits: Limits) -> None:
    """Read a part to its end, which fails if it is longer than it declares, and check a sheet's extent."""
    extent = _Extent()
    last_tag = b""  # which may go on in the next chunk
    with archive.open(part) as stream:
        for chunk in chunks(stream):
            if _is_sheet(part):
                extent = _checked_extent(last_tag + chunk, extent, limits)
                last_tag = b"<" + chunk.rpartition(b"<")[2]


def _checked_extent(xml: bytes, extent: _Extent, limits: Limits) -> _Extent:
    """Return the extent, grown to hold the cells in `xml`, if it is within the limits."""
    whole_tags = xml[: xml.rfind(b">") + 1]
    filled = _EMPTY.sub(b"", whole_tags)
    rows = max([extent.rows, *map(int, set(_ROW.findall(filled)))])
    columns = max([extent.columns, *map(column_number, set(_COLUMN.findall(filled)))])
    check_width(columns, limits)
    size = rows * columns * _CELL_BYTES
    if size > limits.max_file_bytes:
        raise in_binary.sheet_too_large(rows=rows, columns=columns, size=size, limit=limits.max_file_bytes)
    return _Extent(rows, columns)


def _shortened_workbook(archive: zipfile.ZipFile, limits: Limits) -> tuple[bytes, float]:
    """Return a workbook with the start of each part, and the share kept of the longest sheet."""
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    parts.sort(key=lambda part: not _is_shared_strings(part))  # the sheets must know how many were kept
    large_parts = sum(1 for part in parts if part.file_size > _SMALL_PART_BYTES)
    sheet_bytes = min(_SAMPLE_BYTES, _SAMPLE_TOTAL_BYTES // (1 + large_parts))
    copy = io.BytesIO()
    share = 1.0
    strings_kept = None
    with zipfile.ZipFile(copy, "w") as shortened:
        for part in parts:
            with archive.open(part) as stream:
                xml = stream.read(sheet_bytes if _is_sheet(part) else _OTHER_PART_FACTOR * sheet_bytes)
            was_cut = len(xml) < part.file_size
            if _is_sheet(part):
                if was_cut:
                    xml = _close_after_last(xml, b"row", b"sheetData", b"worksheet")
                    share = min(share, len(xml) / part.file_size)
                _checked_extent(xml, _Extent(), limits)
                if strings_kept is not None:
                    xml = _without_later_strings(xml, strings_kept)
            elif was_cut and _is_shared_strings(part):
                xml = _close_after_last(xml, b"si", b"sst")
                strings_kept = xml.count(b"</si>")
            shortened.writestr(part.filename, xml)
    return copy.getvalue(), share


def _close_after_last(xml: bytes, item: bytes, *parents: bytes) -> bytes:
    """Return the XML up to its last whole `item`, and then the end tags of the `parents`."""
    match = re.match(rb"(?s).*</(\w+:|)%b>" % item, xml)
    if not match:
        return xml
    namespace = match[1]
    return match[0] + b"".join(b"</%b%b>" % (namespace, name) for name in parents)


def _without_later_strings(xml: bytes, kept: int) -> bytes:
    """Return a sheet with dots in the cells whose shared string was cut off."""
    return _SHARED.sub(lambda cell: cell[0] if int(cell[1]) < kept else b't="str"><v>...</v>', xml)
