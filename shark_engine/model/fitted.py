"""A fitted model as portable JSON, and its use on new rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self, cast

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, ValidationError

from shark_engine.catalog import AlgorithmName
from shark_engine.columns.actors import event_cells
from shark_engine.columns.kinds import Use
from shark_engine.columns.roles import match_columns, require_columns, with_numbers
from shark_engine.columns.vectors import require_vectors
from shark_engine.errors import InputError
from shark_engine.features.encoding import AnyEncoder, Complete, apply_missing, encode, players
from shark_engine.features.numbers import Number
from shark_engine.features.scaling import Scale
from shark_engine.features.text import Text
from shark_engine.features.vectors import Vector
from shark_engine.kernels.arrays import F64, I32, Flags
from shark_engine.matrix import Matrix, from_blocks
from shark_engine.messages import in_fitting
from shark_engine.model.anomaly import unusualness
from shark_engine.model.geometry import Geometry
from shark_engine.model.labels import label_rows
from shark_engine.model.neighbours import SmallClusters
from shark_engine.model.warnings import merge_warnings
from shark_engine.problem import Problem
from shark_engine.result import Notice, notices_of
from shark_engine.spec import Limits, Missing
from shark_engine.tables import ReadOptions, Table, from_frame, read_table
from shark_engine.tables.typing.measures import is_same_unit
from shark_engine.tables.typing.settling import settle_times
from shark_engine.tables.typing.times import rfc3339
from shark_engine.transform.filters import Filter, in_source_rows
from shark_engine.transform.recipe import Recipe, Rows, source_of
from shark_engine.transform.time_parts import TimePart
from shark_frames import is_frame, to_polars

_UNUSUAL = 0.998  # an anomaly
_PIECE_CELLS = 2**23  # of float32
_FOUND = {"cluster": np.int32, "distance": np.float64, "anomaly": np.float64, "novel": bool, "unusual": bool}


class ModelCluster(BaseModel):
    id: int
    key: str
    outlying: bool
    center: list[float] = Field(description="In encoded units: the features' matrix columns, in order.")
    weights: list[float] | None = Field(default=None, description="Its own, in place of the model's.")
    offset: float | None = Field(default=None, description="With its own weights: added to a row's cost.")


class Placed(NamedTuple):
    """How one row lies among the clusters, which are in the model's order."""

    cluster: int
    distance: float
    anomaly: float
    costs: F64  # (k, features)
    anomaly_shares: F64  # (features) of the squared distance that `anomaly` ranks
    usual: F64  # (m) the point that it is measured from


class Prediction(NamedTuple):
    labels: pl.DataFrame  # row, id, cluster, distance, anomaly, novel, unusual
    warnings: list[Notice]


