import itertools
import re

import numpy as np
import polars as pl
import pytest

from shark_engine.explain.profiles import profiles, rows_by_label, sample_of_each
from shark_engine.features.encoder import FitOptions
from shark_engine.features.encoding import fit_encoding, matrix_of
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import from_frame

NUMBER = r"(-?[\d,.]*\d(?:e-\d+)?)"
RANGE = re.compile(rf"mostly {NUMBER} to {NUMBER}, between others at about {NUMBER} and {NUMBER}")

sizes_and_seeds = pytest.mark.parametrize(("size", "seed"), [(40, 0), (150, 1), (900, 2)])


def groups(centres, sizes, seed, spread=1.0):
    """Gaussian groups in x0, x1 and so on, beside a column of noise, and each row's group."""
    rng = np.random.default_rng(seed)
    centres = np.array(centres, float)
    labels = np.repeat(np.arange(len(centres)), sizes)
    values = centres[labels] + spread * rng.normal(size=(len(labels), centres.shape[1]))
    frame = pl.DataFrame({f"x{at}": column for at, column in enumerate(values.T)})
    return frame.with_columns(noise=rng.random(len(labels))), labels


def described(frame, labels, **uses):
    """The profiles of the given groups, which must all have different summaries."""
    uses = dict.fromkeys(frame.columns, "number") | uses
    encoders = fit_encoding(frame, uses, FitOptions("range", False, "impute"))
    matrix = matrix_of(encoders, frame)
    rows = rows_by_label(labels, labels.max() + 1)
    centres = np.array([matrix.take(group).mean(axis=0, dtype=np.float64) for group in rows])
    sample = sample_of_each(rows)
    found = profiles(matrix, encoders, sample, frame[sample], labels, centres)
    assert len({one.summary for one in found}) == len(found)
    assert all(0 <= feature.score <= 1 for one in found for feature in one.defining)
    return found


def named(profile):
    return {clause.split()[0] for clause in profile.summary.split("; ")}


def assert_true_range(feature, frame, inside):
    low, high, below, above = (float(n.replace(",", "")) for n in RANGE.search(feature.description).groups())
    assert frame[feature.name].filter(inside).is_between(low, high).mean() > 0.8
    assert below < low < feature.inside < high < above


@sizes_and_seeds
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-4, 0), (50, 1e7)])
def test_the_middle_of_three_groups_is_a_range_in_the_columns_units(size, seed, unit, origin):
    frame, labels = groups([[0], [10], [20]], [size, size, 2 * size], seed)
    frame = frame.with_columns(pl.col("x0") * unit + origin)
    lowest, middle, _ = described(frame, labels)
    assert named(middle) == {"x0"}
    assert_true_range(middle.defining[0], frame, labels == 1)
    assert lowest.summary.startswith("x0 about ")


@sizes_and_seeds
def test_a_job_describes_the_middle_group_along_several_columns(size, seed):
    frame, _ = groups([[0, 0, 0], [9, 9, 9], [18, 18, 18]], size, seed)
    outcome = cluster(from_frame(frame), Spec(k=3, seed=seed))
    middle = next(one for one in outcome.result.clusters if 6 < one.center["x0"] < 12)
    assert RANGE.search(middle.summary)
    assert_true_range(middle.defining[0], frame, outcome.labels["cluster"] == middle.id)


@sizes_and_seeds
@pytest.mark.parametrize("around", [4, 7])
def test_the_centre_of_a_ring_is_a_range_in_both_columns(size, seed, around):
    angles = 2 * np.pi * np.arange(around) / around
    frame, labels = groups([[0, 0], *zip(20 * np.cos(angles), 20 * np.sin(angles), strict=True)], size, seed)
    centre = described(frame, labels)[0]
    assert named(centre) == {"x0", "x1"}
    for feature in centre.defining:
        assert_true_range(feature, frame, labels == 0)


