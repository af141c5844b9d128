"""Gives each row its group and its verdict. The same code marks a small table, a shard and new rows."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import I32, I64, Flags
from shark_engine.result import BAD_VERDICTS, Verdict
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.fields import Field
from shark_engine.series.counting.scopes import within
from shark_engine.series.distance.recognition import UNMATCHED, Likeness, recognised
from shark_engine.series.samples import is_cluster_key
from shark_engine.spec import Condition
from shark_engine.tables.frame_field import Frame

#: A row has the last of these that any of its groups has.
_VERDICTS: list[Verdict | None] = [None, "benign", "suspicious", "malicious"]
#: In a column that always brings new values, one is no evidence. But no row with more is cleared.
_MOST_NEW_COLUMNS = 2
#: A bad cluster takes all the rows that have its key if this share of them are like its sample.
_LEAST_ALIKE_SHARE = 0.2
#: An expired series cannot tell whether it has merged with a forgotten cluster, so nearly all must be.
_LEAST_ALIKE_SHARE_IF_EXPIRED = 0.9


class Rank(IntEnum):
    """The order in which groups take rows."""

    MALICIOUS = 0
    SUSPICIOUS = 1
    BAD_CLUSTER = 2
    UNJUDGED = 3
    LATE_BAD_CLUSTER = 4  # judged since the same rows were first sent, whose findings stay as they were
    HARMLESS = 5  # benign, or accepted as ordinary. It takes no row that has evidence against it


class Watched(BaseModel):
    """A group whose rows a job looks for."""

    key: str
    rank: Rank
    verdict: Verdict | None = None
    where: Condition = []
    likeness: Likeness | None = None  # how its sample finds further rows
    is_scoped: bool = False  # whether it takes only rows within its scope
    was_distant: bool = False  # whether that was its own evidence, which a verdict on it answers
    is_new: bool = False
    has_merged: bool = False  # with another cluster, in this job
    #: Its place among the groups of an earlier job that had the very same rows, if it was one of them.
    shown_as: int | None = None

    @property
    def is_bad(self) -> bool:
        return self.verdict in BAD_VERDICTS

    @property
    def gives_key(self) -> bool:
        """Whether its rows have its key as their `novelty`. Those of a benign cluster are no such thing."""
        return self.rank != Rank.HARMLESS or not is_cluster_key(self.key)


class Clearance(BaseModel):
    """What a harmless group holds a row to."""

    scopes: Frame  # of those groups
    binding: list[Field]  # the fields in which a row must be within a scope
    suspect: Frame  # the `key` of each item that is evidence against its rows
    strangers: Frame  # that of each pair in which an actor is new to what few have done
    unseen: Frame  # that of each new value of what was done, however weak
    distance_tells: bool  # whether being distant is evidence too


class Watch(BaseModel):
    groups: list[Watched]  # by rank, and within one the narrowest first
    cluster_keys: list[str]  # by id
    clearance: Clearance | None = None  # if any group is harmless


class Marks(NamedTuple):
    places: I32  # of each row's group in the watch, or `UNMATCHED`
    verdicts: pl.Series

    def keys(self, watch: Watch) -> pl.Series:
        keys = pl.Series([group.key for group in watch.groups], dtype=pl.String)
        return keys.gather(pl.Series(self.places).replace(UNMATCHED, None))

    def groups_with_rows(self, watch: Watch) -> list[Watched]:
        return [watch.groups[place] for place in np.unique(self.places) if place != UNMATCHED]

    def reported_places(self, watch: Watch) -> I32:
        """Return the places, but `UNMATCHED` for the rows of harmless groups."""
        is_reported = np.array([group.rank != Rank.HARMLESS for group in watch.groups] + [False])
        return np.where(is_reported[self.places], self.places, UNMATCHED)


def mark(watch: Watch, compared: RowComparison) -> Marks:
    places = np.full(compared.height, UNMATCHED, np.int32)
    verdicts = np.zeros(compared.height, np.int8)
    clearance = watch.clearance
    is_suspect = _rows_with(clearance.suspect if clearance else pl.DataFrame(), compared)
    is_unlike = _unlike_any_shown(clearance, compared) if clearance else is_suspect
    for place, rows in _claims(watch, compared):
        group = watch.groups[place]
        free = rows[places[rows] == UNMATCHED]
        if group.rank == Rank.HARMLESS and clearance:
            # A condition is meant for whoever meets it. A group was shown with certain rows.
            free = _cleared(group, free, clearance, compared, is_suspect | (is_unlike & group.is_scoped))
            rows = free
        if group.gives_key:
            places[free] = place
        verdicts[rows] = np.maximum(verdicts[rows], _VERDICTS.index(group.verdict))
    return Marks(places, pl.Series("verdict", _VERDICTS, dtype=pl.String).gather(verdicts))


def claimed_by_harmless(watch: Watch, compared: RowComparison) -> Flags:
    """Return whether a harmless group would take each row, were there nothing against it."""
    is_claimed = np.zeros(compared.height, np.bool_)
    for place, rows in _claims(watch, compared):
        is_claimed[rows] |= watch.groups[place].rank == Rank.HARMLESS
    return is_claimed


def _claims(watch: Watch, compared: RowComparison) -> Iterator[tuple[int, I64]]:
    """Yield groups' places with rows that they would take. Within a rank, conditions go before likeness."""
    alike = _alike(watch, compared)
    for _, of_rank in groupby(enumerate(watch.groups), lambda entry: entry[1].rank):
        groups = dict(of_rank)
        for place, group in groups.items():
            yield place, _own_rows(group, alike == place, watch, compared)
        for place, group in groups.items():
            if group.likeness:
                yield place, np.flatnonzero(alike == place)