class Model(BaseModel):
    """A row belongs to the cluster in which it costs least; of equals, to the first in `clusters`."""

    format: Literal["shark-model"] = "shark-model"
    format_version: Literal[1, 2, 3] = 1
    engine_version: str
    algorithm: AlgorithmName
    columns: list[str] = Field(description="Every column of the training table.")
    id_column: str | None
    column_names: list[str] | None = Field(description="As given in training; used for headerless rows.")
    missing: Missing
    missing_values: list[str] | dict[str, list[str]] | None
    day_first: bool | None = None
    time_zone: str | None = None
    units: dict[str, str] = Field(default={}, description="The currency or unit that a column was in.")
    settled: ReadOptions | None = Field(default=None, description="What the job settled of its times.")
    recipe: Recipe = Field(default=Recipe(), description="The job's filters and roll-up.")
    features: list[AnyEncoder]
    weights: list[float] = Field(description="One for each feature.")
    clusters: list[ModelCluster]
    small_clusters: SmallClusters | None = Field(
        default=None, description="What anomaly is measured against."
    )
    anomaly_curve: list[tuple[float, float]] = Field(description="A score, and the share of rows below it.")
    novel_distance: float

    @classmethod
    def load(cls, path: Path | str) -> Self:
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"])) or "the file"
            detail = f"This is no model that this version of SHARK can open ({where}: {fault['msg']})."
            raise InputError("invalid_model", detail) from None

    def save(self, path: Path | str) -> None:
        Path(path).write_text(self.model_dump_json(), encoding="utf-8")

    def predict(self, rows: Table | pl.DataFrame | Path | str) -> Prediction:
        """Label new rows: a file in any format that a job takes, or a pandas or Polars frame.

        They are filtered and rolled up as the job's were. A group's label has its keys in `values`.
        Rows are converted, encoded and measured in pieces, so that only the table and the labels are whole.
        """
        shaped = self._replay(rows if isinstance(rows, Table) else self.read(rows), self.recipe)
        found, kept, warnings = self.label(shaped)
        ids = shaped.frame.get_column(self.id_column, default=None) if self.id_column else None
        if shaped.members is None:
            labelled, made = (
                label_rows(found, kept, ids),
                [one for one in self.recipe.templates if one in shaped.frame],
            )
            values = [shaped.frame[made].to_struct("values")] if made else []
            return Prediction(labelled.with_columns(values), notices_of(warnings))
        groups = label_rows(found, kept, self.recipe.ids(shaped.frame) if ids is None else ids)
        keys = pl.DataFrame(
            rfc3339(one).alias(one.name) if one.dtype == pl.Datetime else one
            for one in shaped.frame[[*self.recipe.keys, "events"]]
        )
        return Prediction(groups.with_columns(keys.to_struct("values")), notices_of(warnings))

    def read(
        self,
        rows: pl.DataFrame | Path | str,
        options: ReadOptions | None = None,
        limits: Limits | None = None,
    ) -> Table:
        """Read new rows as the training rows were read, unless `options` say otherwise."""
        options = options or ReadOptions()
        inherited = [
            name for name in ("missing_values", "day_first", "time_zone") if getattr(options, name) is None
        ]
        options = options.model_copy(update={name: getattr(self, name) for name in inherited})
        text = [feature.name for feature in self.features if feature.verbatim or _lists_fractions(feature)]
        text += [*self.recipe.verbatim, *map(source_of, self.recipe.templates)]
        text += [self.id_column] if self.id_column else []
        if isinstance(rows, pl.DataFrame) or is_frame(rows):
            return from_frame(to_polars(rows), options, keep_text=text)
        table = read_table(Path(rows), options, limits or Limits(), keep_text=text)
        if (
            self.column_names
            and not options.column_names
            and not set(self.column_names) & set(table.frame.columns)
        ):
            named = options.model_copy(update={"column_names": self.column_names})
            return read_table(Path(rows), named, limits or Limits(), keep_text=text)
        return table

    def columns_of(self, table: Table) -> Complete:
        """The model's columns of new rows, matched by name and converted as in training, but not filtered."""
        unfiltered = self.recipe.model_copy(update={"events": Filter(), "groups": Filter()})
        return self.features_of(self._replay(table, unfiltered))

    def encode(self, frame: pl.DataFrame) -> Matrix:
        """Replay the training encoding on the frame that `columns_of` gives."""
        unused = np.zeros(len(self.features))  # entropies matter only in fitting
        return from_blocks(encode(self.features, frame), frame.height, players(self.features), None, unused)

    def place(self, frame: pl.DataFrame) -> Iterator[Placed]:
        """For each row of the frame that `columns_of` gives."""
        geometry, matrix = self.geometry, self.encode(frame)
        for row, (own, distance, anomaly, against) in enumerate(zip(*self._measure(matrix), strict=True)):
            costs = self.costs(point := matrix.dense[row].astype(np.float64))
            parts, usual = costs[against], geometry.centres[against]
            if self.small_clusters:
                parts, usual = self.small_clusters.against(point, matrix.players)
            yield Placed(int(own), distance, anomaly, costs, parts / (parts.sum() or 1), usual)

    def costs(self, point: F64) -> F64:
        """(k, features) what each feature adds to the cost of one encoded row in each cluster."""
        return self.geometry.costs(point, players(self.features))

    @property
    def uses(self) -> dict[str, Use]:
        return {feature.name: feature.kind for feature in self.features}

    @property
    def _lengths(self) -> dict[str, int]:
        return {one.name: one.length for one in self.features if isinstance(one, Vector)}

    @cached_property
    def geometry(self) -> Geometry:
        centres = np.array([cluster.center for cluster in self.clusters])
        if self.clusters[0].offset is None:
            return Geometry(centres, np.array(self.weights), None)
        weights, offsets = zip(*((cluster.weights, cluster.offset) for cluster in self.clusters), strict=True)
        return Geometry(centres, np.array(weights), np.array(offsets))

    def _replay(self, table: Table, recipe: Recipe) -> Rows:
        """Rows that have all of a grouped model's features are groups already."""
        table = self._with_times_settled(table)
        if recipe.rollup and self.uses.keys() <= set(table.frame.columns):
            recipe = Recipe(events=recipe.groups)
        self._require_same_units(table)
        parts = [part for name, part in recipe.time_parts.items() if name not in table.frame]
        if not table.records:
            require_columns(table, [part.source for part in parts if self._is_made_of(part)])
        rows = recipe.replay(table)
        for name, length in self._lengths.items():
            if name in rows.frame:
                require_vectors(rows.frame[name], length)
        return rows

    def _require_same_units(self, table: Table) -> None:
        for name in (*self.uses, *self.recipe.uses):
            theirs, own = table.units.get(name), self.units.get(name)
            if theirs and own and not is_same_unit(theirs, own):
                detail = f"Column {name!r} is in {theirs!r}, but the model's was in {own!r}. Convert it."
                raise InputError("mixed_units", detail, column=name)

    def _with_times_settled(self, table: Table) -> Table:
        """Return the table with its times read as the job's were, but in the years that follow on."""
        if self.settled is None:
            return table if table.options.year is None else settle_times(table)
        inherited = self.settled.model_dump(exclude={"year", "year_start"}, exclude_none=True)
        options = table.options.model_copy(update=inherited | table.options.model_dump(exclude_none=True))
        table = replace(table, options=options)
        reads_times = self.recipe.time_parts or self.recipe.events.columns or self.recipe.rollup
        if not reads_times:
            return table
        frame = table.frame
        if len(self.recipe.time) > 1 and set(self.recipe.time) <= set(frame.columns):
            frame = frame.with_columns(event_cells(frame, self.recipe.time))
        return replace(settle_times(replace(table, frame=frame), fitted=self.settled), frame=table.frame)

    def _is_made_of(self, part: TimePart) -> bool:
        """Whether the part is a feature, or is rolled up into one."""
        return part.name in self.uses or part.name in self.recipe.uses

    def label(self, rows: Rows) -> tuple[dict[str, np.ndarray], Flags | None, list[Problem]]:
        """The labels' columns for the rows that get a cluster, which rows those are, and the warnings."""
        height, table = rows.table.frame.height, replace(rows.table, warnings=[])
        require_columns(table, self._matched(table)[0])
        table, notices = with_numbers(table, self.uses)
        places = None if rows.chosen is None else np.flatnonzero(rows.chosen)

        def piece(source: Table, start: int, count: int) -> Rows:
            chosen, span = np.zeros(rows.frame.height, np.bool_), slice(start, start + count)
            chosen[span if places is None else places[span]] = True
            return Rows(rows.frame, chosen, replace(source, frame=source.frame[span]))

        model = self
        if folded := self._foldable(table):
            row, _, about_one = self.features_of(piece(table, 0, 1))
            notices += [one.with_facts(count=height) for one in about_one if one.column in folded]
            model = self._folded(folded, row)
            zeros = pl.lit(0.0).alias(model.features[-1].name)
            table = replace(table, frame=table.frame.with_columns(zeros))
        found = {name: np.empty(height, dtype) for name, dtype in _FOUND.items()}
        kept, done, pieces = np.zeros(rows.frame.height, np.bool_), 0, [(0, notices)]
        for start in range(0, max(height, 1), step := model._piece_rows):
            frame, chosen, warnings = model.features_of(piece(table, start, step))
            values, unseen = model._found(frame)
            for whole, part in zip(found.values(), values, strict=True):
                whole[done : done + frame.height] = part
            kept |= cast(Flags, chosen)
            done += frame.height
            pieces.append((min(step, height - start), warnings + unseen))
        warnings = rows.table.warnings + in_source_rows(merge_warnings(pieces, list(self.uses)), rows.chosen)
        return {name: whole[:done] for name, whole in found.items()}, None if kept.all() else kept, warnings

    def matrices(self, rows: Rows) -> Iterator[Matrix]:
        """The rows that get a cluster, encoded a piece at a time."""
        table = with_numbers(rows.table, self.uses)[0]
        for piece in table.frame.iter_slices(self._piece_rows):
            if (frame := self.features_of(Rows(piece, None, replace(table, frame=piece))).frame).height:
                yield self.encode(frame)

    @property
    def _piece_rows(self) -> int:
        """A converted cell of text takes the room of four encoded ones, and a row's results of about 64."""
        cells = 64 + sum(one.width + 4 * (one.kind != "number") for one in self.features)
        cells += 2 * sum(self._lengths.values())
        return max(1, _PIECE_CELLS // cells)

    def _found(self, frame: pl.DataFrame) -> tuple[list[np.ndarray], list[Problem]]:
        """The columns in `_FOUND`."""
        labels, distances, anomalies, _ = self._measure(self.encode(frame))
        unseen, surprising, notices = self._unseen(frame, labels)
        clusters = np.array([cluster.id for cluster in self.clusters], np.int32)[labels]
        novel, unusual = unseen | (distances > self.novel_distance), surprising | (anomalies > _UNUSUAL)
        return [clusters, distances, anomalies, novel, unusual], notices

    def _foldable(self, table: Table) -> set[str]:
        """The features that no record has, if their cells would fill more than a piece.

        The first by name is left out, so that `missing` still drops or refuses the rows.
        """
        names = set(sorted(self._matched(table)[0].keys() - table.frame.columns)[1:])
        width = sum(one.width for one in self.features if one.name in names)
        return names if width * table.frame.height > _PIECE_CELLS else set()

    def _folded(self, names: set[str], row: pl.DataFrame) -> Self:
        """A model for rows that equal `row` in these features, with one last feature of zeros for them all.

        It measures as this one does, but for rounding. `row` is empty if all rows will be dropped.
        """
        fixed, owners = np.array([one.name in names for one in self.features]), players(self.features)
        point = self.encode(row).dense[0].astype(np.float64) if row.height else np.zeros(len(owners))
        scale = Scale(method="none", knee=None, center=0, spread=1)
        zeros = Number(kind="number", name=min(names), fill=0, scale=scale, low=0, high=0, integer=True)
        features = [*(one for one in self.features if one.name not in names), zeros]
        small = self.small_clusters
        if small:
            centres, metric, _ = small.geometry.folded(point, owners, fixed)
            small = SmallClusters(
                shares=small.shares, centers=centres.tolist(), weights=metric.tolist(), offsets=small.offsets
            )
        model = self.model_copy(update={"features": features, "small_clusters": small})
        model.geometry = self.geometry.folded(point, owners, fixed)
        return model

    def _matched(self, table: Table) -> tuple[dict[str, Use], list[AnyEncoder]]:
        """The features that are taken from the table, and those that it lacks and that have stand-ins."""
        sent, none = set(table.frame.columns), np.empty(0, np.int32)
        absent = [one for one in self.features if one.name not in sent and one.stand_in(none) is not None]
        absent = absent if len(absent) < len(self.features) else []
        names = {one.name for one in absent}
        return {name: use for name, use in self.uses.items() if name not in names}, absent

    def features_of(self, rows: Rows) -> Complete:
        uses, absent = self._matched(rows.table)
        frame, warnings = match_columns(rows.table, uses, self._lengths)
        complete = apply_missing(frame, uses, self.missing, rows.chosen)
        for one in absent:
            warnings.append(in_fitting.placed_by_other_columns(column=one.name, count=frame.height))
        frame = self._with_stand_ins(complete.frame, absent) if absent else complete.frame
        return Complete(frame, complete.kept, [*rows.table.warnings, *warnings, *complete.warnings])

    def _with_stand_ins(self, frame: pl.DataFrame, absent: list[AnyEncoder]) -> pl.DataFrame:
        """Each row gets the typical cells of the cluster to which its other columns lead."""

        def filled(labels: I32) -> pl.DataFrame:
            return frame.with_columns(one.stand_in(labels) for one in absent)[list(self.uses)]

        known = np.isin(list(self.uses), frame.columns)
        blind = self.geometry._replace(metric=self.geometry.metric * known)
        return filled(blind.nearest(self.encode(filled(np.zeros(frame.height, np.int32)))))

    def _measure(self, matrix: Matrix) -> tuple[I32, F64, F64, I32]:
        """Each row's cluster, distance and anomaly, and which cluster stands in for small ones."""
        labels = self.geometry.nearest(matrix)
        distances = self.geometry.distances(matrix, labels)
        outlying = np.array([cluster.outlying for cluster in self.clusters])
        if self.small_clusters:
            scores, against = self.small_clusters.unusualness(matrix), labels
        else:
            scores, against = unusualness(matrix, labels, distances, self.geometry, outlying)
        curve = np.array(self.anomaly_curve)
        return labels, distances, np.interp(scores, curve[:, 0], curve[:, 1], right=1), against

    def _unseen(self, frame: pl.DataFrame, labels: I32) -> tuple[Flags, Flags, list[Problem]]:
        """The rows with an unseen level, and those in whose cluster that is a surprise."""
        (unseen, surprising), notices = np.zeros((2, frame.height), np.bool_), []
        for feature in self.features:
            strange = feature.unseen(column := frame[feature.name])
            if strange is not None and (count := int(strange.sum())):
                first = column.filter(strange)[0][:60]
                notices.append(in_fitting.unseen_levels(column=feature.name, count=count, first=first))
                unseen |= strange.to_numpy()
                surprising |= strange.to_numpy() & ~feature.restless(labels)
        return unseen, surprising, notices


def _lists_fractions(feature: AnyEncoder) -> bool:
    """Return whether it is a list of items such as 1.10, whose spelling would be lost in a vector."""
    if not isinstance(feature, Text) or feature.kind != "list":
        return False
    items = pl.Series([item for cell in feature.typical for item in cell], dtype=pl.String)
    return not items.cast(pl.Float64, strict=False).has_nulls()
