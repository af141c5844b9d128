"""Small groups that lie far from a large one get clusters of their own; scattered outliers do not."""

import numpy as np
import polars as pl
import pytest

import shark_engine
from shark_engine import SHARK, LocalSHARK
from shark_engine.algorithms.agreement import adjusted_rand

#: The groups' sizes, the columns, and how many standard deviations each centre lies from the origin.
CASES = [
    ((1500, 30, 8), 3, 10),
    ((5000, 500, 100), 8, 10),
    ((500, 500, 7), 3, 10),
    ((400, 10), 2, 12),
    ((5000, 100, 25, 12), 6, 10),
    ((3000, 3000, 15), 12, 10),
    ((30_000, 60, 12), 4, 12),
    ((1000, 20, 20), 30, 14),
]


def blobs(sizes, columns, apart, seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return apart * np.eye(len(sizes), columns)[truth] + rng.normal(size=(len(truth), columns)), truth


def is_recovered(truth, labels):
    """Each group has a cluster of its own. The index alone would forgive losing the smallest."""
    commonest = {np.bincount(labels[truth == group]).argmax() for group in np.unique(truth)}
    return len(commonest) == truth.max() + 1 and adjusted_rand(truth, labels) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("is_k_given", [True, False])
@pytest.mark.parametrize(("sizes", "columns", "apart"), CASES)
def test_each_group_gets_a_cluster(sizes, columns, apart, is_k_given, seed):
    values, truth = blobs(sizes, columns, apart, seed)
    fields = {"k": len(sizes)} if is_k_given else {}
    result, labels, _ = shark_engine.cluster(pl.DataFrame(values), seed=seed, **fields)
    assert result.k == len(sizes)
    assert is_recovered(truth, labels["cluster"].to_numpy())
    assert "no_structure" not in [warning.code for warning in result.warnings]


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("estimator", [SHARK, LocalSHARK])
def test_the_estimators_find_them_too(estimator, k):
    values, truth = blobs((2500, 35, 9), 5, 10, seed=2)
    assert is_recovered(truth, estimator(k, random_state=0).fit_predict(values))


def test_the_chosen_k_has_the_highest_score():
    result = shark_engine.cluster(pl.DataFrame(blobs((3000, 3000, 15), 4, 10, seed=3)[0])).result
    best = max(result.k_search, key=lambda tried: tried.score)
    assert (best.k, best.objective) == (3, result.objective)


def test_a_heavy_tail_is_no_group():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=3000)
    values = 12 * np.eye(3)[truth] + rng.standard_t(4, size=(3000, 3))
    assert adjusted_rand(truth, SHARK(3, random_state=0).fit_predict(values)) > 0.97


@pytest.mark.xfail(reason="Lone outliers as far out as a small group hide the gap around it.", strict=True)
def test_a_small_group_is_found_among_many_lone_outliers():
    values, truth = blobs((2000, 40, 10), 3, 10, seed=0)
    outliers = 30 * np.random.default_rng(1).normal(size=(30, 3))
    labels = SHARK(3, random_state=0).fit_predict(np.vstack([values, outliers]))
    assert is_recovered(truth, labels[: len(truth)])
