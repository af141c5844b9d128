"""Noise of every kind fades with no options, and the result says which votes were cut or shared."""

import numpy as np
import polars as pl
import pytest

import shark_engine
from shark_engine import SHARK, LocalSHARK
from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.features.influence import limit_influence
from shark_engine.features.probe import Traits
from shark_engine.matrix import from_values

#: Rows, informative columns, clusters.
SHAPES = [(240, 3, 3), (900, 4, 4), (6000, 8, 3)]


def groups(rng, rows, columns, k, apart=6.0):
    truth = rng.integers(k, size=rows)
    values = apart * np.eye(k, columns)[truth] + rng.normal(size=(rows, columns))
    return {f"m{column}": values[:, column] for column in range(columns)}, truth


def levels(rng, rows, count):
    return rng.choice([f"level {letter}" for letter in "abcdefghijklmnop"[:count]], rows)


def one_category(rng, rows):
    return {"branch": levels(rng, rows, 5)}


def several_categories(rng, rows):
    return {f"c{count}": levels(rng, rows, count) for count in (2, 3, 7, 12)}


def flags(rng, rows):
    return {"paid": rng.random(rows) < 0.5, "member": rng.integers(2, size=rows)}


def nested_categories(rng, rows):
    city = rng.integers(9, size=rows)
    return {"city": np.array(list("abcdefghi"))[city], "region": np.array(list("xyz"))[city // 3]}


def one_hot_category(rng, rows):
    level = rng.integers(4, size=rows)
    return {f"is_{one}": (level == one).astype(int) for one in range(4)}


def copies(rng, rows):
    metres = rng.uniform(1, 50, rows)
    return {"metres": metres, "feet": (metres / 0.3048).round(1), "left": 50 - metres}


def copy_on_another_scale(rng, rows):
    power = rng.uniform(1, 9, rows)
    return {"watts": power, "decibels": 10 * np.log10(power)}


def number_with_its_bands(rng, rows):
    age = rng.uniform(18, 80, rows)
    return {"age": age, "age_group": np.array(["young", "middle", "old"])[np.digitize(age, [38, 60])]}


def skipped(answers, rng, rows):
    blank = np.flatnonzero(rng.random(rows) < 0.4)
    return {f"q{number}": pl.Series(answers()).scatter(blank, None) for number in range(6)}


def skipped_questions(rng, rows):
    return skipped(lambda: levels(rng, rows, 4), rng, rows)


def skipped_scores(rng, rows):
    return skipped(lambda: rng.integers(1, 6, rows), rng, rows)


def skipped_with_a_gate(rng, rows):
    questions = skipped_questions(rng, rows)
    return questions | {"answered": questions["q0"].is_not_null()}


def two_branches(rng, rows):
    questions = skipped_questions(rng, rows)
    answered = questions["q0"].is_not_null()
    return questions | {
        f"p{number}": pl.Series(levels(rng, rows, 3)).set(answered, None) for number in range(2)
    }


def copies_with_blanks(rng, rows):
    whole = copies(rng, rows)
    return {
        name: pl.Series(cells).set(pl.Series(rng.random(rows) < 0.2), None) for name, cells in whole.items()
    }


def mostly_blank_number(rng, rows):
    return {"score": pl.Series(rng.normal(size=rows)).set(pl.Series(rng.random(rows) < 0.6), None)}


def category_with_its_code(rng, rows):
    code = rng.integers(4, size=rows)
    return {"colour": np.array(["red", "green", "blue", "grey"])[code], "colour_number": code}


def random_prices(rng, rows):
    return {"price": rng.choice([9.5, 25.0, 120.0], rows)}


NUMERIC = [flags, one_hot_category, copies, copy_on_another_scale]
NOISES = [
    *NUMERIC,
    one_category,
    several_categories,
    nested_categories,
    number_with_its_bands,
    skipped_questions,
    skipped_scores,
    skipped_with_a_gate,
    two_branches,
    copies_with_blanks,
    mostly_blank_number,
    category_with_its_code,
    random_prices,
]


def beside(noise, shape=SHAPES[1], seed=0):
    rng = np.random.default_rng([seed, *shape])
    columns, truth = groups(rng, *shape)
    return pl.DataFrame(columns | noise(rng, shape[0])), truth


def agreement(truth, labels):
    return adjusted_rand(truth, np.asarray(labels))


def by_name(result):
    return {feature.name: feature for feature in result.features}


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("noise", NOISES)
def test_the_groups_and_their_number_are_found_beside_noise(noise, shape):
    frame, truth = beside(noise, shape)
    result, labels, _ = shark_engine.cluster(frame)
    assert result.k == shape[2]
    assert agreement(truth, labels["cluster"]) > 0.95


@pytest.mark.parametrize("estimator", [SHARK, LocalSHARK])
@pytest.mark.parametrize("noise", NUMERIC)
def test_the_estimators_see_through_noise_too(noise, estimator):
    frame, truth = beside(noise, seed=1)
    values = frame.cast(pl.Float64).to_numpy()
    assert agreement(truth, estimator(4, random_state=0).fit_predict(values)) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize(
    "noise",
    [
        one_category,
        several_categories,
        flags,
        copies,
        skipped_questions,
        mostly_blank_number,
        category_with_its_code,
    ],
)
def test_nothing_but_noise_has_no_structure(noise, rows):
    rng = np.random.default_rng(rows)
    frame = pl.DataFrame({f"m{column}": rng.normal(size=rows) for column in range(3)} | noise(rng, rows))
    assert "no_structure" in codes(shark_engine.cluster(frame).result)


def test_a_cut_vote_is_reported_with_its_reason():
    result = shark_engine.cluster(beside(one_category)[0]).result
    features = by_name(result)
    assert features["branch"].vote < 0.5
    assert "tells little" in features["branch"].vote_reason
    assert (features["m0"].vote, features["m0"].vote_reason) == (1, None)
    assert [(one.code, one.column) for one in result.warnings] == [("vote_cut", "branch")]


def test_copies_share_one_vote_and_name_each_other():
    result = shark_engine.cluster(beside(copies)[0]).result
    features = by_name(result)
    assert sum(features[name].vote for name in ("metres", "feet", "left")) == pytest.approx(1, abs=0.01)
    assert "'feet'" in features["metres"].vote_reason or "'left'" in features["metres"].vote_reason
    assert codes(result) == ["vote_shared"]


def test_a_category_that_goes_with_the_groups_keeps_its_vote():
    rng = np.random.default_rng(0)
    columns, truth = groups(rng, 900, 3, 3, apart=2.5)
    result, labels, _ = shark_engine.cluster(pl.DataFrame(columns | {"kind": np.array(list("abc"))[truth]}))
    assert by_name(result)["kind"].vote == 1
    assert agreement(truth, labels["cluster"]) == 1


@pytest.mark.parametrize("values", [[[-1, 0, 1], [7, 8, 9]], [[10, 12], [40, 45]]])
def test_the_few_values_of_an_amount_may_be_the_only_structure(values):
    rng = np.random.default_rng(0)
    truth = rng.integers(len(values), size=900)
    amounts = [float(rng.choice(values[group])) for group in truth]
    frame = pl.DataFrame(rng.random((900, 3))).with_columns(amount=pl.Series(amounts))
    assert agreement(truth, shark_engine.cluster(frame, k=len(values)).labels["cluster"]) == 1


def test_a_table_of_categories_alone_keeps_its_classes():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1200)
    answers = [np.where(rng.random(1200) < 0.8, truth, rng.integers(3, size=1200)) for _ in range(6)]
    frame = pl.DataFrame({f"q{at}": np.array(list("abc"))[one] for at, one in enumerate(answers)})
    labels = shark_engine.cluster(frame.with_columns(branch=levels(rng, 1200, 3)), k=3).labels
    assert agreement(truth, labels["cluster"]) > 0.9


def test_naming_a_column_in_categorical_overrules_the_cut():
    result = shark_engine.cluster(beside(one_category)[0], categorical=["branch"]).result
    assert by_name(result)["branch"].vote == 1
    assert by_name(result)["branch"].relevance > 0.5
    assert "vote_cut" not in codes(result)


@pytest.mark.parametrize("fields", [{"protocol": "paper"}, {"algorithm": "kmeans"}, {"scaling": "range"}])
def test_no_vote_is_cut_where_none_is_counted(fields):
    result = shark_engine.cluster(beside(one_category)[0], k=4, **fields).result
    assert {feature.vote for feature in result.features} == {1}
    assert "vote_cut" not in codes(result)


def test_twins_share_a_vote_in_a_table_of_any_width():
    for columns in (4, 16, 32, 99):
        values = np.random.default_rng(0).normal(size=(2000, columns))
        values[:, 1] = values[:, 0]
        votes = limit_influence(from_values(values), Traits.of_numbers([False] * columns)).matrix.votes
        assert votes[:2] == pytest.approx(0.5, abs=0.02)
        assert votes[2:].min() > 0.9


@pytest.mark.slow
def test_correlated_features_share_their_votes_by_degrees():
    def vote_of_a_correlated_pair(columns):
        values = np.random.default_rng(0).normal(size=(2000, columns))
        values[:, 1] = values[:, 0]
        values[:, 3] = values[:, 2] + 0.6 * values[:, 3]
        return limit_influence(from_values(values), Traits.of_numbers([False] * columns)).matrix.votes[2]

    votes = np.array([vote_of_a_correlated_pair(columns) for columns in range(4, 100)])
    assert votes[0] > 0.99
    assert votes[-1] < 0.6
    assert np.abs(np.diff(votes)).max() < 0.03


@pytest.mark.parametrize("cell", ["text", None])
def test_an_estimator_names_the_call_that_takes_any_frame(cell):
    frame = pl.DataFrame({"size": [1.0, 2.0, 9.0], "other": [cell, cell, cell]})
    with pytest.raises(ValueError, match=r"shark_engine\.cluster\(frame\)"):
        SHARK(2).fit(frame)
