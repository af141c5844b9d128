"""A table made ready for fitting: its features chosen and encoded, and its rows kept."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.columns.kinds import CONSTANT
from shark_engine.errors import InputError
from shark_engine.features.encoder import FitOptions
from shark_engine.features.encoding import AnyEncoder, apply_missing, fit_encoding, matrix_of
from shark_engine.features.tails import logged_features, with_tails
from shark_engine.features.votes import Vote, with_votes
from shark_engine.job.limits import memory_ceiling, require_memory
from shark_engine.kernels.arrays import I64, Flags
from shark_engine.matrix import Matrix
from shark_engine.matrix.stored import load_matrix, save_matrix
from shark_engine.messages import in_jobs
from shark_engine.problem import Problem
from shark_engine.progress import SILENT, Progress
from shark_engine.result import Column
from shark_engine.results.layout import write_one_shard
from shark_engine.results.rows import Fetch, KeptRows, ReaderFacts
from shark_engine.results.stored import StoredJob
from shark_engine.search.plan import Search, spec_of
from shark_engine.search.starts import scaling_of, search_matrix, values_of_k
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.time_slice import TimeSlice
from shark_engine.transform.filters import keep_rows, restore_rows
from shark_engine.transform.recipe import Recipe
from shark_engine.transform.settled import Settled
from shark_engine.transform.shape import Parent, Shaped, shape

#: The share of a job's progress that is done once its table is prepared.
PREPARED = 0.2
_DESCRIPTION_FILE = "description.json"
_PER_ROW_FILE = "per-row.arrow"
_TIMES_FILE = "times.arrow"


class Description(BaseModel):
    recipe: Recipe
    id_column: str | None
    actors: list[str]  # the columns that say who and what
    columns: list[Column]
    shared: list[str]  # of a child job: the columns in which all the opened cluster's rows agree
    encoders: dict[str, list[AnyEncoder]]  # for each scaling that the job's algorithms use
    reduced_votes: dict[str, Vote]  # by feature, for the algorithms that count votes
    vote_warnings: list[Problem]
    ks: list[int]  # the values of k to try
    usual_k: int | None
    settled: Settled = Settled()  # for the next job of a series, with this job's columns
    sampled: bool  # whether the search runs on a part of the matrix
    warnings: list[Problem]


class View(NamedTuple):
    """The table under one scaling."""

    encoders: list[AnyEncoder]
    matrix: Matrix
    sample: Matrix  # what the search runs on: the matrix itself unless that is large


@dataclass(frozen=True)
class Prepared:
    description: Description
    views: dict[str, View]  # by scaling
    kept: KeptRows
    #: For each label, whichever there are of `id`, `class` (the label column), `in_matrix`, and in a large
    #: table's sample the row's `origin`.
    per_row: pl.DataFrame
    times: pl.Series | None  # for each source row

    @cached_property
    def in_matrix(self) -> Flags | None:
        """The rows that are clustered, or None if all are."""
        return self.per_row["in_matrix"].to_numpy() if "in_matrix" in self.per_row else None

    @property
    def classes(self) -> pl.Series | None:
        classes: pl.Series | None = self.per_row.get_column("class", default=None)
        return classes

    @property
    def ids(self) -> pl.Series | None:
        ids: pl.Series | None = self.per_row.get_column("id", default=None)
        return ids

    def input_rows(self, rows: I64) -> I64:
        """Return the places in the table of these rows of the matrix."""
        return rows if self.in_matrix is None else np.flatnonzero(self.in_matrix)[rows]

    def view(self, spec: Spec) -> View:
        method, _ = scaling_of(spec)
        return self.views[method]

    def search(self, spec: Spec, time_slice: TimeSlice) -> Search:
        def sample_for(slot: int) -> Matrix:
            return self.view(_searched_as(spec, slot)).sample

        return Search(
            spec, self.description.ks, sample_for, usual_k=self.description.usual_k, time_slice=time_slice
        )

    def sample_name(self, spec: Spec, slot: int) -> str:
        """Return the name under which `save` stores the matrix that is searched for a slot."""
        method, _ = scaling_of(_searched_as(spec, slot))
        return f"{method}-sample" if self.description.sampled else method

    def save(self, folder: Path) -> None:
        (folder / _DESCRIPTION_FILE).write_text(self.description.model_dump_json(), encoding="utf-8")
        write_one_shard(self.kept, folder).save(folder)
        self.per_row.write_ipc(folder / _PER_ROW_FILE)
        pl.DataFrame({} if self.times is None else {"time": self.times}).write_ipc(folder / _TIMES_FILE)
        for method, view in self.views.items():
            save_matrix(view.matrix, folder, method)
            if self.description.sampled:
                save_matrix(view.sample, folder, f"{method}-sample")

    @classmethod
    def load(cls, fetch: Fetch) -> Self:
        description = Description.model_validate_json(fetch(_DESCRIPTION_FILE).read_bytes())
        views = {}
        for method, encoders in description.encoders.items():
            matrix = load_matrix(fetch, method)
            sample = load_matrix(fetch, f"{method}-sample") if description.sampled else matrix
            views[method] = View(encoders, matrix, sample)
        stored = StoredJob(fetch)
        kept = stored.sample()
        if stored.layout.events:
            with_events = stored.events_of(stored.layout.events.shards[0])
            kept = replace(with_events, converted=kept.converted)
        times = pl.read_ipc(fetch(_TIMES_FILE)).get_column("time", default=None)
        return cls(description, views, kept, pl.read_ipc(fetch(_PER_ROW_FILE)), times)


def _searched_as(spec: Spec, slot: int) -> Spec:
    """Return the spec whose matrix a slot searches. The baseline's slot, below 0, has the main one's."""
    return spec_of(spec, max(slot, 0))


def prepare(
    table: Table,
    spec: Spec,
    progress: Progress = SILENT,
    usual_k: int | None = None,
    memory_limit: int | None = None,
    groups: pl.DataFrame | None = None,
    parent: Parent | None = None,
    settled: Settled | None = None,
) -> Prepared:
    """Choose the features and encode them. `usual_k` is a series' last k. For the rest, see `shape`.

    A table that cannot be clustered with the roles that its series has `settled` gets roles of its own.
    """
    progress = progress.part(PREPARED / 2, PREPARED, "preparing")
    progress()

    def read_as(readings: Settled | None) -> Prepared:
        shaped = shape(table, spec, groups, parent, readings)
        if memory_limit and memory_ceiling(table) > memory_limit:
            require_memory(table, shaped.roles, memory_limit, already_read=True)
        return _prepare(shaped, spec, progress, usual_k, is_child=parent is not None)

    # Groups that are given were rolled up with the settled roles.
    if settled is None or not settled.columns or groups is not None:
        return read_as(settled)
    with suppress(InputError):
        return read_as(settled)
    prepared = read_as(settled.model_copy(update={"columns": {}}))
    prepared.description.settled.columns = settled.columns
    return prepared


def _prepare(
    shaped: Shaped, spec: Spec, progress: Progress, usual_k: int | None, *, is_child: bool
) -> Prepared:
    roles = shaped.roles
    complete = apply_missing(roles.features, roles.uses, spec.missing, shaped.rows.chosen)
    if not complete.frame.height:
        raise in_jobs.every_row_has_a_gap()
    encoded = _encode(complete.frame, shaped, spec, progress)
    constants = [column.name for column in roles.columns if column.reason == CONSTANT.reason]
    description = Description(
        recipe=shaped.recipe,
        id_column=roles.id_column,
        actors=shaped.actors,
        columns=roles.columns,
        shared=constants if is_child else [],
        encoders={method: view.encoders for method, view in encoded.views.items()},
        reduced_votes=encoded.reduced_votes,
        vote_warnings=encoded.vote_warnings,
        ks=encoded.ks,
        usual_k=usual_k,
        settled=encoded.settled or Settled(),
        sampled=any(view.sample is not view.matrix for view in encoded.views.values()),
        warnings=[*roles.warnings, *complete.warnings],
    )
    return Prepared(
        description, encoded.views, _rows_to_keep(shaped), _per_row(shaped, complete.kept), shaped.times
    )


class _Encoded(NamedTuple):
    views: dict[str, View]
    ks: list[int]
    reduced_votes: dict[str, Vote]
    vote_warnings: list[Problem]
    settled: Settled | None


def _encode(features: pl.DataFrame, shaped: Shaped, spec: Spec, progress: Progress) -> _Encoded:
    """Return the features under each scaling that the job's algorithms use."""
    views: dict[str, View] = {}
    ks: list[int] = []
    reduced_votes: dict[str, Vote] = {}
    vote_warnings: list[Problem] = []
    settled = shaped.settled
    logged = logged_features(settled, features) if settled else {}
    scalings = list(dict.fromkeys(scaling_of(algorithm) for algorithm in (spec, *spec.compared())))
    for index, (method, adapt) in enumerate(scalings):
        span = progress.step(index, len(scalings))
        fitting = FitOptions(method, adapt, spec.missing, logged=logged)
        encoders = fit_encoding(features, shaped.roles.uses, fitting, span.part(0, 0.4))
        matrix = matrix_of(encoders, features, span.part(0.4, 0.9))
        if adapt and settled:
            settled = with_tails(settled, encoders, features)
        if adapt:
            matrix, reduced, warnings = with_votes(
                matrix, encoders, features, spec.categorical, _origins(shaped)
            )
            if method == "range":  # the scaling of the algorithms that count votes
                reduced_votes = reduced
                vote_warnings = warnings
        if not ks:
            ks = values_of_k(matrix, spec)
        views[method] = View(encoders, matrix, search_matrix(matrix, spec, ks[-1]))
    return _Encoded(views, ks, reduced_votes, vote_warnings, settled)


