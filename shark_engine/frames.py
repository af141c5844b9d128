"""`shark_engine.cluster`: a whole job on a pandas or Polars frame, in the caller's process."""

from typing import Any, NamedTuple

import polars as pl

from shark_engine.columns.roles import text_columns
from shark_engine.job import run
from shark_engine.model import Model
from shark_engine.result import Result
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions, from_frame
from shark_frames.conversion import to_polars
from shark_frames.frames import is_frame

_NAMES = (list[str], list[str] | None)  # the annotations of the fields that list columns


class Clustering(NamedTuple):
    """What the service gives for a job."""

    result: Result
    labels: pl.DataFrame  # row, id, cluster, distance, anomaly: one for each row of the frame, or each group
    model: Model


class _Fields(ReadOptions, Spec):
    """The job fields that need no service."""


def cluster(frame: Any, /, **job_fields: Any) -> Clustering:
    """Cluster a pandas or Polars frame as the service would, and return its result, labels and model.

    The frame may hold text, categories, times, lists and missing cells, and is not changed. The fields are
    those of a job, such as `k`, `id_column` or `group_by`. Without `k`, the number of clusters is chosen.
    A field or a table that cannot be used raises InputError, with the service's code and message.
    """
    if not is_frame(frame):
        kind = type(frame).__name__
        raise TypeError(f"Cannot cluster a {kind}. Give a pandas or Polars DataFrame.")
    given = {name: _as_sent(name, value) for name, value in job_fields.items() if value is not None}
    fields = parse_options(_Fields, given)
    spec = Spec.model_validate(fields.model_dump(include=set(Spec.model_fields)))
    options = ReadOptions.model_validate(fields.model_dump(include=set(ReadOptions.model_fields)))
    table = from_frame(to_polars(frame), options, keep_text=text_columns(spec))
    outcome = run.cluster(table, spec)
    return Clustering(outcome.result, outcome.labels, outcome.model)


def _as_sent(name: str, value: Any) -> Any:
    """Return a field as a form would carry it: names are text, and one name stands for a list of one."""
    if hasattr(value, "tolist"):  # NumPy's values, and pandas' Index
        value = value.tolist()
    field = _Fields.model_fields.get(name)
    if field and field.annotation in _NAMES:
        return [str(one) for one in (value if isinstance(value, list | tuple | set) else [value])]
    if name == "compare" and isinstance(value, str):
        return [value]
    return str(value) if name.endswith("_column") and isinstance(value, int) else value
