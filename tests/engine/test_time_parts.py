"""`NAME.age_days`, `NAME.hour` and `NAME.weekday`."""

from datetime import datetime, time, timedelta

import numpy as np
import polars as pl
import pytest

from shark_engine import InputError, Model, cluster
from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.explain.counterfactual import least_change
from shark_engine.explain.explanation import explain
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, from_frame
from shark_engine.transform.shape import shape

MONDAY = datetime(2025, 3, 3)


def table(days, hours=0, spelling="%Y-%m-%dT%H:%M:%SZ", seed=0):
    pairs = zip(*np.broadcast_arrays(days, hours), strict=True)
    times = [
        (MONDAY + timedelta(days=float(day), hours=float(hour))).strftime(spelling) for day, hour in pairs
    ]
    return pl.DataFrame({"at": times, "spend": np.random.default_rng(seed).normal(50, 5, len(times))})


def derived(cells, part, **options):
    frame = pl.DataFrame({"at": cells, "size": range(len(cells))})
    shaped = shape(from_frame(frame, ReadOptions(**options)), Spec(features=[f"at.{part}", "size"]))
    return shaped.rows.frame[f"at.{part}"].to_list()


def agreement(truth, labels):
    return adjusted_rand(truth, labels["cluster"].to_numpy())


def test_the_parts_of_times_worked_by_hand():
    cells = ["2025-03-02T23:30:00Z", None, "2025-03-04T11:30:00Z"]
    assert derived(cells, "age_days") == [1.5, None, 0]
    assert derived(cells, "hour") == [23, None, 11]
    assert derived(cells, "weekday") == [7, None, 2]
    assert derived(cells, "hour", time_zone="Asia/Tokyo") == [8, None, 20]
    assert derived(cells, "weekday", time_zone="Asia/Tokyo") == [1, None, 2]


@pytest.mark.parametrize(
    "cells",
    [
        ["30/03/2025 01:15", "30/03/2025 22:00"],
        [datetime(2025, 3, 30, 1, 15), datetime(2025, 3, 30, 22)],
        [1743293700, 1743364800],
        ["1:15 AM", "10:00 PM"],
        [time(1, 15), time(22)],
    ],
)
def test_an_hour_is_local_in_any_spelling(cells):
    assert derived(cells, "hour", time_zone="Europe/Berlin") == [1, 22]


@pytest.mark.slow
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%b %d, %Y"])
@pytest.mark.parametrize("rows", [90, 2000])
def test_ages_make_clusters(rows, spelling):
    rng = np.random.default_rng(rows)
    truth = rng.integers(3, size=rows)
    frame = table(-200 * truth - rng.integers(20, size=rows), spelling=spelling)
    assert agreement(truth, cluster(frame, features=["at.age_days", "spend"]).labels) == 1


@pytest.mark.parametrize("field", [{"features": ["at.hour", "spend"]}, {"numeric": ["at.hour"]}])
@pytest.mark.parametrize("rows", [120, 3000])
def test_a_night_that_spans_midnight_is_one_cluster(rows, field):
    rng = np.random.default_rng(rows)
    truth = rng.integers(2, size=rows)
    frame = table(rng.integers(60, size=rows), 12 * truth + rng.uniform(-2, 2, rows))
    result, labels, _ = cluster(frame, **field)
    assert agreement(truth, labels) == 1
    assert {one.summary for one in result.clusters} == {
        "at.hour is 22 to 1 in 100% against 0%",
        "at.hour is 10 to 13 in 100% against 0%",
    }
    assert all(one.rule.precision == one.rule.recall == 1 for one in result.clusters)


def test_sunday_lies_next_to_monday():
    rng = np.random.default_rng(0)
    weekday = rng.choice([6, 0, 2, 3], 600)  # days after Monday
    result, labels, _ = cluster(table(7 * rng.integers(9, size=600) + weekday), k=2, features=["at.weekday"])
    assert agreement(np.isin(weekday, [6, 0]).astype(int), labels) == 1
    assert "at.weekday is Sunday to Monday in 100% against 0%" in [one.summary for one in result.clusters]