def _origins(shaped: Shaped) -> list[str]:
    """Return the source column of each feature of a grouped job."""
    if shaped.recipe.rollup is None:
        return []
    sources = shaped.recipe.rollup.sources
    return [origin or name for name, origin in sources.items() if name in shaped.roles.uses]


def _per_row(shaped: Shaped, in_matrix: Flags | None) -> pl.DataFrame:
    columns: dict[str, pl.Series | Flags] = {}
    if shaped.ids is not None:
        columns["id"] = shaped.ids
    if in_matrix is not None:
        columns["in_matrix"] = in_matrix
    if shaped.roles.truth is not None:
        columns["class"] = restore_rows(shaped.roles.truth.to_frame(), shaped.rows.chosen).to_series()
    return pl.DataFrame(columns)


def _rows_to_keep(shaped: Shaped) -> KeptRows:
    rows = shaped.rows
    features = shaped.roles.features
    changed = [feature for feature in features if _differs_from_source(feature, shaped)]
    converted = restore_rows(pl.DataFrame(changed), rows.chosen).lazy() if changed else None
    kept = KeptRows(
        rows.frame.lazy(),
        ReaderFacts.of(shaped.source),
        features.columns,
        converted,
        derived=shaped.recipe.derived,
    )
    if rows.members is None:
        return kept
    members = pl.LazyFrame({"group": rows.members}).with_columns(id=pl.lit(shaped.source_ids).cast(pl.String))
    return replace(kept, events=shaped.source.frame.lazy(), members=members)


def _differs_from_source(feature: pl.Series, shaped: Shaped) -> bool:
    rows = shaped.rows
    source = rows.frame[feature.name]
    if feature.dtype != source.dtype:
        return True
    if rows.members is not None and source.has_nulls():  # a group's gap may have been filled
        return True
    is_tidied = feature.dtype in (pl.String, pl.List)
    return is_tidied and not feature.equals(keep_rows(source.to_frame(), rows.chosen).to_series())
