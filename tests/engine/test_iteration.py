from itertools import combinations, pairwise
from math import factorial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.synthetic import gaussian_clusters, range_scaled
from shark_engine.algorithms import kmeans, shark
from shark_engine.algorithms import partition as partitions
from shark_engine.algorithms.lloyd import iterate
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Setup
from shark_engine.algorithms.shark_weights import floored_weighting, paper_weighting
from shark_engine.kernels.simd import FAST_PAIRS
from shark_engine.matrix import from_values, threads
from tests.engine import oracles

quick = settings(max_examples=40, derandomize=True, deadline=None)
seeds = st.integers(0, 10**6)


def stored(values):
    """The matrix, and the float32 values that it holds."""
    matrix = from_values(values)
    return matrix, matrix.dense.astype(np.float64)


def run_from(matrix, centres, rule, passes=300):
    return iterate(Partition(matrix, centres), rule.initial, rule, passes)


@pytest.mark.parametrize(("module", "oracle"), [(shark, oracles.shark), (kmeans, oracles.kmeans)])
@pytest.mark.parametrize(
    "shape", [(101, 3, 2, 0), (1000, 10, 5, 5), (777, 20, 11, 10), (2000, 50, 23, 25), (203, 9, 7, 290)]
)
def test_the_kernel_agrees_with_the_equations(module, oracle, shape):
    k = shape[2]
    matrix, x = stored(range_scaled(gaussian_clusters(*shape)[0]))
    labels, centres, weights = oracle(x, x[:k])
    run = run_from(matrix, x[:k], module.weighting(matrix, Setup(k, True, 300)))
    assert run.converged
    np.testing.assert_array_equal(run.labels, labels)
    np.testing.assert_allclose(run.centres, centres, atol=1e-12)
    np.testing.assert_allclose(run.weights, weights, rtol=1e-9)


def test_four_points_worked_by_hand():
    matrix, x = stored(np.array([[0.0, 0], [1, 2], [10, 0], [11, 2]]))
    run = run_from(matrix, x[[0, 2]], paper_weighting(matrix))
    assert run.labels.tolist() == [0, 0, 1, 1]
    assert run.dispersions.tolist() == [1, 4]
    assert run.weights.tolist() == pytest.approx([0.8, 0.2])
    assert run.objective == pytest.approx(1.6)


def test_shapley_values_over_all_subsets_equal_the_closed_form():
    matrix, x = stored(gaussian_clusters(200, 4, 3, 2)[0])
    run = run_from(matrix, x[:3], paper_weighting(matrix))
    m = x.shape[1]

    def cost(subset):
        return sum(((x[:, v] - run.centres[run.labels, v]) ** 2).sum() for v in subset)

    for v in range(m):
        others = [u for u in range(m) if u != v]
        value = sum(
            factorial(size) * factorial(m - size - 1) / factorial(m) * (cost((*subset, v)) - cost(subset))
            for size in range(m)
            for subset in combinations(others, size)
        )
        assert run.dispersions[v] == pytest.approx(value)


@quick
@given(seeds, st.integers(2, 9))
def test_the_sum_of_logs_never_rises(seed, k):
    rng = np.random.default_rng(seed)
    columns = [rng.normal(size=90), rng.random(90) < 0.2, rng.poisson(0.5, 90), rng.lognormal(0, 2, 90)]
    matrix, _ = stored(np.column_stack(columns))
    rule, centres = floored_weighting(matrix), rng.normal(size=(k, 4))  # some start empty
    criteria = [run_from(matrix, centres, rule, passes).criterion for passes in range(1, 12)]
    assert all(later <= earlier + 1e-9 for earlier, later in pairwise(criteria))


@quick
@given(seeds, st.integers(1, 70), st.integers(1, 12), st.sampled_from([0.0, 1e3, 1e6]))
def test_near_ties_are_settled_as_the_definition_would(seed, rows, k, offset):
    rng = np.random.default_rng(seed)
    matrix, x = stored(rng.integers(3, size=(rows, 5)) + offset)
    centres, weights = rng.integers(3, size=(k, 5)) + offset + 0.0, 2.0 ** rng.integers(-3, 3, 5)
    partition = Partition(matrix, centres)
    partition.assign(weights)
    np.testing.assert_array_equal(partition.labels, oracles.nearest(x, centres, weights))


def test_the_floor_of_equally_likely_levels_is_sheppards_correction():
    matrix, _ = stored(np.tile(np.arange(5.0) * 3, 1000)[:, None])
    assert matrix.floors[0] == pytest.approx(5000 * 3**2 / 12)


def test_the_paper_gives_no_weight_to_a_feature_without_dispersion():
    matrix, x = stored(np.array([[0.1, 0], [0.1, 0.01], [0.7, 1], [0.7, 1.01]]))
    assert run_from(matrix, x[[0, 2]], paper_weighting(matrix)).weights.tolist() == [0, 1]


