"""A table made ready for fitting, in a form that worker processes can share."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from shark_engine.columns.kinds import CONSTANT
from shark_engine.errors import InputError
from shark_engine.features.encoder import Fitting
from shark_engine.features.encoding import AnyEncoder, apply_missing, fit_encoding, matrix_of
from shark_engine.features.votes import Vote, with_votes
from shark_engine.job.memory import memory_ceiling, require_memory
from shark_engine.job.rows import KeptRows, Reading
from shark_engine.kernels.arrays import I64
from shark_engine.matrix import Matrix
from shark_engine.matrix.stored import load_matrix, save_matrix
from shark_engine.problem import Problem
from shark_engine.progress import SILENT, Progress
from shark_engine.result import Column
from shark_engine.search.plan import Search, spec_of
from shark_engine.search.starts import scaling_of, search_matrix, values_of_k
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, Table
from shark_engine.transform.filters import in_place, only
from shark_engine.transform.recipe import Recipe
from shark_engine.transform.shape import Parent, Shaped, shape

#: The share of a job's progress that is done once its table is prepared.
PREPARED = 0.2


class Description(BaseModel):
    rows: int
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
    sampled: bool  # whether the search runs on a sample
    options: ReadOptions
    warnings: list[Problem]
    seconds: float


class View(NamedTuple):
    """The table under one scaling."""

    encoders: list[AnyEncoder]
    matrix: Matrix
    sample: Matrix  # what the search runs on: the matrix itself unless that is large


@dataclass(frozen=True)
class Prepared:
    about: Description
    views: dict[str, View]
    stored: KeptRows
    #: For each label, whichever there are of `id`, `truth` (the label column) and `kept`.
    extras: pl.DataFrame
    times: pl.DataFrame  # `time`, for each source row, if there is one

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each label."""
        return self.stored.table.collect()

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The features' values in each of those."""
        converted = () if self.stored.converted is None else self.stored.converted.collect()
        return self.table.with_columns(converted)[self.stored.features]

    @cached_property
    def kept(self) -> NDArray[np.bool_] | None:
        return self.extras["kept"].to_numpy() if "kept" in self.extras else None

    @property
    def truth(self) -> pl.Series | None:
        """The known classes of the rows that were kept."""
        truth: pl.Series | None = self.extras.get_column("truth", default=None)
        return truth if truth is None or self.kept is None else truth.filter(self.kept)

    @property
    def ids(self) -> pl.Series | None:
        ids: pl.Series | None = self.extras.get_column("id", default=None)
        return ids

    def input_rows(self, rows: I64) -> I64:
        """The places in the input of these rows of the matrix."""
        return rows if self.kept is None else np.flatnonzero(self.kept)[rows]

    def view(self, spec: Spec) -> View:
        return self.views[scaling_of(spec)[0]]

    def search(self, spec: Spec) -> Search:
        return Search(
            spec,
            self.about.ks,
            lambda slot: self.view(spec_of(spec, max(slot, 0))).sample,
            usual_k=self.about.usual_k,
        )

    def sample_name(self, spec: Spec, slot: int) -> str:
        """Under which `save` stores the matrix that is searched for a slot."""
        return scaling_of(spec_of(spec, max(slot, 0)))[0] + "-sample" * self.about.sampled

    def save(self, folder: Path) -> None:
        (folder / "about.json").write_text(self.about.model_dump_json(), encoding="utf-8")
        self.stored.save(folder)
        self.times.write_ipc(folder / "times.arrow")
        self.extras.write_ipc(folder / "extras.arrow")
        for scaling, view in self.views.items():
            save_matrix(view.matrix, folder, scaling)
            if self.about.sampled:
                save_matrix(view.sample, folder, f"{scaling}-sample")

    @classmethod
    def load(cls, fetch: Callable[[str], Path]) -> "Prepared":
        """`fetch` gives a file that `save` wrote, by its name."""
        about = Description.model_validate_json(fetch("about.json").read_bytes())
        views = {}
        for scaling, encoders in about.encoders.items():
            matrix = load_matrix(fetch, scaling)
            sample = load_matrix(fetch, f"{scaling}-sample") if about.sampled else matrix
            views[scaling] = View(encoders, matrix, sample)
        return cls(
            about,
            views,
            KeptRows.load(fetch),
            *(pl.read_ipc(fetch(f"{name}.arrow")) for name in ("extras", "times")),
        )


