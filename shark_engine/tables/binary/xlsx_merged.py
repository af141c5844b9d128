"""A sheet's merged cells, which the workbook's parser does not report."""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from shark_engine.tables.binary.xlsx_parts import column_number
from shark_engine.tables.io.compression import CHUNK_BYTES, open_zip

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']""")
_LONGEST_TAG = 64  # bytes that may lie across two chunks


class Merge(NamedTuple):
    """Rows and columns count from 0, and the ends are exclusive."""

    top: int
    bottom: int
    left: int
    right: int


def read_merges(path: Path, sheet: str, rows: int) -> list[Merge]:
    """Return the ranges that begin in the sheet's first `rows` rows. They are listed after all its cells."""
    merges: dict[Merge, None] = {}
    with path.open("rb") as file, open_zip(file) as archive, archive.open(_part(archive, sheet)) as stream:
        xml = b""
        for chunk in iter(lambda: stream.read(CHUNK_BYTES), b""):
            xml = xml[-_LONGEST_TAG:] + chunk
            for left, top, right, bottom in _MERGE.findall(xml):
                if int(top) <= rows:
                    merge = Merge(int(top) - 1, int(bottom), column_number(left) - 1, column_number(right))
                    merges[merge] = None
    return list(merges)


def _part(archive: zipfile.ZipFile, sheet: str) -> str:
    """Return the name of the sheet's file in the archive."""
    files = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    book = ElementTree.fromstring(archive.read(files["xl/workbook.xml"]))
    links = ElementTree.fromstring(archive.read(files["xl/_rels/workbook.xml.rels"]))
    entry = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return files["xl/" + target.lower().lstrip("/").removeprefix("xl/")]


def with_merges_filled(cells: pl.DataFrame, places: list[int], merges: list[Merge]) -> pl.DataFrame:
    """Return the cells with each merged value in all its range. `places` are the columns' in the sheet."""
    if not merges:
        return cells
    counts = cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    sources = np.arange(cells.width * cells.height).reshape(cells.width, cells.height)
    room = sources.size  # ranges never overlap in a sound workbook
    for merge in merges:
        left, right = np.searchsorted(places, [merge.left, merge.right])
        if left >= right or places[left] != merge.left or merge.top < 0:
            continue
        is_title = right - left > 1 and counts[merge.top] == 1
        covered = sources[left:right, merge.top : merge.bottom]
        if not is_title and covered.size <= room:
            room -= covered.size
            covered[:] = left * cells.height + merge.top
    stacked = pl.concat(cells.get_columns())
    return pl.DataFrame(
        stacked.gather(rows).alias(name) for name, rows in zip(cells.columns, sources, strict=True)
    )