@sizes_and_seeds
@pytest.mark.parametrize("side", [3, 5])
def test_every_cell_of_a_grid_names_both_columns(size, seed, side):
    frame, labels = groups(12 * np.array(list(itertools.product(range(side), repeat=2))), size, seed)
    assert all(named(one) == {"x0", "x1"} for one in described(frame, labels))


@sizes_and_seeds
def test_neighbours_are_told_apart_by_a_column_that_is_noise_elsewhere(size, seed):
    frame, labels = groups([[0, -4], [0, 4], [30, 0]], [size, size, 4 * size], seed)
    frame = frame.with_columns(x1=frame["x1"] * np.where(labels == 2, 30, 1))
    for one, value in zip(described(frame, labels), (-4, 4), strict=False):
        assert re.fullmatch(r"x0 about .*; x1 about \S+ against \S+ in a similar cluster", one.summary)
        feature = next(feature for feature in one.defining if feature.name == "x1")
        assert (feature.inside, feature.outside) == pytest.approx((value, -value), abs=0.7)


@sizes_and_seeds
def test_a_combination_of_levels_names_both_categories(size, seed):
    pairs = list(itertools.product(["tcp", "udp", "icmp"], ["allow", "deny"]))
    labels = np.random.default_rng(seed).permutation(np.arange(6 * size) % 6)
    frame = pl.DataFrame(pairs, ["proto", "action"], orient="row")[labels]
    found = described(frame, labels, proto="category", action="category")
    for one, (proto, action) in zip(found, pairs, strict=True):
        assert f"proto is {proto} in 100%" in one.summary
        assert f"action is {action} in 100%" in one.summary


@pytest.mark.parametrize("seed", range(3))
def test_slight_differences_in_many_columns_are_named_together(seed):
    frame, labels = groups([[0] * 30, [0.3] * 30], 400, seed)
    for one in described(frame, labels):
        assert one.summary.startswith("slight differences that add up: x")
        assert len(one.defining) == 3


@pytest.mark.parametrize(("size", "seed"), [(300, 0), (900, 1)])
def test_a_group_within_another_is_told_by_its_spread(size, seed):
    frame, labels = groups([[0], [0]], size, seed)
    inner, outer = described(frame.with_columns(x0=frame["x0"] * np.where(labels, 20, 1)), labels)
    assert re.fullmatch(r"x0 mostly -1\.\d to 1\.\d against -\d\d to \d\d", inner.summary)
    assert re.fullmatch(r"x0 mostly -\d\d to \d\d against -1\.\d to 1\.\d", outer.summary)


def test_missing_cells_are_not_said_to_lie_between_the_others():
    frame, labels = groups([[0], [10], [20], [10]], [100, 60, 100, 5], 0)
    frame = frame.with_columns(x0=pl.when(pl.Series(labels != 1)).then("x0"))
    assert described(frame, labels)[1].summary.startswith("x0 is missing in 100% against 0%")


def test_clusters_of_one_template_are_told_apart_by_their_words():
    labels = np.arange(300) % 3
    forms = ["session opened for alice", "session opened for robert", "disk is full"]
    templates = ["session opened for <*>", "session opened for <*>", "disk is full"]
    frame = pl.DataFrame({"message": forms, "message.template": templates})[labels]
    padded = pl.concat([frame, frame.filter(labels == 2).sample(900, with_replacement=True, seed=0)])
    labels = np.append(labels, [2] * 900)
    encoders = fit_encoding(padded[["message"]], {"message": "text"}, FitOptions("range", False, "impute"))
    matrix = matrix_of(encoders, padded)
    centres = matrix.take(np.arange(3)).astype(np.float64)
    sample = sample_of_each(rows_by_label(labels, 3))
    alice, robert, _ = profiles(matrix, encoders, sample, padded[sample], labels, centres)
    assert "alice" in alice.summary
    assert "robert" in robert.summary


def test_clusters_that_nothing_tells_apart_are_numbered():
    found = described(pl.DataFrame({"x": [1.0, 2.0, 3.0] * 20}), np.arange(60) // 30)
    assert [one.summary[-13:] for one in found] == ["(part 1 of 2)", "(part 2 of 2)"]