def test_an_empty_cluster_is_refilled():
    matrix, _ = stored(np.array([[0.0], [1], [2], [9]]))
    run = run_from(matrix, np.array([[1.0], [100], [200]]), floored_weighting(matrix))
    assert sorted(run.sizes) == [1, 1, 2]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    seeds,
    st.integers(1, 400),
    st.sampled_from([1, 2, 7, 64, 301, 1030]),
    st.integers(1, 23),
    st.sampled_from(["normal", "ties", "outlier", "far centres", "uneven"]),
)
def test_screening_in_16_bits_changes_no_label_or_sum(seed, rows, m, k, kind):
    rng = np.random.default_rng(seed)
    values = rng.integers(-1, 2, (rows, m)) * 1.0 if kind == "ties" else rng.normal(size=(rows, m))
    values[0] *= 1e5 if kind == "outlier" else 1
    values *= 10.0 ** rng.integers(-9, 9, m) * (rng.random(m) < 0.8) if kind == "uneven" else 1
    matrix, x = stored(values)
    centres = x[rng.integers(rows, size=k)] * (1e6 if kind == "far centres" else 1)
    weights = 2.0 ** rng.integers(-3, 3, m)
    screened, plain = Partition(matrix, centres), Partition(matrix, centres)
    screened.screens, plain.screens = True, False
    for _ in range(2):
        assert screened.assign(weights) == plain.assign(weights)
        np.testing.assert_array_equal(screened.labels, plain.labels)
        np.testing.assert_array_equal(screened.sums, plain.sums)
        screened.update(), plain.update()


def test_screening_is_given_up_only_where_an_outlier_blinds_it():
    values = gaussian_clusters(2000, 20, 20)[0]
    for outlier, screens in ((1, True), (1e6, False)):
        matrix, x = stored(np.vstack([values, np.full(20, outlier)]))
        partition = Partition(matrix, x[:20])
        partition.screens = True
        partition.assign(np.ones(20))
        assert partition.screens == screens
        np.testing.assert_array_equal(partition.labels, oracles.nearest(x, x[:20], np.ones(20)))


@pytest.fixture
def large(monkeypatch):
    """Have a table of a few thousand rows treated as one that no cache holds, and cut into spans."""
    monkeypatch.setattr(partitions, "_CACHED_CELLS", 0)
    monkeypatch.setattr(threads, "_SPAN_CELLS", 1)
    monkeypatch.setattr(threads, "_FEWEST_ROWS", 1000)


@pytest.mark.parametrize("outlier", [1, 1e6])
@pytest.mark.parametrize("count", [1, 3])
def test_a_large_table_is_screened_in_spans_with_the_same_labels(large, count, outlier):
    values = np.random.default_rng(0).random((3001, 21))
    values[-1] *= outlier
    matrix, x = stored(values)
    weights = np.ones(21)
    with threads.using(count):
        partition = Partition(matrix, x[-17:])
        assert partition.screens == FAST_PAIRS
        for _ in range(3):
            partition.assign(weights)
            np.testing.assert_array_equal(partition.labels, oracles.nearest(x, partition.centres, weights))
            np.testing.assert_allclose(partition.sums, np.eye(17)[partition.labels].T @ x)
            partition.update()
    assert partition.screens == (FAST_PAIRS and outlier == 1)


def test_a_large_table_is_not_copied_in_a_job_or_for_few_clusters_or_for_one_pass(large):
    matrix, x = stored(np.random.default_rng(0).random((2000, 40)))
    assert not Partition(matrix, x[:20]).screens
    with threads.using(1):
        assert not Partition(matrix, x[:10]).screens
        assert not Partition(matrix, x[:20], labels_only=True).screens


@pytest.mark.parametrize("width", [7, 8, 21, 140])
def test_sums_count_each_row_by_its_mass(width):
    rng = np.random.default_rng(width)
    whole, x = stored(rng.normal(size=(99, width)))
    mass = 1 + rng.random(99)
    partition = Partition(whole.subset(np.arange(99), mass), x[:7])
    for first in (0, 7):
        partition.centres = x[first : first + 7]
        partition.assign(np.ones(width))
        np.testing.assert_allclose(partition.sums, np.eye(7)[partition.labels].T * mass @ x, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 7, 8, 13, 32, 301])
def test_packing_keeps_every_value_in_its_place(width, dtype):
    values = np.random.default_rng(width).normal(size=(77, width)).astype(dtype)
    values[[3, 70], -1] = 1e30, -1e30
    matrix = from_values(values)
    np.testing.assert_array_equal(matrix.dense, values.clip(-1e15, 1e15).astype(np.float32))
    assert not matrix.blocks[-1, :, 77 % 32 :].any()


@pytest.mark.parametrize("width", [127, 128, 129, 390])
def test_wide_rows_are_scored_and_summed_across_strips(width):
    matrix, x = stored(np.random.default_rng(width).normal(size=(99, width)))
    partition, weights = Partition(matrix, x[:7]), np.ones(width)
    partition.screens = False
    for first in (0, 7):
        partition.centres = x[first : first + 7]
        partition.assign(weights)
        np.testing.assert_array_equal(partition.labels, oracles.nearest(x, partition.centres, weights))
        np.testing.assert_allclose(partition.sums, np.eye(7)[partition.labels].T @ x, atol=1e-12)
