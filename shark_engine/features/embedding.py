"""Text and lists as points: their content beside their shape, each scaled to count as much as it should."""

import math
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.features.content import Content
from shark_engine.features.terms import CellTerms, Reading, cell_sizes, choose_reading, read_terms
from shark_engine.features.words import term_weights
from shark_engine.kernels.arrays import F32, F64
from shark_engine.kernels.terms import COMPONENTS, TERM_BITS, Hashes

#: The sample that is fitted has at most so many cells, and so many bytes or items in all.
_SAMPLE_ROWS = 4096
_SAMPLE_SIZE = 400_000
#: So many bytes or items are read at once, to bound the memory of their terms.
_PIECE_SIZE = 1_000_000
#: Cells that are alike in all else differ by up to this, so that they can still fill any k.
_FINGERPRINT = 1e-3
#: A fingerprint has so many values: the largest prime of 16 bits.
_FINGERPRINTS = 65_521
#: The most that different cells spread. Two of them are then 0.7 apart at most, as a root mean square.
_MOST_SPREAD = 0.5
#: Shape tells names apart. In longer text it is mostly chance, so it counts for less beyond this many tokens.
_TOKENS_OF_A_NAME = 3


class _Tuning(NamedTuple):
    idf_power: float
    whitened_above: float  # see `Content.fit`
    shape_spread: float  # of one measure of shape, where content has unit length
    noise: list[float]  # for each measure, then the share of unknown terms: a spread too small to matter


# What is rare in text is often a name. In a list it is what sets the list apart.
_TEXT = _Tuning(
    idf_power=1.3,
    whitened_above=1.0,
    shape_spread=0.38,
    noise=[0.1, 0.1, 0.03, 0.03, 0.03, 0.03, 0.1, 0.1, 0.03],
)
_LISTS = _Tuning(idf_power=2, whitened_above=0.4, shape_spread=0.15, noise=[0.1, 0.03])


class Embedding(BaseModel):
    reading: Reading = "literal"  # which is that of a stored embedding that names none
    content: Content
    centre: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, cells: pl.Series, *, is_only_feature: bool = False) -> Self:
        """Return the embedding of cells that are String or List(String), without nulls."""
        sample = _sample(cells)
        reading = choose_reading(sample, is_only_feature)
        terms = read_terms(sample, reading)
        if cells.dtype == pl.String:
            tuning = _text_tuning(terms)
            weights = term_weights(sample)
        else:
            tuning = _LISTS
            weights = np.ones(2**TERM_BITS)
        content = Content.fit(terms, weights, tuning.idf_power, tuning.whitened_above)
        points = content.beside_shape(terms).astype(np.float64)
        centre = points.mean(axis=0)
        scale = _scale(points, terms.forms, tuning)
        return cls(reading=reading, content=content, centre=centre.tolist(), scale=scale.tolist())

    @property
    def width(self) -> int:
        return len(self.scale)

    def apply(self, cells: pl.Series) -> F32:
        """Return the cells as points, (cells, width)."""
        points = np.empty((len(cells), self.width), np.float32)
        centre = np.array(self.centre, np.float32)
        scale = np.array(self.scale, np.float32)
        piece_of_cell = cell_sizes(cells).cumsum() // _PIECE_SIZE
        starts = np.flatnonzero(np.diff(piece_of_cell, prepend=-1))
        for start, stop in pairwise([*starts.tolist(), len(cells)]):
            terms = read_terms(cells[start:stop], self.reading)
            np.multiply(self.content.beside_shape(terms) - centre, scale, out=points[start:stop])
            # A search gains no more from a feature than the entropy of its first column. That column
            # must not vary with the masked values, or `k=auto` would split a message by them.
            points[start:stop, 0] += _fingerprints(terms.forms)
            if self.reading == "masked":
                points[start:stop, 1] += _fingerprints(terms.hashes)
        return points


def _sample(cells: pl.Series) -> pl.Series:
    rows = np.random.default_rng(0).choice(len(cells), min(len(cells), _SAMPLE_ROWS), replace=False)
    drawn = cells.gather(rows)
    return drawn.filter(cell_sizes(drawn).cumsum() <= _SAMPLE_SIZE)


def _text_tuning(terms: CellTerms) -> _Tuning:
    tokens = max(terms.median_tokens, _TOKENS_OF_A_NAME)
    return _TEXT._replace(shape_spread=_TEXT.shape_spread * _TOKENS_OF_A_NAME / tokens)


def _scale(points: F64, forms: Hashes, tuning: _Tuning) -> F64:
    """Return a factor for each column of `points`, whose cells have these `forms`."""
    scale = np.ones(points.shape[1])
    shape_spreads = points[:, COMPONENTS:].std(axis=0)
    scale[COMPONENTS:] = tuning.shape_spread / np.hypot(shape_spreads, tuning.noise)
    _, distinct_rows = np.unique(forms, return_index=True)
    spreads = points[distinct_rows].std(axis=0) * scale
    scale *= _MOST_SPREAD / max(math.hypot(*spreads), 1)
    return scale


def _fingerprints(hashes: Hashes) -> F64:
    """Return a tiny offset around 0 for each hash."""
    return np.asarray(_FINGERPRINT * (hashes % _FINGERPRINTS / _FINGERPRINTS - 0.5))
