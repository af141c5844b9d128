"""A workbook's parts, held to the limits before the parser sees them.

No library does this. fastexcel builds the whole grid even when asked for five rows, so a 5 kB file with one
far cell aborts the process on an allocation of 256 GB. openpyxl streams rows, but parses every shared string
before the first, so its preview has no bound; it also takes three times as long.
"""

import io
import re
import zipfile
from pathlib import Path

from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.compression import CHUNK_BYTES, check_size, open_zip

_CELL_BYTES = 32  # in the parser's grid, filled or not
_SAMPLE_BYTES = 4 * 2**20  # of each sheet
_SAMPLE_TOTAL = 64 * 2**20
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*([0-9]+)""")
_EMPTY = re.compile(rb"<(?:c|row) [^<>]*/>")  # formatted, but without a value
_SHARED = re.compile(rb't="s"[^<>]*><v>([0-9]+)</v>')


def checked_workbook(path: Path, limits: Limits, *, sample: bool) -> tuple[bytes, float]:
    """The workbook, with long sheets cut short if `sample`, and the share kept of the longest."""
    with path.open("rb") as file, open_zip(file) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), limits, "expands to")
        if sample:
            return _shortened(archive, limits)
        for part in archive.infolist():
            with archive.open(part) as stream:  # fails on a part that is longer than it declares
                extent, tail = (0, 0), b""
                while chunk := stream.read(CHUNK_BYTES):
                    if "sheets/" in part.filename:
                        extent = _checked_extent(tail + chunk, extent, limits)
                        tail = b"<" + chunk.rpartition(b"<")[2]
    return path.read_bytes(), 1.0


def _checked_extent(xml: bytes, extent: tuple[int, int], limits: Limits) -> tuple[int, int]:
    xml = _EMPTY.sub(b"", xml[: xml.rfind(b">") + 1])
    rows = max(extent[0], max(map(int, set(_ROW.findall(xml))), default=0))
    columns = max(extent[1], max(map(column_number, set(_COLUMN.findall(xml))), default=0))
    check_width(columns, limits)
    check_size(rows * columns * _CELL_BYTES, limits, f"spans {rows:,} rows and {columns:,} columns, or")
    return rows, columns


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8].upper())))


def _shortened(archive: zipfile.ZipFile, limits: Limits) -> tuple[bytes, float]:
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    parts.sort(key=lambda part: "sharedStrings" not in part.filename)
    most = min(_SAMPLE_BYTES, _SAMPLE_TOTAL // (1 + sum(part.file_size > 2**16 for part in parts)))
    copy, share, strings = io.BytesIO(), 1.0, None
    with zipfile.ZipFile(copy, "w") as short:
        for part in parts:
            is_sheet = "sheets/" in part.filename
            with archive.open(part) as stream:
                xml = stream.read(most if is_sheet else 4 * most)
            if len(xml) < part.file_size and is_sheet:
                xml = _closed(xml, b"row", b"sheetData", b"worksheet")
                share = min(share, len(xml) / part.file_size)
            elif len(xml) < part.file_size and "sharedStrings" in part.filename:
                xml = _closed(xml, b"si", b"sst")
                strings = xml.count(b"</si>")
            if is_sheet:
                _checked_extent(xml, (0, 0), limits)
                xml = xml if strings is None else _without_later_strings(xml, strings)
            short.writestr(part.filename, xml)
    return copy.getvalue(), share


def _closed(xml: bytes, item: bytes, *parents: bytes) -> bytes:
    """The XML up to its last whole item."""
    last = re.match(rb"(?s).*</(\w+:|)%b>" % item, xml)
    return last[0] + b"".join(b"</%b%b>" % (last[1], name) for name in parents) if last else xml


def _without_later_strings(xml: bytes, kept: int) -> bytes:
    return _SHARED.sub(lambda cell: cell[0] if int(cell[1]) < kept else b't="str"><v>...</v>', xml)
