import re

import numpy as np
import pytest
import sklearn.cluster
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import shark_engine
from benchmarks.synthetic import NOISE, gaussian_clusters
from shark_engine import SHARK, InputError, KMeans

ESTIMATORS = [getattr(shark_engine, name) for name in shark_engine.__all__]
ESTIMATORS = [estimator for estimator in ESTIMATORS if hasattr(estimator, "fit")]


#: As for scikit-learn's own KMeans. `test_a_weight_is_as_good_as_repeating_the_row` fixes the start.
RANDOM_STARTS = {"check_sample_weight_equivalence_on_dense_data": "Repeated rows draw other starts."}


@pytest.mark.slow
@parametrize_with_checks(
    [estimator(3, n_init=2) for estimator in ESTIMATORS], expected_failed_checks=lambda _: RANDOM_STARTS
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [SHARK, KMeans])
@pytest.mark.parametrize("protocol", ["default", "paper"])
def test_rescaling_a_column_changes_no_label(estimator, protocol):
    x, _ = gaussian_clusters(600, 6, 4, 3)
    model = estimator(4, scaling="range", protocol=protocol)
    np.testing.assert_array_equal(model.fit_predict(x), model.fit_predict(x * np.geomspace(1e-6, 1e9, 9) + 5))


@pytest.mark.parametrize("kind", NOISE)
def test_no_kind_of_noise_takes_over(kind):
    tables = [gaussian_clusters(2000, 20, 5, 10, seed, kind) for seed in range(5)]
    scores = [adjusted_rand_score(truth, SHARK(5).fit_predict(x)) for x, truth in tables]
    assert np.mean(scores) >= 0.95


def test_relocation_finds_all_of_fifty_clusters_from_one_start():
    x, truth = gaussian_clusters(5000, 50, 50, 25)
    model = SHARK(50, n_init=1).fit(x)
    assert adjusted_rand_score(truth, model.labels_) >= 0.99
    assert model.relevance_[:50].min() > model.relevance_[50:].max()


@pytest.mark.parametrize("seed", range(3))
def test_the_sample_keeps_a_small_distant_cluster(seed):
    x, truth = gaussian_clusters(100_000, 20, 5, 10, seed)
    x[:100, :20] = np.random.default_rng(seed).normal(6, 1, (100, 20))
    truth[:100] = 5
    labels = SHARK(6, random_state=seed).fit_predict(x)
    assert np.flatnonzero(labels == 5).tolist() == list(range(100))
    assert adjusted_rand_score(truth, labels) > 0.9


def test_centres_are_in_the_callers_units_and_the_largest_cluster_is_first():
    x, _ = gaussian_clusters(500, 5, 4)
    model = SHARK(4).fit(x * 100 + 7)
    means = [(x * 100 + 7)[model.labels_ == cluster].mean(axis=0) for cluster in range(4)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-3)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    np.testing.assert_array_equal(model.transform(x * 100 + 7).argmin(axis=1), model.labels_)


def test_a_constant_column_gets_no_weight():
    x, _ = gaussian_clusters(200, 3, 2)
    assert SHARK(2).fit(np.column_stack([x, np.full(200, 0.1)])).feature_weights_[3] == 0


def test_a_bad_parameter_is_named():
    with pytest.raises(InputError, match="scaling = 'minmax'"):
        SHARK(2, scaling="minmax").fit(np.eye(3))


def test_init_gives_the_run_that_scikit_learn_makes_from_those_centres():
    x, _ = gaussian_clusters(10_000, 10, 7, 5)
    ours = KMeans(7, init=x[:7], scaling="none").fit(x)
    theirs = sklearn.cluster.KMeans(7, init=x[:7], n_init=1, tol=0).fit(x)
    assert (adjusted_rand_score(ours.labels_, theirs.labels_), ours.n_iter_) == (1, theirs.n_iter_)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_init_is_in_the_callers_units_and_leaves_nothing_to_chance(estimator):
    x = gaussian_clusters(300, 8, 6)[0] * 100 + 7
    one, other = (estimator(6, init=x[:6], random_state=seed).fit(x) for seed in (0, 1))
    np.testing.assert_array_equal(one.cluster_centers_, other.cluster_centers_)
    assert len(set(one.labels_)) == 6


@pytest.mark.parametrize("init", ["k-means++", [[1], [1, 2]], np.eye(3), np.full((2, 3), np.nan)])
def test_unusable_centres_are_refused(init):
    with pytest.raises(InputError, match="init must be"):
        SHARK(2, init=init).fit(np.eye(3))


@pytest.mark.parametrize("seed", range(4))
def test_a_small_distant_cluster_is_not_passed_over_for_a_chance_split(seed):
    x, _ = gaussian_clusters(200_000, 20, 10, 10, seed)
    rng = np.random.default_rng(seed)
    x[:200, :20] = rng.normal(rng.choice([-3, 3], 20), 1, (200, 20))
    labels = SHARK(11, random_state=seed).fit_predict(x)
    assert np.flatnonzero(labels == 10).tolist() == list(range(200))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("scaling", ["auto", "zscore"])
def test_a_weight_is_as_good_as_repeating_the_row(estimator, scaling):
    x, _ = gaussian_clusters(200, 4, 3, 1)
    x[:, 0], x[:, 4] = np.exp(2 * x[:, 0]), x[:, 4] > x[:, 4].mean()
    counts = np.random.default_rng(0).integers(0, 5, 200)
    x[counts.argmin()] = 1e6
    model = estimator(3, init=x[np.flatnonzero(counts)[:3]], scaling=scaling)
    weighted, repeated = clone(model).fit(x, sample_weight=counts), model.fit(x.repeat(counts, axis=0))
    np.testing.assert_array_equal(weighted.labels_.repeat(counts), repeated.labels_)
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(weighted.feature_weights_, repeated.feature_weights_, rtol=1e-3, atol=1e-6)
    assert weighted.score(x, sample_weight=counts) == pytest.approx(model.score(x.repeat(counts, 0)), 1e-3)


@pytest.mark.parametrize("scale", [1, 1e-12])
def test_a_few_heavy_rows_of_a_large_table_get_their_clusters(scale):
    x = np.random.default_rng(0).normal(size=(50_000, 2))
    x[:2], weights = [[0.5, 0.5], [-0.5, -0.5]], np.r_[1e8, 2e8, np.ones(49_998)]
    model = KMeans(2, scaling="none").fit(x, sample_weight=scale * weights)
    np.testing.assert_allclose(model.cluster_centers_, x[[1, 0]], atol=0.01)


@pytest.mark.parametrize("weights", [[1, -1, 1], [0, 0, 0], [1, 1], [1, np.nan, 1]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        SHARK(2).fit(np.eye(3), sample_weight=weights)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_docstring_has_every_parameter_and_attribute(estimator):
    model = estimator(2).fit(np.eye(4))
    documented = set(re.findall(r"(?m)^(\w+) : ", estimator.__doc__))
    assert {name for name in vars(model) if name[0] != "_"} <= documented


def test_one_very_heavy_row_leaves_the_others_their_ranges():
    x, _ = gaussian_clusters(300, 6, 3, 1)
    model = KMeans(1, scaling="range").fit(x, sample_weight=np.r_[1e8, np.ones(299)])
    expected = np.sqrt((((x - x[0]) / np.ptp(x, axis=0)) ** 2).mean(axis=1))
    np.testing.assert_allclose(model.transform(x)[:, 0], expected, atol=1e-4)
