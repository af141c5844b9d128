"""Any small table and any spec give a whole outcome or one of our errors."""

import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shark_engine import SharkError
from shark_engine.catalog import CATALOG
from shark_engine.explain.explanation import explain
from shark_engine.job.run import cluster
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from shark_service.report.offline import render_report
from shark_service.report.view import JobView
from tests.engine.finite import assert_finite
from tests.following import after

CELLS = [
    (pl.Float64, st.floats()),
    (pl.Float64, st.sampled_from([0.0, 1e-300, 1e-9, 1.5, 1e12, 1e200])),
    (pl.Float64, st.floats(-9, 9)),
    (pl.Float32, st.floats(width=32)),
    (pl.Int64, st.integers(-1, 3)),
    (pl.Int64, st.integers(0, 2**62)),
    (pl.Boolean, st.booleans()),
    (pl.String, st.sampled_from(["tcp", "udp", "(other)", "<b>"])),
]
SPECS = st.builds(
    Spec,
    algorithm=st.sampled_from(list(CATALOG)),
    k=st.sampled_from([1, 2, 3, 5, "auto"]),
    restarts=st.just(2),
    max_iter=st.sampled_from([1, 30]),
    protocol=st.sampled_from(["default", "paper"]),
    scaling=st.sampled_from(["auto", "auto", "zscore", "none"]),
    missing=st.sampled_from(["impute", "zero", "drop"]),
)


@st.composite
def frames(draw):
    rows, kinds = draw(st.integers(2, 24)), draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    return pl.DataFrame(
        pl.Series(
            f"x{index}",
            draw(st.lists(st.one_of(*[cells] * 5, st.none()), min_size=rows, max_size=rows)),
            kind,
        )
        for index, (kind, cells) in enumerate(kinds)
    )


@pytest.mark.slow
def test_an_odd_table_is_clustered_or_refused():
    clustered = []

    @settings(max_examples=150, derandomize=True, deadline=None)
    @given(frames(), SPECS)
    def attempt(frame, spec):
        clustered.append(is_clustered(frame, spec))

    attempt()
    assert sum(clustered) >= len(clustered) / 3


def is_clustered(frame, spec):
    try:
        outcome = cluster(from_frame(frame), spec)
    except SharkError as error:
        assert error.code in {"no_features", "too_few_rows", "value_too_large", "no_valid_run"}
        return False
    assert outcome.labels["distance"].drop_nulls().is_finite().all()
    assert outcome.model.predict(frame).labels["cluster"].equals(outcome.labels["cluster"])
    row = outcome.labels["cluster"].is_not_null().arg_max()
    assert_finite(outcome.result.model_dump())
    assert_finite(explain(outcome.model, outcome.kept.feature_frame[row], outcome.result.k - 1).model_dump())
    with tempfile.TemporaryDirectory() as folder:
        outcome.save(Path(folder))
        assert "</html>" in render_report(JobView(StoredJob(Path(folder).joinpath), "odd"))
        again = after(Path(folder), frame, **dict(spec)).result
    assert not again.changes.new and not again.changes.gone and not again.novelties
    return True
