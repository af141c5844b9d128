"""Cells of text or lists as hashed terms and measures of their shape."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from shark_engine.columns.conversion import LONGEST_LIST, LONGEST_TEXT
from shark_engine.kernels import terms as kernels
from shark_engine.kernels.arrays import F32, I32, I64
from shark_engine.kernels.masking import mask_values
from shark_engine.kernels.strings import Bytes, utf8

#: If one masked form has this share of the cells and is no sentence, their values are all there is to read.
_ONE_FORM = 0.95
_TIME_OR_DATE = r"\d:\d\d\b|\b\d+[-/]\d\d?[-/]\d|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
#: The positions of the measures of shape that are counts, and so are logged.
_LENGTH = 0
_TOKENS = 6
_LONGEST_TOKEN = 7
#: The kernel writes so many terms for each item of a list.
_TERMS_PER_ITEM = 3

#: Whether cells are read as they are, or without their numbers, ids and dates.
Reading = Literal["literal", "masked"]


class CellTerms(NamedTuple):
    terms: I32  # of all the cells, in order
    ends: I64  # of each cell's terms, after a 0
    shape: F32  # (cells, measures)
    forms: kernels.Hashes  # of the cells as they were read
    hashes: kernels.Hashes  # of the cells as they were sent

    @property
    def median_tokens(self) -> float:
        """Return how many tokens a typical cell of text has."""
        return float(np.expm1(np.median(self.shape[:, _TOKENS])))


def read_terms(cells: pl.Series, reading: Reading) -> CellTerms:
    """Return the terms of cells that are String or List(String), without nulls."""
    return _read_text(cells, reading) if cells.dtype == pl.String else _read_lists(cells)


def cell_sizes(cells: pl.Series) -> I64:
    """Return how many bytes or items of each cell are read. An empty cell counts as one."""
    if cells.dtype == pl.String:
        return cells.str.len_bytes().clip(1, LONGEST_TEXT).to_numpy().astype(np.int64)
    return cells.list.len().clip(1, LONGEST_LIST).to_numpy().astype(np.int64)


def choose_reading(sample: pl.Series, is_only_feature: bool) -> Reading:
    """Return how to read cells like these.

    Values are read only where nothing else differs: in ids of one form, or in a lone message without dates.
    """
    if sample.dtype != pl.String:
        return "literal"
    masked, ends = _masked(*utf8(sample))
    _, first_rows, counts = np.unique(kernels.hashes(masked, ends), return_index=True, return_counts=True)
    commonest = first_rows[counts.argmax()]
    is_sentence = ord(" ") in masked[ends[commonest] : ends[commonest + 1]]
    if not is_sentence:
        return "literal" if counts.max() >= _ONE_FORM * len(sample) else "masked"
    has_dates = sample.str.contains(_TIME_OR_DATE).any()
    return "literal" if is_only_feature and len(counts) == 1 and not has_dates else "masked"


def _masked(data: Bytes, starts: I64) -> tuple[Bytes, I64]:
    masked = np.empty_like(data)
    ends = np.zeros_like(starts)
    mask_values(data, starts, masked, ends)
    return masked[: ends[-1]], ends


def _read_text(cells: pl.Series, reading: Reading) -> CellTerms:
    data, starts = utf8(cells)
    hashes = kernels.hashes(data, starts)
    forms = hashes
    if reading == "masked":
        data, starts = _masked(data, starts)
        forms = kernels.hashes(data, starts)
    terms = np.empty(2 * (len(data) + len(cells)), np.int32)
    ends = np.zeros_like(starts)
    shape = np.empty((len(cells), kernels.MEASURES), np.float32)
    kernels.read_text(data, starts, terms, ends, shape)
    counts = [_LENGTH, _TOKENS, _LONGEST_TOKEN]
    shape[:, counts] = np.log1p(shape[:, counts])
    return CellTerms(terms[: ends[-1]], ends, shape, forms, hashes)


def _read_lists(cells: pl.Series) -> CellTerms:
    lists = cells.list.head(LONGEST_LIST)
    lengths = lists.list.len().to_numpy()
    ends = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(lengths, out=ends[1:])
    items = kernels.hashes(*utf8(lists.filter(lengths > 0).explode()))
    terms = np.empty(_TERMS_PER_ITEM * ends[-1], np.int32)
    hashes = np.empty(len(cells), np.uint64)
    kernels.read_lists(items, ends, terms, hashes)
    shape = np.log1p(lengths[:, None]).astype(np.float32)
    return CellTerms(terms, _TERMS_PER_ITEM * ends, shape, hashes, hashes)
