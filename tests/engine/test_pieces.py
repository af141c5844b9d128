"""Predictions go piece by piece, and explanations do work in proportion to the columns."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from shark_engine.errors import InputError
from shark_engine.explain.explanation import explain
from shark_engine.features.numbers import Number
from shark_engine.job import run
from shark_engine.model import pieces
from shark_engine.model.warnings import merge_warnings
from shark_engine.result import notices_of
from shark_engine.results import migration
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec
from shark_engine.tables import from_frame

ROW = np.arange(120)
TRAINING = pl.DataFrame(
    {
        "x": ROW % 3 + np.sin(ROW) / 4,
        "kind": np.array(["a", "b", "c"])[ROW % 3],
        "flag": ROW % 2 == 0,
        "note": np.array(["door was opened", "user logged in", "disk is full"])[ROW % 3],
        "size": ROW % 7,
    }
)


def fit(frame=TRAINING, **options):
    return run.cluster(from_frame(frame), Spec(k=3, **options)).model


def flawed():
    cells = TRAINING.cast(pl.String).to_dict(as_series=False)
    cells["x"] = ["1,5"] * 20 + ["1,250"] * 100  # only the first rows show the decimal mark
    for name, rows, value in [
        ("x", range(70, 120), "much"),
        ("kind", [50], "new"),
        ("kind", [8, 100], None),
        ("kind", [90, 110], "newer"),
        ("flag", [61, 101], "perhaps"),
        ("note", [30, 99], "long " * 1000),
    ]:
        for row in rows:
            cells[name][row] = value
    return pl.DataFrame(cells)


def outcome(model, table):
    try:
        labels, warnings = model.predict(table)
    except InputError as error:
        return error.code, error.detail, error.row, error.column
    return labels.rows(), warnings


@pytest.mark.slow
@pytest.mark.parametrize("where", [None, {"size": [0, 2, 3, 4, 5]}])
@pytest.mark.parametrize("missing", ["impute", "drop", "error"])
def test_pieces_give_what_the_whole_gives(monkeypatch, missing, where):
    model = fit(missing=missing, where=where, text=["note"])
    tables = [model.read(flawed()), model.read(flawed().drop("note")), model.read(flawed()[9:])]
    whole = [outcome(model, table) for table in tables]
    monkeypatch.setattr(pieces, "rows_per_piece", lambda model: 17)
    assert [outcome(model, table) for table in tables] == whole


def test_the_warnings_of_separate_predictions_merge():
    model, frame = fit(missing="drop", text=["note"]), flawed().with_columns(TRAINING["x"])
    table = model.read(frame)
    parts = [model.recipe.replay(replace(table, frame=part)) for part in table.frame.iter_slices(40)]
    merged = merge_warnings([(40, model.label(part)[2]) for part in parts], list(model.uses))
    assert notices_of(merged) == model.predict(table).warnings
    assert "in row 61" in merged[0].message


@pytest.mark.parametrize("missing", ["impute", "zero", "drop", "error"])
@pytest.mark.parametrize("algorithm", ["shark", "ewkm"])
def test_columns_that_no_record_has_are_encoded_once(monkeypatch, missing, algorithm):
    model = fit(missing=missing, algorithm=algorithm, text=["note"])
    table = replace(model.read(TRAINING[["x"]]), records=True)
    whole = outcome(model, table)
    monkeypatch.setattr(pieces, "_PIECE_CELLS", 100)
    monkeypatch.setattr(pieces, "rows_per_piece", lambda model: 50)
    written, write = [], Number.write
    monkeypatch.setattr(
        Number, "write", lambda one, cells, *to: (written.extend([one] * len(cells)), write(one, cells, *to))
    )
    folded = outcome(model, table)
    assert folded[1] == whole[1]
    if missing != "error":
        assert_frame_equal(*(pl.DataFrame(one[0], orient="row") for one in (folded, whole)), abs_tol=1e-4)
    assert sum(one.name == "size" and one.high > 0 for one in written) <= 2


def test_a_counterfactual_encodes_each_column_a_few_times(monkeypatch):
    values = np.random.default_rng(0).normal(size=(30, 200)) + 5 * (ROW[:30, None] % 3)
    frame = pl.DataFrame(values)
    model, calls, encoded = fit(frame), [], Number.encoded
    row = model.columns_of(from_frame(frame.head(1))).frame
    target = model.predict(frame).labels["cluster"][2]
    monkeypatch.setattr(Number, "encoded", lambda one, cells: calls.append(one) or encoded(one, cells))
    assert len(explain(model, row, target).counterfactual.changes) > 50
    assert len(calls) <= 5 * 200


def test_a_job_of_format_1_gets_its_anomalies_and_its_rows_when_it_is_converted(monkeypatch, tmp_path):
    job = run.cluster(from_frame(TRAINING), Spec(k=3, text=["note"]))
    job.save(tmp_path)
    for name in ("anomalies.json", "layout.json", "table.parquet"):
        (tmp_path / name).unlink()
    job.kept.feature_frame.write_ipc(tmp_path / "rows.arrow", record_batch_size=50)
    monkeypatch.setattr(migration, "row_group_size", lambda width: 7)
    migration.convert(tmp_path.joinpath, tmp_path).save(tmp_path)
    converted = StoredJob(tmp_path.joinpath)
    expected = [one.model_copy(update={"values": {}}) for one in job.anomalies]
    assert converted.anomalies() == expected != []
    assert converted.sample().feature_frame.equals(job.kept.feature_frame)
