"""A fitted model as portable JSON: the encoding, the centres and the weights."""

from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from shark_engine.catalog import AlgorithmName
from shark_engine.features.encoding import Complete, Encoder, apply_missing, encode, players
from shark_engine.features.roles import match_columns
from shark_engine.matrix import Matrix, from_blocks
from shark_engine.spec import Missing
from shark_engine.tables import Table


class ModelCluster(BaseModel):
    id: int
    center: list[float] = Field(description="In encoded units: the features' matrix columns, in order.")
    weights: list[float] | None = Field(default=None, description="Its own, in place of the model's.")
    offset: float | None = Field(default=None, description="With its own weights: added to a row's cost.")


class Model(BaseModel):
    """A row belongs to the nearest cluster under `weights`; of equals, to the first in `clusters`."""

    format: Literal["shark-model"] = "shark-model"
    format_version: Literal[1] = 1
    engine_version: str
    algorithm: AlgorithmName
    missing: Missing
    missing_values: list[str] | dict[str, list[str]] | None
    features: list[Encoder]
    weights: list[float] = Field(description="One for each feature.")
    clusters: list[ModelCluster]

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json(), encoding="utf-8")

    def columns_of(self, table: Table) -> Complete:
        """The model's columns of new rows, matched by name and converted as in training."""
        frame, warnings = match_columns(table, {feature.name: feature.kind for feature in self.features})
        complete = apply_missing(frame, self.missing)
        return Complete(complete.frame, complete.kept, [*table.warnings, *warnings, *complete.warnings])

    def encode(self, frame: pl.DataFrame) -> Matrix:
        """Replay the training encoding on the frame that `columns_of` gives."""
        unused = np.zeros(len(self.features))  # entropies matter only in fitting
        return from_blocks(encode(self.features, frame), frame.height, players(self.features), None, unused)
