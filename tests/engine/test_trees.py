from itertools import combinations

import numpy as np
import polars as pl
import pytest

from benchmarks.synthetic import gaussian_clusters
from shark_engine import SHARK, Model
from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.algorithms.tree import grow, shape_measure
from shark_engine.explain.explanation import explain
from shark_engine.job.run import cluster
from shark_engine.matrix import from_values
from shark_engine.model.anomaly import share_below
from shark_engine.model.neighbours import SmallClusters
from shark_engine.progress import SILENT
from shark_engine.spec import Spec
from shark_engine.tables import from_frame


def run(values, **spec):
    return cluster(from_frame(pl.DataFrame(values)), Spec(**spec))


def test_each_merge_is_the_cheapest_and_keeps_the_sums():
    values = gaussian_clusters(600, 3, 4)[0]
    matrix = from_values(values)
    tree = grow(matrix, 12, np.random.default_rng(0), SILENT)
    cuts = list(tree.cuts(50))
    prior = 2 * cuts[-1].within.sum(axis=0) / 600

    def cost(within, size):
        return size * (np.log((within + prior) / (size + 2) + matrix.floors / 600).sum() - np.log(size))

    def loss(cut, a, b):
        size = cut.sizes[a] + cut.sizes[b]
        between = cut.sizes[a] * cut.sizes[b] / size * (cut.means[a] - cut.means[b]) ** 2
        apart = cost(cut.within[a], cut.sizes[a]) + cost(cut.within[b], cut.sizes[b])
        return cost(cut.within[a] + cut.within[b] + between, size) - apart

    assert [len(cut.sizes) for cut in cuts] == list(range(1, 13))
    assert cuts[0].within[0] == pytest.approx(600 * values.var(axis=0), rel=1e-4)
    for k, cut in enumerate(cuts[1:], 2):  # a cut ends with the two that the next merge joins
        assert loss(cut, -2, -1) == pytest.approx(min(loss(cut, *pair) for pair in combinations(range(k), 2)))
    one = shape_measure(matrix)(cuts[0])
    assert one == pytest.approx((np.log(values.var(axis=0)).sum(), 0), abs=1e-3)


def test_a_small_tight_cluster_outlasts_the_halves_of_a_diffuse_one():
    rng = np.random.default_rng(0)
    values = np.vstack([rng.normal(size=(2000, 3)), rng.normal((6, 0, 0), 0.05, (100, 3))])
    model = SHARK(2).fit(values)
    assert adjusted_rand(np.arange(2100) // 2000, model.labels_) > 0.6
    assert len(set(model.labels_[2000:])) == 1
    again = SHARK(2, init=model.cluster_centers_).fit(values)
    assert adjusted_rand(model.labels_, again.labels_) > 0.9


def test_one_row_in_a_thousand_gets_a_cluster():
    rng, (values, _) = np.random.default_rng(1), gaussian_clusters(200_000, 20, 10, 10, seed=1)
    values[:200, :20] = rng.normal(10 / np.sqrt(20) * rng.choice([-1, 1], 20), 1, (200, 20))
    labels = SHARK(11).fit(values).labels_
    assert (labels[:200] == labels[0]).sum() >= 190
    assert (labels == labels[0]).sum() <= 210


@pytest.mark.parametrize("algorithm", ["shark", "shark_local", "kmeans", "fwsa", "wkmeans"])
def test_trees_choose_k_and_then_give_the_clusters_of_that_k(algorithm):
    values = gaussian_clusters(600, 20, 4)[0]
    chosen, given = run(values, algorithm=algorithm), run(values, algorithm=algorithm, k=4)
    sweep = chosen.result.k_search
    assert chosen.labels.equals(given.labels)
    assert [tried.k for tried in sweep] == list(range(2, 26))
    assert None not in [value for tried in sweep for value in dict(tried).values()]
    assert max(sweep, key=lambda tried: tried.score).objective == chosen.result.objective


def test_anomaly_sees_a_hole_that_a_few_centres_miss(tmp_path):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    frame = pl.DataFrame({"x": np.cos(angles), "y": np.sin(angles)})
    frame = pl.concat([pl.DataFrame({"x": [0.0], "y": [0.0]}), frame])
    outcome = run(frame, k=1)
    assert outcome.labels["anomaly"][0] > 0.999 > 0.01 > outcome.labels["distance"][0]
    outcome.model.save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    predicted = model.predict(frame).labels["anomaly"]
    assert (predicted - outcome.labels["anomaly"]).abs().max() < 0.003
    assert explain(model, frame[:1], None, []).anomaly == predicted[0]


def test_odd_rows_do_not_vouch_for_one_another():
    values = gaussian_clusters(2000, 5, 3)[0]
    values[:30] = 9
    assert run(values, k=4).labels["anomaly"][:30].min() > 0.98


def test_the_anomaly_curve_holds_just_past_a_flood():
    scores = np.random.default_rng(0).normal(size=9000)
    scores[:4000] = 0.3
    shares, curve = share_below(scores)
    assert np.abs(np.interp(scores, *np.array(curve).T) - shares).max() < 0.002


def test_small_clusters_that_cost_the_same_all_count():
    small = SmallClusters(
        shares=[0.03, 0.03, 0.94], centers=[[-1], [1], [9]], weights=[[1]] * 3, offsets=[0] * 3
    )
    assert small.unusualness(from_values(np.zeros((1, 1)))) == pytest.approx([1])
    assert small.against(np.zeros(1), np.zeros(1, np.int32))[0] == pytest.approx([1])


def test_a_k_min_past_the_elbow_is_chosen_with_a_warning():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 4)) + 6 * rng.normal(size=(4, 4))[np.arange(150) % 4]
    result = run(values, k_min=10, k_max=20).result
    assert (result.k, [notice.code for notice in result.warnings]) == (10, ["k_at_edge"])


def test_a_run_from_given_centres_has_the_criterion_of_a_search():
    model = SHARK(4).fit(values := gaussian_clusters(600, 20, 4)[0])
    assert SHARK(4, init=model.cluster_centers_).fit(values).criterion_ == pytest.approx(model.criterion_)


def test_a_summary_leaves_out_the_code_of_a_text():
    words = ["scan", "login", "beacon", "exploit", "tunnel", "policy"]
    names = [f"ET {a} attempt seen after {b} on the host" for a in words for b in words]
    rules = np.concatenate([np.zeros(300, int), np.arange(360) % 36])
    frame = pl.DataFrame({"signature": [names[rule] for rule in rules], "signature_id": 2400000 + rules})
    for one in run(frame, k=4, text=["signature"], categorical=["signature_id"]).result.clusters:
        assert [feature.name for feature in one.defining] == ["signature"]
