"""Profiles, anomalies, predictions, explanations and tracking."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.synthetic import gaussian_clusters
from shark_engine import InputError, Model
from shark_engine.catalog import CATALOG
from shark_engine.explain.explanation import explain
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from tests import following
from tests.engine.test_model import mixed


def run(frame, **spec):
    return cluster(from_frame(pl.DataFrame(frame)), Spec(**spec))


@pytest.fixture(scope="module")
def outcomes():
    return {name: run(mixed(), k=4, algorithm=name) for name in CATALOG}


def test_a_profile_names_what_sets_the_cluster_apart():
    rng = np.random.default_rng(0)
    frame = {
        "flag": ["S0"] * 100 + ["SF"] * 192 + ["S0"] * 8,
        "src_bytes": [0] * 100 + [310, 305, 315, 310] * 50,
        "noise": rng.random(300),
    }
    flood = run(frame, k=2).result.clusters[1]
    assert flood.summary == "src_bytes about 0 against 310; flag is S0 in 100% against 4%"
    assert [(one.inside, one.outside) for one in flood.defining] == [(0, 310), ("S0", "SF")]
    assert [example.row < 100 for example in flood.examples] == [True] * 3


@pytest.mark.slow
@pytest.mark.parametrize("k", [5, 6])
@pytest.mark.parametrize("together", [True, False])
def test_distant_rows_are_the_most_anomalous_even_with_a_centre_of_their_own(k, together):
    values, _ = gaussian_clusters(100_000, 10, 5, 5)
    rng = np.random.default_rng(0)
    values[:30, :10] = rng.normal(25, 0.1, (30, 10)) * (1 if together else rng.choice([-1, 1], (30, 10)))
    outcome = run(values, k=k)
    assert outcome.labels["anomaly"][:30].min() >= 0.99
    if together and k == 6:
        assert [(found.size, found.outlying) for found in outcome.result.clusters if found.outlying] == [
            (30, True)
        ]


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", CATALOG)
def test_the_exported_model_gives_the_training_labels(outcomes, algorithm, tmp_path):
    outcomes[algorithm].model.save(tmp_path / "model.json")
    mixed().write_csv(tmp_path / "rows.csv")
    labels, _ = Model.load(tmp_path / "model.json").predict(tmp_path / "rows.csv")
    assert labels.drop("novel", "unusual").equals(outcomes[algorithm].labels)
    assert not labels["novel"].any()


def test_an_unseen_level_or_a_far_row_is_novel(outcomes):
    rows = mixed()[[0, 0, 0]].with_columns(
        proto=pl.Series(["tcp", "sctp", "tcp"]), rate=pl.Series([0.0, 0, 500])
    )
    labels, warnings = outcomes["shark"].model.predict(rows)
    assert labels["novel"].to_list() == [False, True, True]
    assert (labels["cluster"].null_count(), labels["anomaly"][2], warnings[-1].code) == (
        0,
        1,
        "unseen_levels",
    )


def test_dropped_rows_keep_their_places_in_a_prediction():
    outcome = run(mixed(), k=3, missing="drop")
    assert outcome.model.predict(mixed()).labels.drop("novel", "unusual").equals(outcome.labels)
    assert outcome.model.predict(mixed().filter(pl.col("rate").is_nan())).labels["cluster"].is_null().all()
    assert all(outcome.labels["cluster"][c.examples[0].row] == c.id for c in outcome.result.clusters)


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format_version"):
        Model.load(tmp_path / "model.json")


@pytest.mark.slow
@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(CATALOG)),
    st.integers(0, 299),
    st.integers(0, 2),
    st.sets(st.sampled_from(mixed().columns)),
)
def test_explanations_add_up_and_counterfactuals_land(outcomes, algorithm, row, target, immutable):
    outcome, record = outcomes[algorithm], mixed().row(row, named=True)
    found = explain(outcome.model, outcome.kept.feature_frame[row], target, immutable)
    assert (found.cluster, found.distance) == pytest.approx(outcome.labels.row(row)[2:4])
    assert sum(one.distance_share for one in found.contributions) == pytest.approx(1)
    assert sum(one.margin for one in found.contributions) + found.base_margin == pytest.approx(found.margin)
    changes = {change.name: change.after for change in found.counterfactual.changes}
    assert found.counterfactual.feasible or (immutable and found.cluster != target and not changes)
    if found.counterfactual.feasible:
        assert outcome.model.predict(pl.DataFrame([record | changes])).labels["cluster"][0] == target
    assert not changes.keys() & immutable
    if "bytes" in changes:
        assert (
            isinstance(changes["bytes"], int)
            and mixed()["bytes"].min() <= changes["bytes"] <= mixed()["bytes"].max()
        )


def test_a_counterfactual_stops_just_inside_the_target_and_short_of_the_cluster_beyond():
    outcome = run({"x": [-0.5, 0.5] * 30 + [9.5, 10.5] * 20 + [19.5, 20.5] * 10}, k=3)
    (change,) = explain(outcome.model, outcome.kept.feature_frame[0], 1).counterfactual.changes
    assert (change.before, 5 < change.after < 5.1) == (-0.5, True)


def night(families, seed, rows=300):
    centres = np.random.default_rng(7).normal(0, 1.5, (9, 12))
    rng = np.random.default_rng(seed)
    values = np.concatenate(
        [centres[family] + rng.normal(size=(rows - 20 * family, 12)) for family in families]
    )
    return pl.DataFrame(np.hstack([values, rng.random((len(values), 4))]))


def tracked(first, second, k, next_k):
    with TemporaryDirectory() as folder:
        (before := run(first, k=k)).save(Path(folder))
        after = following.after(Path(folder), pl.DataFrame(second), k=next_k)
    return (
        before.result,
        after.result,
        {name: len(entries) for name, entries in after.result.changes if entries},
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_one_family_comes_and_one_goes_while_columns_change(seed):
    second = (
        night([0, 1, 3, 4, 5], seed + 10, 600).drop("column_0").with_columns(extra=pl.col("column_15") ** 2)
    )
    before, after, counts = tracked(night([0, 1, 2, 3, 4], seed), second, 5, 5)
    assert counts == {"continued": 4, "new": 1, "gone": 1}
    old, new = ([found.key for found in result.clusters] for result in (before, after))
    assert new[:4] == old[:2] + old[3:]
    assert (after.changes.gone[0].before, after.changes.new[0].after) == ([old[2]], [new[4]])
    assert new[4] not in old


def test_a_change_of_k_splits_or_merges():
    assert tracked(night(range(4), 0), night(range(4), 1), 3, 4)[2] == {"continued": 2, "split": 1}
    assert tracked(night(range(4), 0), night(range(4), 1), 4, 3)[2] == {"continued": 2, "merged": 1}


def test_a_distant_newcomer_does_not_disturb_the_others():
    second = pl.concat([night(range(4), 1), night([8], 2) + 50])
    assert tracked(night(range(4), 0), second, 4, 5)[2] == {"continued": 4, "new": 1}