def prepare(
    table: Table,
    spec: Spec,
    progress: Progress = SILENT,
    usual_k: int | None = None,
    memory_limit: int | None = None,
    groups: pl.DataFrame | None = None,
    parent: Parent | None = None,
) -> Prepared:
    """Choose the features and encode them. `usual_k` is a series' last k. For the rest, see `shape`."""
    began = time.perf_counter()
    progress = progress.part(PREPARED / 2, PREPARED, "preparing")
    progress()
    shaped = shape(table, spec, groups, parent)
    roles, rollup = shaped.roles, shaped.recipe.rollup
    if memory_limit and memory_ceiling(table) > memory_limit:
        require_memory(table, roles, memory_limit, already_read=True)
    origins = (
        [origin or name for name, origin in rollup.sources.items() if name in roles.uses] if rollup else []
    )
    complete = apply_missing(roles.features, roles.uses, spec.missing, shaped.rows.chosen)
    frame = complete.frame
    if not frame.height:
        detail = "Every row has a missing cell. Set `missing` to impute, or ignore the columns with gaps."
        raise InputError("too_few_rows", detail)
    views: dict[str, View] = {}
    ks: list[int] = []
    reduced_votes: dict[str, Vote] = {}
    vote_warnings: list[Problem] = []
    scalings = list(dict.fromkeys(scaling_of(one) for one in (spec, *spec.compared())))
    for index, (method, adapt) in enumerate(scalings):
        span = progress.step(index, len(scalings))
        encoders = fit_encoding(frame, roles.uses, Fitting(method, adapt, spec.missing), span.part(0, 0.4))
        matrix = matrix_of(encoders, frame, span.part(0.4, 0.9))
        if adapt:
            matrix, reduced, warnings = with_votes(matrix, encoders, frame, spec.categorical, origins)
            if method == "range":  # the scaling of the algorithms that count votes
                reduced_votes, vote_warnings = reduced, warnings
        ks = ks or values_of_k(matrix, spec)
        views[method] = View(encoders, matrix, search_matrix(matrix, spec, ks[-1]))
    extras: dict[str, Any] = {"id": shaped.ids, "kept": complete.kept}
    if roles.truth is not None:
        extras["truth"] = in_place(roles.truth.to_frame(), shaped.rows.chosen).to_series()
    about = Description(
        rows=shaped.rows.frame.height,
        recipe=shaped.recipe,
        id_column=roles.id_column,
        actors=shaped.actors,
        columns=roles.columns,
        shared=[one.name for one in roles.columns if one.reason == CONSTANT.reason] if parent else [],
        encoders={method: view.encoders for method, view in views.items()},
        reduced_votes=reduced_votes,
        vote_warnings=vote_warnings,
        ks=ks,
        usual_k=usual_k,
        sampled=views[method].sample is not matrix,
        options=shaped.source.options,
        warnings=[*roles.warnings, *complete.warnings],
        seconds=time.perf_counter() - began,
    )
    given = pl.DataFrame({name: values for name, values in extras.items() if values is not None})
    times = pl.DataFrame({} if shaped.times is None else {"time": shaped.times})
    return Prepared(about, views, _to_keep(shaped), given, times)


def _to_keep(shaped: Shaped) -> KeptRows:
    (frame, chosen, _, members), features = shaped.rows, shaped.roles.features
    sent = frame.schema
    differing = [
        column
        for column in features
        if column.dtype != sent[column.name]
        or (
            column.dtype in (pl.String, pl.List)
            and not column.equals(only(frame[[column.name]], chosen)[:, 0])
        )
        or (members is not None and frame[column.name].has_nulls())
    ]
    converted = in_place(pl.DataFrame(differing), chosen).lazy() if differing else None
    kept = KeptRows(
        frame.lazy(),
        shaped.source.options,
        features.columns,
        converted,
        derived=shaped.recipe.derived,
        reading=Reading.of(shaped.source),
    )
    if members is None:
        return kept
    ids = pl.lit(shaped.source_ids).cast(pl.String)
    return replace(
        kept, events=shaped.source.frame.lazy(), members=pl.LazyFrame({"group": members}).with_columns(id=ids)
    )
