"""What cells of text or lists are about: the principal components of their terms, weighed by IDF."""

from __future__ import annotations

from base64 import b64decode, b64encode
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import BaseModel

from shark_engine.features.terms import CellTerms
from shark_engine.kernels import terms as kernels
from shark_engine.kernels.arrays import F32, F64, I64, Floats
from shark_engine.kernels.simd import LANES
from shark_engine.kernels.terms import COMPONENTS

if TYPE_CHECKING:
    from scipy import sparse

#: Only so many terms are kept, since each is stored in the model with its loadings.
_VOCABULARY = 4096
#: Subspace iteration takes so many rounds, and converges faster with a few axes to spare.
_ITERATIONS = 4
_SPARE_AXES = 8
#: Rounds in which the components turn from small sets of near copies to what many cells share.
_BROADENING_ROUNDS = 4
#: A component is divided by its spread, but never by less than this, which would magnify noise.
_LEAST_SPREAD = 0.01
#: This is added to a cell's squared length, so that one at the very mean, with no direction, stays there.
_SOFTENING = 0.01
#: An eigenvalue under this share of the largest is only rounding.
_ROUNDING = 1e-12
_LARGEST_INT8 = 127


class Content(BaseModel):
    """The direction in which a cell's set of terms leaves the mean, among the principal components."""

    terms: list[int]
    idf: list[float]
    loadings: str  # int8 in Base64, (terms, components)
    step: float  # of the loadings
    mean: list[float]

    @classmethod
    def fit(cls, cells: CellTerms, weights: F64, idf_power: float, whitened_above: float) -> Self:
        """Return the components of these cells. `weights` has a factor for every possible term.

        Components that spread more than `whitened_above` times the first count alike, and the rest fade.
        """
        terms, idf, matrix = _term_matrix(cells, weights, idf_power)
        axes = _whitened(matrix, _principal_axes(matrix), whitened_above)
        for _ in range(_BROADENING_ROUNDS):
            axes = _whitened(matrix, _broadened(matrix, axes), whitened_above)
        step = np.abs(axes).max(initial=1) / _LARGEST_INT8
        loadings = np.rint(axes / step)
        return cls(
            terms=terms.tolist(),
            idf=idf.tolist(),
            loadings=b64encode(loadings.astype(np.int8).tobytes()).decode(),
            step=step,
            mean=(step * (matrix @ loadings).mean(axis=0)).tolist(),
        )

    def beside_shape(self, cells: CellTerms) -> F32:
        """Return a row for each cell: its direction, its shape, and its share of unknown terms."""
        # The vocabulary is numbered from 1, and 0 stands for any other term.
        numbers = np.zeros(2**kernels.TERM_BITS, np.uint16)
        numbers[self.terms] = np.arange(1, len(self.terms) + 1)
        idf = np.array([0, *self.idf], np.float32)
        loadings = np.zeros((len(self.terms) + 1, LANES), np.float32)
        stored = np.frombuffer(b64decode(self.loadings), np.int8).reshape(-1, COMPONENTS)
        loadings[1:, :COMPONENTS] = stored * self.step

        rows = len(cells.shape)
        scores = np.empty((rows, LANES), np.float32)
        unknown = np.empty(rows, np.float32)
        kernels.project(cells.terms, cells.ends, numbers, idf, loadings, scores, unknown)
        directions = _directions(scores[:, :COMPONENTS] - np.array(self.mean, np.float32))
        return np.column_stack([directions, cells.shape, unknown])


def _term_matrix(cells: CellTerms, weights: F64, idf_power: float) -> tuple[I64, F64, sparse.csr_array]:
    """Return the commonest terms of those in two cells or more, their weighed IDF, and the cells.

    The cells are rows of unit length, with a column for each of those terms.
    """
    from scipy import sparse  # slow to import, and only text and lists need it

    rows = len(cells.shape)
    ones = np.ones(len(cells.terms), np.float32)
    counts = sparse.csr_array((ones, cells.terms, cells.ends), (rows, 2**kernels.TERM_BITS)).tocsc()
    counts.sum_duplicates()
    frequencies = np.diff(counts.indptr)  # in how many cells each term is
    repeated = np.flatnonzero(frequencies > 1)
    importance = frequencies[repeated] * weights[repeated] ** 2
    terms = repeated[np.argsort(-importance, kind="stable")[:_VOCABULARY]]
    smooth_idf = 1 + np.log((1 + rows) / (1 + frequencies[terms]))
    idf = np.round(weights[terms] * smooth_idf**idf_power, 2)
    matrix = counts[:, terms].tocsr()
    matrix.data = idf[matrix.indices]
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return terms, idf, matrix


def _principal_axes(matrix: sparse.csr_array) -> F64:
    """Return orthonormal axes that span the first components, by subspace iteration."""
    axes = np.random.default_rng(0).standard_normal((matrix.shape[1], COMPONENTS + _SPARE_AXES))
    for _ in range(_ITERATIONS):
        scores = matrix @ axes
        axes = _orthonormal(matrix.T @ (scores - scores.mean(axis=0)))
    return axes


def _broadened(matrix: sparse.csr_array, axes: F64) -> F64:
    """Return the axes after one more step of that iteration, in which every cell pulls equally hard.

    Least squares spends components on a few cells that are near copies, since their scores are large.
    """
    scores = matrix @ axes
    directions = _directions(scores - scores.mean(axis=0))
    return _orthonormal(matrix.T @ (directions - directions.mean(axis=0)))


def _whitened(matrix: sparse.csr_array, axes: F64, whitened_above: float) -> F64:
    """Return the first principal axes within these orthonormal ones, scaled to more equal spreads."""
    _, rotation = np.linalg.eigh(np.cov(matrix @ axes, rowvar=False, bias=True))
    largest_first = rotation[:, ::-1]
    axes = axes @ largest_first[:, :COMPONENTS]
    spreads = (matrix @ axes).std(axis=0)
    floor = max(whitened_above * spreads[0], _LEAST_SPREAD)
    return np.asarray(axes / np.hypot(spreads, floor))


def _orthonormal(axes: F64) -> F64:
    """Return orthonormal axes with the same span. Those that are not needed for it are zero."""
    eigenvalues, rotation = np.linalg.eigh(axes.T @ axes)
    is_needed = eigenvalues > _ROUNDING * max(eigenvalues[-1], 1)
    lengths = np.sqrt(np.where(is_needed, eigenvalues, np.inf))
    return np.asarray(axes @ (rotation / lengths))


def _directions(scores: Floats) -> Floats:
    """Return the rows at nearly unit length."""
    squared_lengths = np.square(scores).sum(axis=1, keepdims=True)
    return np.asarray(scores / np.sqrt(squared_lengths + _SOFTENING))
