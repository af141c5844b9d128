"""Choosing k, comparing algorithms and measuring the result."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from benchmarks.synthetic import gaussian_clusters
from shark_engine import SHARK, InputError
from shark_engine.catalog import CATALOG
from shark_engine.job.prepare import prepare
from shark_engine.job.run import cluster
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import from_frame, read_table
from tests.engine.finite import assert_finite

RNG = np.random.default_rng(0)


def run(values, **spec):
    return cluster(from_frame(pl.DataFrame(values)), Spec(**spec))


def codes(outcome):
    return [notice.code for notice in outcome.result.warnings]


@pytest.mark.parametrize("noise", [0, 10])
def test_auto_finds_the_true_k(noise):
    values, _ = gaussian_clusters(1000, 20, 7, noise)
    outcome = run(values, k_max=14)
    sweep = outcome.result.k_search
    assert (outcome.result.k, codes(outcome)) == (7, [])
    assert [tried.k for tried in sweep] == list(range(2, 15))
    assert max(sweep, key=lambda tried: tried.score).k == 7
    assert all(tried.objective < tried.kmeans_objective and tried.weight_stability > 0.9 for tried in sweep)
    assert SHARK("auto").fit(values[:400]).n_clusters_ == 7


def test_a_distant_family_does_not_hide_the_others():
    values, _ = gaussian_clusters(1000, 20, 5)
    values[:100] = np.random.default_rng(0).normal(60, 1, (100, 20))
    assert run(values, k_max=12).result.k == 6


@pytest.mark.parametrize(
    "values",
    [RNG.normal(size=(500, 4)), RNG.random((500, 3)), RNG.normal(size=(500, 4)) @ RNG.normal(size=(4, 4))],
)
def test_data_without_clusters_is_said_to_have_none(values):
    outcome = run(values, k_max=8, restarts=2)
    assert (outcome.result.k, codes(outcome)) == (2, ["no_structure"])
    assert outcome.result.k_search[0].weight_stability is None


@pytest.mark.parametrize(("low", "high", "k"), [(2, 5, 5), (12, 15, 12)])
def test_a_choice_at_the_edge_is_flagged(low, high, k):
    outcome = run(gaussian_clusters(1000, 20, 10)[0], k_min=low, k_max=high)
    assert (outcome.result.k, codes(outcome)) == (k, ["k_at_edge"])


def test_auto_stops_at_the_number_of_distinct_rows():
    assert [tried.k for tried in run({"x": [1.5, 5, 9] * 30}).result.k_search] == [2, 3]


@pytest.mark.parametrize(("name", "k"), [("iris", 3), ("wine", 3), ("wdbc", 2), ("new_thyroid", 3)])
def test_auto_on_real_tables(data_folder, name, k):
    assert cluster(read_table(data_folder / f"general/{name}.csv"), Spec()).result.k == k


@pytest.mark.slow
@pytest.mark.parametrize("rows", [300, 9000])
@pytest.mark.parametrize("protocol", ["default", "paper"])
def test_a_comparison_is_the_job_that_the_algorithm_would_have_run(rows, protocol):
    values = gaussian_clusters(rows, 10, 3, 2)[0]
    shared = {"k": 3, "restarts": 2, "protocol": protocol}
    outcome = run(values, compare=list(CATALOG), **shared)
    for other in outcome.result.comparison:
        alone = run(values, algorithm=other.algorithm, **shared)
        assert (other.features, other.metrics) == (alone.result.features, alone.result.metrics)
        assert outcome.compared[other.algorithm].equals(alone.labels)
        agreement = metrics.adjusted_rand_score(alone.labels["cluster"], outcome.labels["cluster"])
        assert other.agreement == pytest.approx(agreement)
        assert (alone.result.clusters[0].weights is not None) == (other.algorithm in ("shark_local", "ewkm"))


@pytest.mark.parametrize("algorithm", CATALOG)
@pytest.mark.parametrize("k", [1, 2, 3])
def test_every_algorithm_copes_with_three_distinct_rows(algorithm, k):
    outcome = run({"x": [1.5, 1.5, 2.5, 9], "y": [True, True, False, False]}, algorithm=algorithm, k=k)
    assert outcome.labels["cluster"].n_unique() == outcome.result.k
    assert outcome.result.k == k or "empty_clusters" in codes(outcome)
    assert_finite(outcome.result.model_dump())


def test_the_metrics_are_scikit_learns():
    values, truth = gaussian_clusters(400, 5, 4)
    outcome = run(pl.DataFrame(values).with_columns(label=truth), algorithm="kmeans", k=4, scaling="none")
    labels, found = outcome.labels["cluster"], outcome.result.metrics
    assert found.silhouette == pytest.approx(metrics.silhouette_score(values, labels), rel=1e-5)
    assert found.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(values, labels), rel=1e-5)
    assert found.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(values, labels), rel=1e-5)
    assert found.ari == pytest.approx(metrics.adjusted_rand_score(truth, labels))


def test_stability_tells_clusters_from_slices():
    assert run(gaussian_clusters(600, 20, 4)[0], k=4).result.metrics.stability > 0.9
    assert run(np.random.default_rng(0).normal(size=(600, 10)), k=4).result.metrics.stability < 0.4


def test_copies_of_a_column_share_one_vote():
    values = np.random.default_rng(0).normal(size=(2000, 70))
    values[:, 1:5] = values[:, :1] * [2, 3, 4, 5]
    votes = prepare(from_frame(pl.DataFrame(values)), Spec()).view(Spec()).matrix.votes
    assert votes == pytest.approx([0.2] * 5 + [1] * 65, rel=0.07)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"params": {"beta": 2}}, "shark has no parameter 'beta'"),
        ({"algorithm": "lwkmeans", "params": {"lamda": 1}}, "Did you mean 'lambda'"),
        ({"algorithm": "wkmeans", "params": {"beta": "auto"}}, "beta must be a number from"),
        ({"compare": [{"algorithm": "kmtd", "params": {"nu": 1}}]}, "nu must be a number from"),
        ({"compare": ["fwsa", {"algorithm": "fwsa"}]}, "each algorithm once"),
        ({"k_min": 5, "k_max": 3}, "below k_min"),
    ],
)
def test_a_bad_spec_is_refused(fields, words):
    with pytest.raises(InputError, match=words):
        parse_options(Spec, fields)
