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
from shark_engine.tables.binary.xlsx_strings import copies_in, long_strings, without_later_strings
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.compression import check_size, chunks, open_zip

_CELL_BYTES = 32  # in the parser's grid, filled or not
_SAMPLE_BYTES = 4 * 2**20  # of each sheet
_SAMPLE_TOTAL_BYTES = 24 * 2**20  # shared among the parts that are not small
_SAMPLE_CELLS = 2**21  # of a sheet's grid, filled or not
_SAMPLE_COPIED_BYTES = 8 * 2**20  # of long shared strings in a sheet's cells
_SMALL_PART_BYTES = 2**16
_OTHER_PART_FACTOR = 4  # shared strings and styles serve every sheet, so a sample keeps more of them
_MAX_COLUMN_LETTERS = 8  # far past any limit on columns already
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*([0-9]+)""")
_ROW_TAG = re.compile(rb"""<(?:\w{1,32}:)?row\s[^<>]*?\br=["']([0-9]+)""")
_EMPTY = re.compile(rb"<(?:c|row) [^<>]*/>")  # formatted, but without a value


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
        lengths: dict[int, int] = {}
        for part in filter(_is_shared_strings, archive.infolist()):
            with archive.open(part) as stream:
                lengths = long_strings(chunks(stream))
        for part in archive.infolist():
            if not _is_shared_strings(part):
                _check_part(archive, part, lengths, limits)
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


def _check_part(
    archive: zipfile.ZipFile, part: zipfile.ZipInfo, lengths: dict[int, int], limits: Limits
) -> None:
    """Read a part to its end, which fails if it is longer than it declares, and check a sheet's size.

    `lengths` are those of the long shared strings.
    """
    extent = _Extent()
    copied_bytes = 0
    last_tag = b""  # which may go on in the next chunk
    with archive.open(part) as stream:
        for chunk in chunks(stream):
            if _is_sheet(part):
                extent = _checked_extent(last_tag + chunk, extent, limits)
                copied_bytes += sum(length for _, length in copies_in(chunk, lengths))
                check_size(copied_bytes, limits)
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
    copy = io.BytesIO()
    share = 1.0
    strings_kept = None
    lengths: dict[int, int] = {}
    with zipfile.ZipFile(copy, "w") as shortened:
        for part, size in zip(parts, _sample_sizes(parts), strict=True):
            with archive.open(part) as stream:
                xml = stream.read(size)
            was_cut = len(xml) < part.file_size
            if _is_sheet(part):
                if was_cut:
                    xml = _close_after_last(xml, b"row", b"sheetData", b"worksheet")
                affordable = _affordable_rows(xml, _checked_extent(xml, _Extent(), limits), lengths)
                if was_cut or len(affordable) < len(xml):
                    xml = affordable
                    share = min(share, len(xml) / part.file_size)
                if strings_kept is not None:
                    xml = without_later_strings(xml, strings_kept)
            elif _is_shared_strings(part):
                lengths = long_strings([xml])
                if was_cut:
                    xml = _close_after_last(xml, b"si", b"sst")
                    strings_kept = xml.count(b"</si>") + xml.count(b":si>") // 2
            shortened.writestr(part.filename, xml)
    return copy.getvalue(), share


def _sample_sizes(parts: list[zipfile.ZipInfo]) -> list[int]:
    """Return how many bytes of each part a sample keeps. The shared strings come first among the parts."""
    large_parts = sum(1 for part in parts if part.file_size > _SMALL_PART_BYTES)
    sheet_bytes = min(_SAMPLE_BYTES, _SAMPLE_TOTAL_BYTES // (1 + large_parts))
    sizes = [sheet_bytes if _is_sheet(part) else _OTHER_PART_FACTOR * sheet_bytes for part in parts]
    if parts and _is_shared_strings(parts[0]):  # they hold every sheet's header, so more sheets need no fewer
        sizes[0] = _OTHER_PART_FACTOR * _SAMPLE_BYTES
    return sizes


def _affordable_rows(xml: bytes, extent: _Extent, lengths: dict[int, int]) -> bytes:
    """Return a sheet without the rows that would give a sample too large a grid, or too much text."""
    end = len(xml)
    if extent.rows * extent.columns > _SAMPLE_CELLS:
        last_row = _SAMPLE_CELLS // extent.columns
        end = next((row.start() for row in _ROW_TAG.finditer(xml) if int(row[1]) > last_row), end)
    copied_bytes = 0
    for place, length in copies_in(xml, lengths):
        copied_bytes += length
        if copied_bytes > _SAMPLE_COPIED_BYTES:
            end = min(end, place)
            break
    if end == len(xml) or b"row>" not in xml[:end]:
        return xml
    return _close_after_last(xml[:end], b"row", b"sheetData", b"worksheet")


def _close_after_last(xml: bytes, item: bytes, *parents: bytes) -> bytes:
    """Return the XML up to its last whole `item`, and then the end tags of the `parents`."""
    match = re.match(rb"(?s).*</(\w+:|)%b>" % item, xml)
    if not match:
        return xml
    namespace = match[1]
    return match[0] + b"".join(b"</%b%b>" % (namespace, name) for name in parents)
