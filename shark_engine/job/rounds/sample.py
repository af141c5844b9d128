"""The round that draws one sample from all the shards. Roles, encoders and the search are fitted on it."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from shark_engine.columns.kinds import classify
from shark_engine.job.context import Job, StorableModel
from shark_engine.job.shard import membership_of
from shark_engine.job.state import SampleRound, Shards, TaskReport
from shark_engine.kernels.arrays import Flags
from shark_engine.tables import ReadOptions
from shark_engine.tables.frame_field import Frame
from shark_engine.tables.typing.time_options import settle_times, yearless_ends
from shark_engine.tables.typing.times import read_times
from shark_engine.transform.added_columns import add_named_addresses
from shark_engine.transform.addresses import first_addresses
from shark_engine.transform.masking import mask
from shark_engine.transform.parent import Membership
from shark_engine.transform.recipe import Recipe, source_of
from shark_engine.transform.requests import requested_derived
from shark_engine.transform.settled import Settled
from shark_engine.transform.shape import event_filters

#: The sample takes about as much memory as a shard, within these bounds.
_LEAST_ROWS = 4096
_MOST_ROWS = 2**17
_ROWS_PER_CLUSTER = 50  # a cluster needs some dozens to get a centre
#: Beyond these, a column gives its extremes only if none of its cells was drawn.
_MOST_COLUMNS = 256
#: So many cells show at little cost that a column is full of addresses.
_GLANCE = 200
#: More rare messages of a column would give them too much weight in the sample.
_MOST_RARE_FORMS = 100
#: Drawing again is worth a round if the filter calls for this many times the rate.
_REDRAW_FACTOR = 1.5
#: The rows that fail the filter then matter less: they only show a rule what to turn away.
_FAILING_ROWS_SHARE = 0.25


class SampleReport(TaskReport):
    passing_rows: int  # of the whole shard
    cells: Frame
    #: For each of those: its `row` in the table, whether it was `drawn` at random, and whether it `passes`.
    facts: Frame
    membership: Frame | None


class Sample(StorableModel):
    cells: Frame
    origins: Frame  # each one's `row` in the table
    membership_frame: Frame | None  # in a child job
    passing_rows: int  # of the whole table

    @property
    def membership(self) -> Membership | None:
        return None if self.membership_frame is None else Membership(self.membership_frame)


def begin(job: Job, shards: Shards) -> SampleRound:
    rate = min(1.0, _rows_wanted(job, shards) / shards.rows.rows)
    return SampleRound(
        tasks=list(range(len(shards.rows.shards))), shards=shards, passing_rate=rate, other_rate=rate
    )


def draw(job: Job, current: SampleRound, index: int) -> SampleReport:
    table = current.shards.rows
    shard = table.shards[index]
    frame = table.scan(shard, job.storage.fetch).collect()
    membership = membership_of(job, shard)
    passes = _passing(job, current.shards, frame, membership)
    luck = np.random.default_rng([job.spec.seed, index]).random(frame.height)
    drawn = luck < np.where(passes, current.passing_rate, current.other_rate)
    taken = _with_notable_rows(job, frame, drawn, passes, table.reading.options)
    if table.reading.options.year_start is None:
        taken[yearless_ends(frame)] = True
    rows = np.flatnonzero(taken)
    return SampleReport(
        passing_rows=int(passes.sum()),
        cells=frame[rows],
        facts=pl.DataFrame({"row": rows + shard.first, "drawn": drawn[rows], "passes": passes[rows]}),
        membership=membership.frame[rows] if membership else None,
    )


def gather(job: Job, current: SampleRound, reports: Iterator[SampleReport]) -> Sample | SampleRound:
    """Return the sample, or the round again if it must be drawn anew."""
    shards = current.shards
    by_shard = list(reports)
    cells = pl.concat([report.cells for report in by_shard], rechunk=True)
    facts = pl.concat([report.facts for report in by_shard])
    times_changed = _settle_times(job, shards, cells)
    if times_changed and (job.spec.where or job.spec.exclude):
        return current  # the filter may have read times otherwise
    passing_rows = max(1, sum(report.passing_rows for report in by_shard))
    rate = min(1.0, _rows_wanted(job, shards) / passing_rows)
    if rate > _REDRAW_FACTOR * current.passing_rate:
        current.passing_rate = rate
        current.other_rate *= _FAILING_ROWS_SHARE
        return current
    shards.sample_is_whole = current.passing_rate == 1
    # Of each shard's extremes, only those of the whole table stay.
    drawn = facts["drawn"].to_numpy()
    taken = _with_notable_rows(job, cells, drawn, facts["passes"].to_numpy(), shards.rows.reading.options)
    memberships = [report.membership for report in by_shard if report.membership is not None]
    return Sample(
        cells=cells.filter(taken),
        origins=facts.select("row").filter(taken),
        membership_frame=pl.concat(memberships).filter(taken) if memberships else None,
        passing_rows=passing_rows,
    )


def _rows_wanted(job: Job, shards: Shards) -> int:
    k = job.spec.k if isinstance(job.spec.k, int) else job.spec.k_max
    in_a_shard = job.storage.shard_bytes * shards.rows.rows // max(1, shards.rows.memory_bytes)
    return max(_LEAST_ROWS, _ROWS_PER_CLUSTER * (k or 0), min(_MOST_ROWS, in_a_shard))


def _passing(job: Job, shards: Shards, frame: pl.DataFrame, membership: Membership | None) -> Flags:
    """Return the rows that the job will cluster, as far as can be told before derived columns are fitted."""
    if membership and membership.keeps_groups:
        return membership.used
    if shards.grouping:
        row_filter = shards.grouping.recipe.groups
    else:
        if job.spec.where or job.spec.exclude:  # addresses need no fitting
            table, _ = add_named_addresses(shards.rows.reading.table(frame), job.spec, Recipe())
            frame = table.frame
        row_filter, _ = event_filters(frame.columns, job.spec)
    passes = None
    if set(row_filter.columns) <= set(frame.columns):
        passes = row_filter.passes(frame, shards.rows.reading.options)
    if passes is None:
        passes = np.ones(frame.height, np.bool_)
    return passes & membership.inside if membership else passes


def _settle_times(job: Job, shards: Shards, cells: pl.DataFrame) -> bool:
    """Settle how every shard reads its times, and return whether that changed anything."""
    if shards.events or shards.parent_recipe:
        return False
    reading = shards.rows.reading
    table = settle_times(reading.table(cells), job.created)
    changed = table.options.model_dump() != reading.options.model_dump()
    reading.options = table.options
    shards.warnings += table.warnings
    return changed


def _with_notable_rows(
    job: Job, frame: pl.DataFrame, drawn: Flags, passes: Flags, options: ReadOptions
) -> Flags:
    """Return the rows that were drawn, and those with a column's extremes, latest time or IP address.

    The extremes give a column's true range, and show one that few rows have. Ages count from the latest time.
    A series also gets a row of each form of message, so that it can keep that message's template.
    """
    taken = drawn.copy()
    failing = None if passes.all() else pl.Series(~passes)
    for index, column in enumerate(frame):
        if index < _MOST_COLUMNS or not column.filter(drawn).count():
            taken[_extremes(column, failing)] = True
        if index < _MOST_COLUMNS and column.dtype == pl.String:
            taken[_address_not_drawn(column, drawn)] = True
    settled = job.settled_so_far()
    if settled is not None:
        for column in _with_templates(job, settled, frame, drawn):
            taken[_forms_not_drawn(column, drawn)] = True
    for age in requested_derived(job.spec, frame.columns, ["age_days"]):
        source, _, _ = age.rpartition(".")
        latest = read_times(frame[source], options).values.arg_max()
        if latest is not None:
            taken[latest] = True
    return taken


def _address_not_drawn(column: pl.Series, drawn: Flags) -> list[int]:
    """Return the first row that holds an IP address if no drawn row does, since a text then has `NAME.ip`."""
    if first_addresses(column.filter(drawn).head(_GLANCE)).count():
        return []
    has_address = first_addresses(column).is_not_null()
    if has_address.filter(drawn).any():
        return []
    return has_address.arg_true().head(1).to_list()


def _with_templates(job: Job, settled: Settled, frame: pl.DataFrame, drawn: Flags) -> list[pl.Series]:
    """Return the columns of strings that have templates in the series, or that are likely to get them."""
    templates = [*settled.templates, *requested_derived(job.spec, frame.columns, ["template"])]
    named = {*map(source_of, templates), *job.spec.text}
    columns = []
    for column in frame[:, :_MOST_COLUMNS].select(pl.col(pl.String)):
        cells = column.filter(drawn).drop_nulls()
        is_unread = column.name not in settled.columns and len(cells) > 0
        if column.name in named or (is_unread and classify(cells, first=False, unnamed=False).use == "text"):
            columns.append(column)
    return columns


def _forms_not_drawn(column: pl.Series, drawn: Flags) -> list[int]:
    """Return the first row of each masked message that no drawn row has."""
    forms = mask(column)
    is_missed = forms.is_first_distinct() & ~forms.is_in(forms.filter(drawn).unique().implode())
    return is_missed.arg_true().head(_MOST_RARE_FORMS).to_list()


def _extremes(column: pl.Series, failing: pl.Series | None) -> list[int]:
    """Return the rows of its least and greatest finite cell, or of its shortest and longest list."""
    cells = column.alias("cell")
    if cells.dtype == pl.List:
        cells = cells.list.len()
    if failing is not None:
        cells = cells.to_frame().select(pl.when(~failing).then("cell")).to_series()
    if cells.dtype.is_float() and not math.isfinite(cells.sum()):
        cells = cells.set(~cells.is_finite().fill_null(True), None)
    if not cells.count():
        return []
    return [row for row in (cells.arg_min(), cells.arg_max()) if row is not None]
