"""Which labels a caller asks for, in what order, and with which cells of the job's rows."""

import re
from typing import Annotated, Literal

import polars as pl
from pydantic import Field, TypeAdapter, field_validator
from pydantic_core import from_json

from shark_engine.errors import suggestion
from shark_engine.messages import in_results
from shark_engine.result import Verdict
from shark_engine.results.parts import JobLabels
from shark_engine.spec import Condition, Options
from shark_engine.transform.conditions import check_condition

MOST_ROWS = 2**31 - 1
_SHOWN_KEY = 100  # characters of an unknown key that an error quotes
_ClusterId = Annotated[int, Field(ge=0, le=MOST_ROWS)]
_CLUSTER_ID: TypeAdapter[int] = TypeAdapter(_ClusterId)


class Selection(Options):
    cluster: _ClusterId | str | None = Field(
        default=None, description="Only this cluster's rows: its id or its key."
    )
    min_anomaly: float | None = Field(
        default=None, ge=0, le=1, description="Only rows at least this anomalous."
    )
    novelty: str | None = Field(default=None, description="Only the rows of the novelty with this key.")
    verdict: Verdict | None = Field(default=None, description="Only rows with this verdict.")
    where: str | None = Field(
        default=None, description="Only rows that meet this condition, as JSON, on columns or label fields."
    )
    sort: str | None = Field(
        default=None, description="A label's field or a column, with `-` before it for descending."
    )
    offset: int = Field(default=0, ge=0, le=MOST_ROWS, description="Matching rows to skip.")
    limit: int | None = Field(default=None, ge=0, le=MOST_ROWS, description="The most rows to return.")
    columns: list[str] = Field(default=[], description="Columns to give with each label. `*` is all.")
    unit: Literal["group", "event"] = Field(
        default="group", description="Of a grouped job: a label for each group, or for each source row."
    )

    @field_validator("cluster", mode="before")
    @classmethod
    def _id_or_key(cls, value: object) -> object:
        is_key = isinstance(value, str) and re.search("[A-Za-z]", value)
        if value is None or is_key:
            return value
        return _CLUSTER_ID.validate_python(value)

    @property
    def is_plain(self) -> bool:
        """Whether the labels alone can answer, in the order they have."""
        return not self.columns and self.sort is None and self.where is None and self.unit == "group"

    @property
    def most_rows(self) -> int:
        return MOST_ROWS if self.limit is None else self.limit

    def condition(self) -> Condition | None:
        """Return `where`, parsed and checked."""
        if self.where is None:
            return None
        try:
            condition: Condition = from_json(self.where, allow_inf_nan=False)
        except ValueError as error:
            raise in_results.label_condition_not_json(cause=str(error)) from None
        check_condition(condition, "where")
        return condition


def label_filters(selection: Selection, labels: JobLabels) -> list[pl.Expr]:
    """Return the tests of a label's own fields that the selection asks for."""
    wanted = wanted_values(selection, labels)
    if selection.verdict and labels.novelty_keys is None:
        return [pl.col("row").is_null()]  # outside a series, no row has a verdict
    filters = [pl.col(name).eq(value) for name, value in wanted.items()]
    if selection.min_anomaly is not None:
        filters.append(pl.col("anomaly") >= selection.min_anomaly)
    return filters


def wanted_values(selection: Selection, labels: JobLabels) -> dict[str, int | str]:
    """Return the `cluster`, `novelty` and `verdict` that a label must have, of those that are asked for."""
    novelty_keys = labels.novelty_keys or []
    cluster = selection.cluster
    novelty = selection.novelty
    if isinstance(cluster, str):
        if cluster in labels.cluster_keys:
            cluster = labels.cluster_keys.index(cluster)
        elif cluster in novelty_keys and novelty in (None, cluster):
            novelty = cluster
            cluster = None
        else:
            key = cluster[:_SHOWN_KEY]
            raise in_results.unknown_cluster_key(key=key, hint=suggestion(key, labels.cluster_keys))
    if novelty is not None and novelty not in novelty_keys:
        raise in_results.unknown_novelty_key(key=novelty[:_SHOWN_KEY])
    wanted = {"cluster": cluster, "novelty": novelty, "verdict": selection.verdict}
    return {name: value for name, value in wanted.items() if value is not None}
