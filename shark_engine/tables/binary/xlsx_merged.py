"""A sheet's merged cells, which the workbook's parser does not report."""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from shark_engine.tables.binary.xlsx_parts import column_number
from shark_engine.tables.io.compression import chunks, open_zip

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
    merges = []
    xml = b""
    with (
        path.open("rb") as file,
        open_zip(file) as archive,
        archive.open(_sheet_file(archive, sheet)) as stream,
    ):
        for chunk in chunks(stream):
            xml = xml[-_LONGEST_TAG:] + chunk
            merges += [merge for merge in _merges_in(xml) if merge.top < rows]
    return list(dict.fromkeys(merges))  # one near the end of a chunk is found twice


def _merges_in(xml: bytes) -> list[Merge]:
    return [
        Merge(int(top) - 1, int(bottom), column_number(left) - 1, column_number(right))
        for left, top, right, bottom in _MERGE.findall(xml)
    ]


def _sheet_file(archive: zipfile.ZipFile, sheet: str) -> str:
    """Return the name of the sheet's file in the archive."""
    files = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    book = ElementTree.fromstring(archive.read(files["xl/workbook.xml"]))
    links = ElementTree.fromstring(archive.read(files["xl/_rels/workbook.xml.rels"]))
    entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link_id = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
    return files["xl/" + target.lower().lstrip("/").removeprefix("xl/")]


def count_cells_per_row(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()


def with_merges_filled(cells: pl.DataFrame, positions: list[int], merges: list[Merge]) -> pl.DataFrame:
    """Return the cells with each merged value in all its range. `positions` are their columns' indices."""
    if not merges:
        return cells
    row_widths = count_cells_per_row(cells).to_numpy()
    # For each cell, by column and row, where its value is among all the columns laid end to end.
    origins = np.arange(cells.width * cells.height).reshape(cells.width, cells.height)
    unfilled = origins.size  # this bounds the work, as ranges never overlap in a sound workbook
    for merge in merges:
        left, right = np.searchsorted(positions, [merge.left, merge.right])
        if left >= right or positions[left] != merge.left or merge.top < 0:
            continue
        is_title = right - left > 1 and row_widths[merge.top] == 1
        covered = origins[left:right, merge.top : merge.bottom]
        if not is_title and covered.size <= unfilled:
            unfilled -= covered.size
            covered[:] = left * cells.height + merge.top
    end_to_end = pl.concat(cells.get_columns(), rechunk=True)
    return pl.DataFrame(
        end_to_end[indices].alias(name) for name, indices in zip(cells.columns, origins, strict=True)
    )
