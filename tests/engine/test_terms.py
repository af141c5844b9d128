import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy

from shark_engine.columns.conversion import LONGEST_TEXT
from shark_engine.kernels.simd import LANES
from shark_engine.kernels.strings import utf8
from shark_engine.kernels.terms import COMPONENTS, MEASURES, project, read_text


def read(*cells):
    data, starts = utf8(pl.Series(cells))
    terms, ends = np.empty(2 * (len(data) + len(cells)), np.int32), np.zeros(len(cells) + 1, np.int64)
    read_text(data, starts, terms, ends, shape := np.empty((len(cells), MEASURES), np.float32))
    return terms[: ends[-1]].tolist(), shape


def test_shape_is_measured():
    _, shape = read("Ab 12-oooo", "", "🦈" * LONGEST_TEXT)
    assert shape[0] == pytest.approx([10, entropy([1] * 6 + [4], base=2), 0.2, 0.1, 0.5, 0.2, 3, 4])
    assert not shape[1].any()
    assert shape[2] == pytest.approx([4 * LONGEST_TEXT, 2, 0, 0, 0, 0, 1, 4 * LONGEST_TEXT])


def test_terms_stay_those_that_stored_models_hold():
    assert read("Ab 7")[0] == read("aB 7")[0] == [248852, 153967, 35653, 259351, 51842, 111557, 161802]


def test_a_projection_counts_each_known_term_once():
    loadings = np.random.default_rng(0).random((3, LANES), np.float32)
    terms, places = np.array([1, 2, 1, 0, 0], np.int32), np.arange(3, dtype=np.uint16)
    content, unknown = np.empty((2, LANES), np.float32), np.empty(2, np.float32)
    project(terms, np.array([0, 4, 5]), places, np.array([0, 3, 4], np.float32), loadings, content, unknown)
    assert content[0, :COMPONENTS] == pytest.approx((0.6 * loadings[1] + 0.8 * loadings[2])[:COMPONENTS])
    assert not content[1].any()
    assert unknown.tolist() == [0.25, 1]
