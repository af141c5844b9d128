"""Each algorithm against a plain transcription of its equations, from the same start."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from sklearn.metrics import adjusted_rand_score

from benchmarks.synthetic import gaussian_clusters, range_scaled
from shark_engine import LWKMeans
from shark_engine.algorithms import ewkm, fwsa, kmtd, lwkmeans, wkmeans
from shark_engine.algorithms.lloyd import iterate
from shark_engine.algorithms.local import iterate_locally
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Setup
from shark_engine.algorithms.shark_weights import local_weighting
from shark_engine.matrix import from_values
from tests.engine import oracles

K, M, N = 4, 9, 603
MATRIX = from_values(range_scaled(gaussian_clusters(N, 6, K, 3)[0]))
X = MATRIX.dense.astype(np.float64)
EQUAL = np.full(M, 1 / M)


def agree(module, params, reweigh, metric=lambda weights: weights):
    labels, centres, weights = oracles.weighted_kmeans(X, X[:K], EQUAL, reweigh, metric)
    rule = module.weighting(MATRIX, Setup(K, True, 300, params))
    run = iterate(Partition(MATRIX, X[:K]), rule.initial, rule, 300)
    np.testing.assert_array_equal(run.labels, labels)
    np.testing.assert_allclose(run.centres, centres, atol=1e-12)
    np.testing.assert_allclose(run.weights, weights, rtol=1e-8)
    return run


def test_fwsa():
    def reweigh(labels, centres, weights):
        between = np.bincount(labels) @ (centres - X.mean(axis=0)) ** 2
        ratio = between / oracles.within(X, labels, centres)
        return (weights + ratio / ratio.sum()) / 2

    agree(fwsa, {}, reweigh)


def test_wkmeans():
    def reweigh(labels, centres, _):
        within = oracles.within(X, labels, centres)
        return 1 / ((within[:, None] / within) ** (1 / 3)).sum(axis=1)

    agree(wkmeans, {"beta": 4}, reweigh, lambda weights: weights**4)


def test_lwkmeans():
    alpha, penalty = 0.1, 0.3 / M**2

    def reweigh(labels, centres, _):
        return (np.maximum(alpha / oracles.within(X, labels, centres) - penalty, 0) / 4) ** (1 / 3)

    run = agree(lwkmeans, {"alpha": alpha, "beta": 4, "lambda": 0.3}, reweigh, lambda w: w**4 + penalty * w)
    assert 0 < (run.weights == 0).sum() < M


def test_a_lambda_that_leaves_no_weight_is_cut_tenfold():
    assert LWKMeans(K, lam=30).fit(X).params_["lambda"] == pytest.approx(0.3)


def test_stability_selection_chooses_a_lambda_that_finds_the_clusters():
    x, truth = gaussian_clusters(400, 10, 3, 5)
    model = LWKMeans(3, lam="auto").fit(x)
    assert 0 < model.params_["lambda"] <= 1 / 15
    assert adjusted_rand_score(truth, model.labels_) > 0.8
    assert model.feature_weights_[:10].mean() > model.feature_weights_[10:].max()


def locally(costs_of):
    """Returns the first labels, the last ones and the last weights."""
    first = labels = oracles.nearest(X, X[:K], EQUAL)
    while True:
        centres = oracles.means(X, labels, K)
        within = np.array([((X[labels == c] - centres[c]) ** 2).sum(axis=0) for c in range(K)])
        weights, costs = costs_of((X[:, None] - centres) ** 2, within, np.bincount(labels))
        if (costs.argmin(axis=1) == labels).all():
            return first.astype(np.int32), labels, weights / weights.sum(axis=1, keepdims=True)
        labels = costs.argmin(axis=1)


def ewkm_costs(squares, within, _):
    weights = softmax(-within / 2, axis=1)
    return weights, (squares * weights).sum(axis=2)


def local_costs(squares, within, sizes):
    floors = MATRIX.floors / N
    variances = 0.9 * within / sizes[:, None] + 0.1 * within.sum(axis=0) / N + floors
    return 1 / variances, ((squares + floors) / variances + np.log(variances)).sum(axis=2) - 2 * np.log(
        sizes / N
    )


@pytest.mark.parametrize(
    ("rule", "costs"), [(ewkm.weighting(2), ewkm_costs), (local_weighting(MATRIX), local_costs)]
)
def test_weights_per_cluster(rule, costs):
    first, labels, weights = locally(costs)
    run = iterate_locally(MATRIX, first, K, rule, 300)
    assert run.converged and run.iterations > 2
    np.testing.assert_array_equal(run.labels, labels)
    np.testing.assert_allclose(run.cluster_weights, weights, rtol=1e-7)


def test_kmtd():
    run = kmtd.fit(MATRIX, X[:K], np.full(K, 1 / K), Setup(K, True, 300, {"nu": 3, "sigma": 0.1}))

    def posterior(centres, shares):
        padded = 3 * 0.1**2 + ((X[:, None] - centres) ** 2).sum(axis=2)
        logs = np.log(shares) - (3 + M) / 2 * np.log(padded)
        return np.exp(logs - logsumexp(logs, axis=1, keepdims=True)), padded

    centres, shares = X[:K], np.full(K, 1 / K)
    for _ in range(run.iterations):
        gamma, padded = posterior(centres, shares)
        centres, shares = (gamma / padded).T @ X / (gamma / padded).sum(axis=0)[:, None], gamma.mean(axis=0)
    np.testing.assert_allclose(run.centres, centres, atol=1e-4)
    np.testing.assert_array_equal(run.labels, posterior(centres, shares)[0].argmax(axis=1))
