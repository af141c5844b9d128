"""Text and lists as points: the principal components of their terms, weighed by IDF, beside their shape."""

import math
from base64 import b64decode, b64encode
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel
from scipy import sparse

from shark_engine.features.words import term_weights
from shark_engine.kernels import terms as kernels
from shark_engine.kernels.arrays import F32, F64, I32, I64, Floats
from shark_engine.kernels.masking import mask_values
from shark_engine.kernels.simd import LANES
from shark_engine.kernels.strings import LONGEST_TEXT, Bytes, utf8
from shark_engine.kernels.terms import COMPONENTS

LONGEST_LIST = kernels.LONGEST_LIST
_VOCABULARY = 4096
#: The sample that is fitted, and a piece that is read at once, in bytes or items.
_SAMPLE_ROWS, _SAMPLE_SIZE, _PIECE_SIZE = 4096, 400_000, 1_000_000
#: Cells that are alike in all else differ by up to this, so that they can still fill any k.
_FINGERPRINT = 1e-3
#: Shape tells names apart. In longer text it is mostly chance, so it counts for less beyond this many tokens.
_TOKENS_OF_A_NAME = 3
#: If one masked form has this share of the cells and is no sentence, their values are all there is to read.
_ONE_FORM = 0.95
_TIME_OR_DATE = r"\d:\d\d\b|\b\d+[-/]\d\d?[-/]\d|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
#: Rounds in which the components turn from small sets of near copies to what many cells share.
_BROADENING_ROUNDS = 4
#: The places of the measures that are counts, and so are logged.
_LENGTH, _TOKENS, _LONGEST_TOKEN = 0, 6, 7

#: Whether cells are read as they are, or without their numbers, ids and dates.
Reading = Literal["literal", "masked"]


class _Balance(NamedTuple):
    rarity: float  # the power of IDF
    levelled: float  # components that spread more than this share of the first count alike; the rest fade
    shape: float  # the spread of one measure of shape, where content has unit length
    noise: list[float]  # for each measure, then the share of unknown terms: a spread too small to matter


# What is rare in text is often a name. In a list it is what sets the list apart.
_TEXT = _Balance(1.3, 1.0, 0.38, [0.1, 0.1, 0.03, 0.03, 0.03, 0.03, 0.1, 0.1, 0.03])
_LISTS = _Balance(2, 0.4, 0.15, [0.1, 0.03])


class _Read(NamedTuple):
    terms: I32
    ends: I64  # of each cell's terms, after a 0
    shape: F32
    forms: kernels.Hashes  # of the cells as they were read
    hashes: kernels.Hashes  # of the cells as they were sent


class Content(BaseModel):
    """The direction in which a cell's set of terms leaves the mean, among the principal components."""

    terms: list[int]
    idf: list[float]
    loadings: str  # int8 in Base64, (terms, components)
    step: float  # of the loadings
    mean: list[float]

    @classmethod
    def fit(cls, read: _Read, weights: F64, balance: _Balance) -> Self:
        """`weights` has a factor for every possible term."""
        terms, idf, matrix = _weighed(read, weights, balance.rarity)
        axes = _levelled(matrix, _principal_axes(matrix), balance.levelled)
        for _ in range(_BROADENING_ROUNDS):
            axes = _levelled(matrix, _broadened(matrix, axes), balance.levelled)
        step = np.abs(axes).max(initial=1) / 127
        loadings = np.rint(axes / step)
        return cls(
            terms=terms.tolist(),
            idf=idf.tolist(),
            loadings=b64encode(loadings.astype(np.int8).tobytes()).decode(),
            step=step,
            mean=(step * (matrix @ loadings).mean(axis=0)).tolist(),
        )

    def beside_shape(self, read: _Read) -> F32:
        """The direction, the shape, and the share of unknown terms."""
        places = np.zeros(2**kernels.TERM_BITS, np.uint16)
        places[self.terms] = np.arange(1, len(self.terms) + 1)
        loadings = np.zeros((len(self.terms) + 1, LANES), np.float32)
        stored = np.frombuffer(b64decode(self.loadings), np.int8).reshape(-1, COMPONENTS)
        loadings[1:, :COMPONENTS] = stored * self.step
        rows, idf = len(read.shape), np.array([0, *self.idf], np.float32)
        content, unknown = np.empty((rows, LANES), np.float32), np.empty(rows, np.float32)
        kernels.project(read.terms, read.ends, places, idf, loadings, content, unknown)
        directions = _directions(content[:, :COMPONENTS] - np.array(self.mean, np.float32))
        return np.column_stack([directions, read.shape, unknown])


