import base64
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from shark_engine import KMeans
from shark_engine.columns.conversion import LONGEST_LIST, LONGEST_TEXT
from shark_engine.features.embedding import Embedding

LISTS = pl.List(pl.String)
FORMS = ["Failed password for u{} from 10.0.0.{}", "GET /shop/item/{}?page={}", "接続が切れました {} 回 {}"]


def messages(rows=300):
    numbers = np.random.default_rng(0).integers(0, 250, (rows, 2))
    return pl.Series([FORMS[row % 3].format(*pair) for row, pair in enumerate(numbers)])


def embedded(cells):
    return Embedding.fit(cells, is_only_feature=True).apply(cells)


def found(cells, k):
    return KMeans(k, scaling="none", random_state=0).fit_predict(embedded(cells))


def test_messages_fall_into_their_forms():
    assert adjusted_rand_score(np.arange(300) % 3, found(messages(), 3)) == 1


def test_lists_of_the_same_items_are_told_apart_by_order():
    cells = pl.Series([list(order * (5 + row % 3)) for row in range(30) for order in ("abcd", "dcba")])
    assert adjusted_rand_score(np.arange(60) % 2, found(cells, 2)) == 1


def test_points_are_centred_and_under_one_apart():
    points = embedded(messages())
    assert np.abs(points.mean(axis=0)).max() < 1e-3
    assert 0.5 < np.median(np.linalg.norm(points[1:] - points[:-1], axis=1)) <= 1


def test_the_first_column_differs_as_the_forms_do_and_the_rows_as_the_cells_do():
    cells = messages()
    points = embedded(cells)
    assert len(set(points[:, 0])) == len(FORMS)
    assert 0.97 * cells.n_unique() < len(np.unique(points, axis=0)) <= cells.n_unique()


def test_values_are_read_where_nothing_else_differs():
    cells = pl.Series([f"request {row} ended with {(200, 404, 503)[row % 3]}" for row in range(1000, 1300)])
    assert Embedding.fit(cells, is_only_feature=True).reading == "literal"
    assert Embedding.fit(cells).reading == "masked"
    assert adjusted_rand_score(np.arange(300) % 3, found(cells, 3)) == 1


def test_an_embedding_that_names_no_reading_is_read_literally():
    model = Embedding.fit(messages())
    stored = Embedding.model_validate(model.model_dump(exclude={"reading"}))
    pair = pl.Series(["GET /shop/item/1?page=2", "GET /shop/item/123456?page=654321"])
    assert np.ptp(model.apply(pair), axis=0).max() < 0.002
    assert np.ptp(stored.apply(pair), axis=0).max() > 0.02


def test_an_unseen_kind_of_cell_lands_far_out():
    model = Embedding.fit(messages())
    odd = pl.Series(["run -enc " + base64.b64encode(np.random.default_rng(0).bytes(600)).decode()])
    assert np.linalg.norm(model.apply(odd)) > 2 * np.linalg.norm(model.apply(messages()), axis=1).max()


@pytest.mark.parametrize("lists", [False, True])
def test_a_cell_does_not_depend_on_its_neighbours(lists):
    cells = messages(3000) + " and so on" * 400
    cells = cells.str.split(" ") if lists else cells
    model = Embedding.fit(cells)
    points = model.apply(cells)
    assert np.array_equal(model.apply(cells.reverse())[::-1], points)
    assert np.array_equal(model.apply(cells[-1:]), points[-1:])
    assert model.apply(cells[:0]).shape == (0, model.width)


def test_a_stored_model_answers_alike_in_another_process():
    model = Embedding.fit(messages())
    script = (
        "import polars, sys; from shark_engine.features.embedding import Embedding;"
        "print(Embedding.model_validate_json(sys.stdin.read()).apply(polars.Series(['GET /shop'])).tolist())"
    )
    stored, env = model.model_dump_json(), os.environ | {"PYTHONHASHSEED": "7"}
    answer = subprocess.check_output([sys.executable, "-c", script], input=stored, text=True, env=env)
    assert answer.strip() == str(model.apply(pl.Series(["GET /shop"])).tolist())
    assert Embedding.fit(messages()) == model


def test_a_model_is_small_whatever_the_text():
    rng = np.random.default_rng(0)
    cells = pl.Series([base64.b64encode(rng.bytes(90)).decode() for _ in range(10_000)])
    assert len(Embedding.fit(cells).model_dump_json()) < 200_000


@pytest.mark.parametrize(("unit", "limit"), [("🦈", LONGEST_TEXT), (["a"], LONGEST_LIST)])
def test_a_long_cell_is_cut(unit, limit):
    short, full, long = embedded(pl.Series([unit * (limit - 1), unit * limit, unit * (50 * limit)]))
    assert np.array_equal(full, long)
    assert not np.array_equal(short, full)


@pytest.mark.parametrize(
    "cells",
    [
        pl.Series(["a"]),
        pl.Series(["a", "b"]),
        pl.Series(["", "", ""]),
        pl.Series(["same words"] * 99 + ["other"]),
        pl.Series(["\0\x1b[0m\r\n", "🦈🦈", "שלום", "", "a b " * 2000]),
        pl.Series([[], []], dtype=LISTS),
        pl.Series([[], [""], ["a", None], ["b"]], dtype=LISTS),
        pl.Series([["a"], ["b"], ["c"]]),
    ],
)
def test_degenerate_cells_stay_finite_and_distinct(cells):
    points = embedded(cells)
    assert np.isfinite(points).all()
    assert len(np.unique(points, axis=0)) == cells.n_unique()


def test_lists_of_the_same_items_and_length_are_told_apart_by_counts():
    cells = pl.Series(
        [["a"] * (many + row % 3) + ["b"] * (42 - many) for row in range(30) for many in (5, 35)]
    )
    assert adjusted_rand_score(np.arange(60) % 2, found(cells, 2)) == 1


def test_the_one_other_cell_is_no_further_than_a_range_is_long():
    points = embedded(pl.Series(["session opened"] * 999 + ["KERNEL PANIC 0x7f00"]))
    assert 0.5 < np.linalg.norm(points[0] - points[-1]) < 1.01
