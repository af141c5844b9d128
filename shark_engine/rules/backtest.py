"""The rows of a series' earlier jobs, and what a rule finds among them."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from polars.exceptions import PolarsError

from shark_engine.kernels.arrays import Flags
from shark_engine.result import Backtest, Rule
from shark_engine.rules import cautions
from shark_engine.rules.caseless import CaselessMatcher
from shark_engine.rules.remembered import flags_meeting
from shark_engine.transform.conditions import Matcher

#: Jobs are read, the latest first, until they have given so many rows. This bounds what a backtest costs.
ROWS_FOR_FINDINGS = 250_000
#: A cluster is common, so fewer rows show how often its rule holds.
ROWS_FOR_CLUSTERS = 50_000


class EarlierJob(NamedTuple):
    """The rows of a job, or the sample of a large one."""

    table: pl.DataFrame  # with those of the wanted columns that it has
    keys: pl.DataFrame  # those of each row's `novelty` and `cluster`, or null
    share: float  # of all its rows

    @classmethod
    def of(
        cls,
        table: pl.LazyFrame,
        labels: pl.LazyFrame,
        cluster_keys: Sequence[str],
        all_rows: int,
        columns: Collection[str],
    ) -> Self:
        """Read some `columns` of a job's rows. The `cluster_keys` are by id."""
        # Columns go by place, as Polars takes some names for patterns.
        places = [place for place, name in enumerate(table.collect_schema()) if name in columns]
        cluster = pl.col("cluster").replace_strict(dict(enumerate(cluster_keys)), return_dtype=pl.String)
        novelty = pl.col("novelty") if "novelty" in labels.collect_schema() else pl.lit(None, pl.String)
        keys = labels.select(cluster, novelty.alias("novelty"))
        cells, its_keys = pl.collect_all([table.select(pl.nth(places)), keys])
        return cls(cells, its_keys, its_keys.height / all_rows)

    def thinned(self, step: int) -> Self:
        """Return one in so many of the rows."""
        return type(self)(self.table.gather_every(step), self.keys.gather_every(step), self.share / step)


def first_jobs(jobs: Iterable[EarlierJob], enough_rows: int) -> list[EarlierJob]:
    """Return the jobs up to the one that brings enough rows. No further one is read."""
    taken = []
    for job in jobs:
        taken.append(job)
        if sum(job.keys.height for job in taken) >= enough_rows:
            break
    return taken


@dataclass(frozen=True)
class EarlierRows:
    table: Matcher
    novelties: pl.Series  # the key of each row's finding, or null
    is_bad: Flags  # whether it was in a group that has a bad verdict now
    jobs: int
    tolerated: float  # the innocent rows that a quiet rule may find: one of all the rows of each job

    @classmethod
    def of(
        cls, jobs: Sequence[EarlierJob], columns: Collection[str], present: Matcher, bad_keys: Collection[str]
    ) -> Self:
        """Take some columns of the jobs. Each has one type, which suits the `present` rows too."""
        no_keys = pl.DataFrame(schema={"cluster": pl.String, "novelty": pl.String})
        keys = pl.concat([no_keys, *(job.keys for job in jobs)])
        cells = {name: _stacked(name, jobs, present.frame) for name in columns}
        is_bad = keys.select(pl.any_horizontal(pl.all().is_in(list(bad_keys))).fill_null(False)).to_series()
        return cls(
            table=Matcher(pl.DataFrame(cells or None, height=keys.height), present.options),
            novelties=keys["novelty"],
            is_bad=is_bad.to_numpy(),
            jobs=len(jobs),
            tolerated=sum(job.share for job in jobs),
        )

    @cached_property
    def _caseless(self) -> CaselessMatcher:
        return CaselessMatcher(self.table)

    def innocent_beside(self, keys: Collection[str]) -> Flags:
        """Return whether each row would be a false alert for a rule that is meant for these findings."""
        return np.asarray(~self.is_bad & ~self.novelties.is_in(list(keys)).fill_null(False).to_numpy())

    def try_rule(self, rule: Rule, keys: Collection[str] = ()) -> None:
        """Give a rule its backtest, and a caution if it is noisy. It is for the findings with `keys`."""
        found = flags_meeting(rule.where, self.table)
        rule.backtest = self._backtest(found)
        if rule.ignoring_case:
            rule.ignoring_case.backtest = self._backtest(self._caseless.flags(rule.where))
        innocent = int(np.count_nonzero(found & self.innocent_beside(keys)))
        if innocent > self.tolerated:
            cautions.add(rule, cautions.noisy_in_the_past(innocent, self.jobs))

    def _backtest(self, found: Flags) -> Backtest:
        return Backtest(jobs=self.jobs, rows=len(found), hits=int(np.count_nonzero(found)))


def _stacked(name: str, jobs: Sequence[EarlierJob], present: pl.DataFrame) -> pl.Series:
    """Return a column of all the jobs."""
    pieces = [job.table.get_column(name, default=None) for job in jobs]
    known = [present.get_column(name, default=None), *pieces]
    dtypes = [cells.dtype for cells in known if cells is not None and cells.null_count() < len(cells)]
    dtype = dtypes[0] if dtypes else pl.String()
    if pl.String in dtypes and not dtype.is_nested():  # text can be compared with anything
        dtype = pl.String()
    elif dtype.is_integer() and any(other.is_float() for other in dtypes):
        dtype = pl.Float64()
    typed = [_in_type(cells, dtype, job.keys.height) for cells, job in zip(pieces, jobs, strict=True)]
    return pl.concat([pl.Series(dtype=dtype), *typed], rechunk=True)


def _in_type(cells: pl.Series | None, dtype: pl.DataType, rows: int) -> pl.Series:
    """Return a job's cells in a type. They are missing if the job lacks them, or they have no such value."""
    if cells is not None and cells.dtype == dtype:
        return cells
    if cells is not None and cells.dtype.is_nested() == dtype.is_nested():
        with suppress(PolarsError):
            return cells.alias("").cast(dtype, strict=False)
    return pl.Series(dtype=dtype).extend_constant(None, rows)