def _own_rows(group: Watched, is_alike: Flags, watch: Watch, compared: RowComparison) -> I64:
    """Return the rows that meet a group's condition, and those of the cluster that has its key."""
    is_own = compared.meets(group.where)
    if group.key not in watch.cluster_keys:
        return np.flatnonzero(is_own)
    in_cluster = compared.rows.labels == watch.cluster_keys.index(group.key)
    # A key may pass to innocent rows, when clusters merge and split again.
    least_share = _LEAST_ALIKE_SHARE_IF_EXPIRED if compared.memory.info.expired else _LEAST_ALIKE_SHARE
    is_same = not group.has_merged and is_alike[in_cluster].sum() >= least_share * in_cluster.sum()
    return np.flatnonzero(is_own | in_cluster if is_same or not group.is_bad else is_own)


def _alike(watch: Watch, compared: RowComparison) -> I32:
    """Return the place of the group whose sample each row is like."""
    places = {group.key: place for place, group in enumerate(watch.groups) if group.likeness}
    owners = compared.samples["key"].replace_strict(places, default=UNMATCHED, return_dtype=pl.Int32)
    if not (owners != UNMATCHED).any():
        return np.full(compared.height, UNMATCHED, np.int32)
    likenesses = [group.likeness for group in watch.groups]
    return recognised(compared.space, owners.cast(pl.Int32).to_numpy(), likenesses, compared.radius)


def _unlike_any_shown(clearance: Clearance, compared: RowComparison) -> Flags:
    """Return whether each row is a stranger's, or has new values in several columns."""
    by_column: dict[str, Flags] = {}
    for items in compared.singles:
        column = items.fields[0].column.removesuffix(".template")
        by_column[column] = items.rows_with(clearance.unseen["key"].to_numpy()) | by_column.get(column, False)
    new_columns = sum(by_column.values(), np.zeros(compared.height, np.int64))
    return np.asarray(_rows_with(clearance.strangers, compared) | (new_columns > _MOST_NEW_COLUMNS))


def _rows_with(keys: pl.DataFrame, compared: RowComparison) -> Flags:
    has_any = np.zeros(compared.height, np.bool_)
    for items in compared.items if keys.height else ():
        has_any |= items.rows_with(keys["key"].to_numpy())
    return has_any


def _cleared(
    group: Watched, rows: I64, clearance: Clearance, compared: RowComparison, is_suspect: Flags
) -> I64:
    """Return those of a harmless group's rows that are like the ones that were shown, and above suspicion."""
    if group.shown_as is not None:
        return rows
    rows = rows[~is_suspect[rows]]
    if clearance.distance_tells and group.is_scoped and not group.was_distant:
        rows = rows[~compared.is_distant_beyond_levels[rows]]
    if not group.is_scoped or not len(rows):
        return rows
    scope = clearance.scopes.filter(pl.col("group") == group.key)
    return rows[within(scope, clearance.binding, compared.singles, rows)] if scope.height else rows[:0]