class Embedding(BaseModel):
    reading: Reading = "literal"  # which is that of a stored embedding that names none
    content: Content
    centre: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, cells: pl.Series, *, is_only_feature: bool = False) -> Self:
        """`cells` are String or List(String), without nulls."""
        sample = _sample(cells)
        reading = _reading_for(sample, is_only_feature)
        read = _read(sample, reading)
        is_text = cells.dtype == pl.String
        balance = _text_balance(read) if is_text else _LISTS
        weights = term_weights(sample) if is_text else np.ones(2**kernels.TERM_BITS)
        content = Content.fit(read, weights, balance)
        points = content.beside_shape(read).astype(np.float64)
        scale = np.ones(points.shape[1])
        scale[COMPONENTS:] = balance.shape / np.hypot(points[:, COMPONENTS:].std(axis=0), balance.noise)
        # Two different cells are then 0.7 apart at most, as a root mean square.
        different = points[np.unique(read.forms, return_index=True)[1]]
        scale *= 0.5 / max(math.hypot(*different.std(axis=0) * scale), 1)
        return cls(
            reading=reading, content=content, centre=points.mean(axis=0).tolist(), scale=scale.tolist()
        )

    @property
    def width(self) -> int:
        return len(self.scale)

    def apply(self, cells: pl.Series) -> F32:
        out = np.empty((len(cells), self.width), np.float32)
        centre, scale = np.array([self.centre, self.scale], np.float32)
        cuts = np.flatnonzero(np.diff(_sizes(cells).cumsum() // _PIECE_SIZE, prepend=-1))
        for start, stop in pairwise([*cuts.tolist(), len(cells)]):
            read = _read(cells[start:stop], self.reading)
            np.multiply(self.content.beside_shape(read) - centre, scale, out=out[start:stop])
            # A search gains no more from a feature than the entropy of its first column. That column
            # must not vary with the masked values, or `k=auto` would split a message by them.
            out[start:stop, 0] += _fingerprints(read.forms)
            if self.reading == "masked":
                out[start:stop, 1] += _fingerprints(read.hashes)
        return out


def _fingerprints(hashes: kernels.Hashes) -> F64:
    return np.asarray(_FINGERPRINT * (hashes % 65_521 / 65_521 - 0.5))


def _sizes(cells: pl.Series) -> I64:
    if cells.dtype == pl.String:
        return cells.str.len_bytes().clip(1, LONGEST_TEXT).to_numpy().astype(np.int64)
    return cells.list.len().clip(1, LONGEST_LIST).to_numpy().astype(np.int64)


def _sample(cells: pl.Series) -> pl.Series:
    drawn = cells.gather(np.random.default_rng(0).choice(len(cells), min(len(cells), _SAMPLE_ROWS), False))
    return drawn.filter(_sizes(drawn).cumsum() <= _SAMPLE_SIZE)


def _reading_for(sample: pl.Series, is_only_feature: bool) -> Reading:
    """Values are read where nothing else differs: in ids of one form, or in a lone message without dates."""
    if sample.dtype != pl.String:
        return "literal"
    masked, ends = _masked(*utf8(sample))
    _, rows, counts = np.unique(kernels.hashes(masked, ends), return_index=True, return_counts=True)
    commonest = rows[counts.argmax()]
    if ord(" ") not in masked[ends[commonest] : ends[commonest + 1]]:
        return "literal" if counts.max() >= _ONE_FORM * len(sample) else "masked"
    has_dates = sample.str.contains(_TIME_OR_DATE).any()
    return "literal" if is_only_feature and len(counts) == 1 and not has_dates else "masked"


def _text_balance(read: _Read) -> _Balance:
    tokens = float(np.expm1(np.median(read.shape[:, _TOKENS])))
    return _TEXT._replace(shape=_TEXT.shape * _TOKENS_OF_A_NAME / max(tokens, _TOKENS_OF_A_NAME))


def _masked(data: Bytes, starts: I64) -> tuple[Bytes, I64]:
    masked = np.empty_like(data)
    ends = np.zeros_like(starts)
    mask_values(data, starts, masked, ends)
    return masked[: ends[-1]], ends


def _read(cells: pl.Series, reading: Reading) -> _Read:
    return _read_text(cells, reading) if cells.dtype == pl.String else _read_lists(cells)


def _read_text(cells: pl.Series, reading: Reading) -> _Read:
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
    return _Read(terms[: ends[-1]], ends, shape, forms, hashes)


def _read_lists(cells: pl.Series) -> _Read:
    rows = len(cells)
    ends = np.zeros(rows + 1, np.int64)
    lists = cells.list.head(LONGEST_LIST)
    lengths = lists.list.len().to_numpy()
    np.cumsum(lengths, out=ends[1:])
    items = kernels.hashes(*utf8(lists.filter(lengths > 0).explode()))
    terms, whole = np.empty(3 * ends[-1], np.int32), np.empty(rows, np.uint64)
    kernels.read_lists(items, ends, terms, whole)
    return _Read(terms, 3 * ends, np.log1p(lengths[:, None]).astype(np.float32), whole, whole)


def _weighed(read: _Read, weights: F64, rarity: float) -> tuple[I64, F64, sparse.csr_array]:
    """The commonest terms of those in two cells or more, their weighed IDF, and the cells as unit rows."""
    rows, ones = len(read.shape), np.ones(len(read.terms), np.float32)
    counts = sparse.csr_array((ones, read.terms, read.ends), (rows, 2**kernels.TERM_BITS)).tocsc()
    counts.sum_duplicates()
    cells = np.diff(counts.indptr)
    repeated = np.flatnonzero(cells > 1)
    worth = cells[repeated] * weights[repeated] ** 2
    terms = repeated[np.argsort(-worth, kind="stable")[:_VOCABULARY]]
    idf = np.round(weights[terms] * (1 + np.log((1 + rows) / (1 + cells[terms]))) ** rarity, 2)
    matrix = counts[:, terms].tocsr()
    matrix.data = idf[matrix.indices]
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return terms, idf, matrix


def _principal_axes(matrix: sparse.csr_array) -> F64:
    """Orthonormal axes that span the first components, by subspace iteration."""
    axes = np.random.default_rng(0).standard_normal((matrix.shape[1], COMPONENTS + 8))
    for _ in range(4):
        scores = matrix @ axes
        axes = _orthonormal(matrix.T @ (scores - scores.mean(axis=0)))
    return axes


def _broadened(matrix: sparse.csr_array, axes: F64) -> F64:
    """One more step of that iteration, in which every cell pulls equally hard.

    Least squares spends components on a few cells that are near copies, since their scores are large.
    """
    scores = matrix @ axes
    directions = _directions(scores - scores.mean(axis=0))
    return _orthonormal(matrix.T @ (directions - directions.mean(axis=0)))


def _levelled(matrix: sparse.csr_array, axes: F64, levelled: float) -> F64:
    """The first principal axes within these orthonormal ones, scaled so that their spreads are more alike."""
    _, turn = np.linalg.eigh(np.cov(matrix @ axes, rowvar=False, bias=True))
    axes = axes @ turn[:, ::-1][:, :COMPONENTS]
    spread = (matrix @ axes).std(axis=0)
    return np.asarray(axes / np.hypot(spread, max(levelled * spread[0], 0.01)))


def _orthonormal(axes: F64) -> F64:
    """Orthonormal axes with the same span. Those that are not needed for it are zero."""
    power, turn = np.linalg.eigh(axes.T @ axes)
    return np.asarray(axes @ (turn / np.sqrt(np.where(power > 1e-12 * max(power[-1], 1), power, np.inf))))


def _directions(scores: Floats) -> Floats:
    """The rows at nearly unit length. A cell at the very mean has no direction, and stays there."""
    return np.asarray(scores / np.sqrt(np.square(scores).sum(axis=1, keepdims=True) + 0.01))