def test_random_hours_and_weekdays_fade():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    frame = table(rng.uniform(0, 70, 900)).with_columns(spend=pl.col("spend") + 40 * truth)
    labels = cluster(frame, features=["at.hour", "at.weekday", "spend"], k=3).labels
    assert agreement(truth, labels) > 0.98


def test_a_part_in_a_condition_is_no_feature():
    result, labels, _ = cluster(table(np.arange(70)), k=2, where={"at.weekday": [6, 7]})
    assert [feature.name for feature in result.features] == ["spend"]
    assert labels["cluster"].is_not_null().to_list() == [day % 7 > 4 for day in range(70)]


def test_groups_have_their_median_age_and_commonest_hour():
    rng = np.random.default_rng(0)
    customer = rng.integers(60, size=1200)
    frame = table(-300 * (customer % 2) - rng.integers(9, size=1200), 12 * (customer % 2) + customer % 3 - 1)
    frame = frame.with_columns(customer=customer)
    result, labels, model = cluster(frame, group_by=["customer"], features=["at.age_days", "at.hour"], k=2)
    transforms = {feature.name: feature.transform for feature in result.features}
    assert (transforms["at.age_days.median"], transforms["at.hour.top"]) == ("range", "circle")
    assert "at.age_days.sum" not in transforms
    assert agreement(labels["id"].cast(int).to_numpy() % 2, labels) == 1
    assert model.predict(frame).labels["cluster"].equals(labels["cluster"])
    assert cluster(frame, group_by=["at.hour"], k=2).result.rows == 6


def test_a_saved_model_counts_ages_from_the_fitted_table(tmp_path):
    days = np.repeat([0, -300], 50) - np.arange(100) % 25
    frame = table(days, np.arange(100) % 3, spelling="%d/%m/%Y %H:%M")
    _, labels, model = cluster(frame, k=2, features=["at.age_days", "at.hour"])
    model.save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    # Alone, this old row would be the latest, and its day and month could be swapped.
    assert frame["at"][50] == "07/05/2024 02:00"
    predicted = model.predict(frame[50:51]).labels
    assert predicted["cluster"][0] == labels["cluster"][50]
    assert predicted["distance"][0] == pytest.approx(labels["distance"][50], abs=1e-4)
    assert (
        explain(model, model.columns_of(model.read(frame[50:51])).frame, None, []).cluster
        == labels["cluster"][50]
    )


def test_a_model_needs_the_source_of_a_part_and_can_hold_it_still():
    frame = table(0, np.tile([2, 3, 14, 15], 20))
    _, labels, model = cluster(frame, k=2, features=["at.hour", "spend"])
    assert model.predict(frame.to_pandas()).labels["cluster"].equals(labels["cluster"])
    with pytest.raises(InputError, match="lacks the model's column 'at'"):
        model.predict(frame.drop("at"))
    row = model.columns_of(model.read(frame[:1])).frame
    target = [one.id for one in model.clusters].index(labels["cluster"][2])
    assert list(least_change(model, row, target, [])) == ["at.hour"]
    assert "at.hour" not in (least_change(model, row, target, ["at"]) or {})


def test_a_sent_column_of_that_name_is_kept():
    frame = table(np.arange(40)).with_columns(pl.Series("at.hour", np.arange(40) % 2 * 100.5))
    result = cluster(frame, k=2, features=["at.hour"]).result
    assert sorted(one.center["at.hour"] for one in result.clusters) == pytest.approx([0, 100.5])


@pytest.mark.parametrize(
    ("cells", "part"), [(["red", "blue"], "hour"), ([3.5, 40], "hour"), (["10:15", "11:20"], "weekday")]
)
def test_a_column_without_dates_is_refused_by_name(cells, part):
    with pytest.raises(InputError, match=f"'at.{part}' needs dates in 'at'") as caught:
        derived(cells, part)
    assert caught.value.code == "no_time"
