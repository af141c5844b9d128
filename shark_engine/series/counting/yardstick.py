"""How surprising a count is, by what the same field did in the series' earlier jobs.

An event is a new item with its number of rows, or a surge with its ratio. If a field's earlier jobs had E
events of at least some size on average, an event of that size has the strength −ln E. So a field that always
brings new values silences itself. Past the largest event so far, E falls as 1 / size, from half an event in
all the jobs.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import F64, I64
from shark_engine.result import Verdict
from shark_engine.series.counting.counted import EVENTS_SCHEMA

#: What an event of a finding counts for. An attack must not teach the series that attacks are usual.
_WEIGHTS: dict[Verdict | None, float] = {"benign": 0.75, None: 0.5, "suspicious": 0.0, "malicious": 0.0}
#: In a field that has no other events, so much of those is not counted, or one finding would hide the next.
_FREE_EVENTS = 2
#: The events that are assumed beyond those that were seen.
_UNSEEN_EVENTS = 0.5
#: One job's events are often one incident's, so no job counts for more than this many of any size.
_MOST_EVENTS_OF_JOB = 1.5
#: Stands for the finding of events between the halves of a field's first job. They serve for so many jobs.
BETWEEN_HALVES = ""
JOBS_OF_HALVES = 2
#: The place that they have among the keys of findings.
PLACE_OF_HALVES = -2


class Yardstick(NamedTuple):
    sizes: F64  # ascending
    at_least: F64  # the events of each size or more, in all the jobs
    jobs: float
    usual_rows: float = 0  # that have a new item in a job

    def strengths(self, sizes: F64 | I64, least_size: float = 1) -> F64:
        is_usual = self.at_least >= 1
        largest = self.sizes[is_usual].max(initial=least_size)
        share = np.minimum(1, largest / sizes)
        # If the largest size has been common, one that is a little larger is no surprise.
        further = self.at_least[is_usual].min() - 1 if is_usual.any() else 0
        seen = np.append(self.at_least, 0)[np.searchsorted(self.sizes, sizes)]
        return np.asarray(np.log(self.jobs / (seen + _UNSEEN_EVENTS * share + further * share**2)))

    def least_size(self, strength: float, size: int) -> int:
        """Return the least size up to `size` that has this strength."""
        sizes = np.unique(np.geomspace(1, size, 50).round())
        return int(sizes[self.strengths(sizes) >= strength].min(initial=size))

    @property
    def restlessness(self) -> float:
        """About the share of jobs in which the field has an event."""
        return min(1.0, float(self.at_least.max(initial=0)) / self.jobs)


class Yardsticks(NamedTuple):
    by_field: dict[tuple[int, bool], pl.DataFrame]

    @classmethod
    def of(cls, events: pl.DataFrame, verdicts: Mapping[str, Verdict | None]) -> Self:
        weights = {key: _WEIGHTS[verdict] for key, verdict in verdicts.items()}
        weights[BETWEEN_HALVES] = 2.0  # a half brings half of what a job does
        weight = pl.col("finding").replace_strict(weights, default=_WEIGHTS[None], return_dtype=pl.Float64)
        weighted = pl.col("events") * pl.when(pl.col("finding").is_null()).then(1).otherwise(weight)
        of_field = ("field", "is_surge")
        in_finding = pl.col("finding").is_not_null() & (pl.col("finding") != BETWEEN_HALVES)
        total = weighted.cum_sum().over(*of_field, "job")
        counted = total.clip(0, _MOST_EVENTS_OF_JOB) - (total - weighted).clip(0, _MOST_EVENTS_OF_JOB)
        at_least = pl.col("counted").cum_sum(reverse=True).over(of_field)
        of_findings = pl.col("of_findings").cum_sum(reverse=True).over(of_field)
        ordinary = (pl.col("counted") - pl.col("of_findings")).sum().over(of_field)
        free = (_FREE_EVENTS - ordinary).clip(0)
        by_size = (
            events.sort("size", in_finding, descending=[True, False], maintain_order=True)
            .with_columns(counted=counted, rows=weighted * pl.col("size"))
            .group_by(*of_field, "size")
            .agg(pl.sum("counted", "rows"), of_findings=pl.col("counted").filter(in_finding).sum())
            .sort("size")
            .with_columns(at_least=(at_least - pl.min_horizontal(of_findings, free)).round(6))
        )
        return cls(by_size.partition_by("field", "is_surge", as_dict=True))

    def get(self, field: int, jobs: float, *, is_surge: bool = False) -> Yardstick:
        events = self.by_field.get((field, is_surge))
        if events is None:
            return Yardstick(np.empty(0), np.empty(0), jobs)
        return Yardstick(
            events["size"].to_numpy(),
            events["at_least"].to_numpy(),
            jobs,
            events["rows"].to_numpy().sum() / jobs,
        )


class Events(NamedTuple):
    """A job's events of one kind in one field."""

    field: int
    sizes: F64 | I64
    findings: I64  # for each, its finding's place among some keys, or −1
    is_surge: bool = False


def with_events(
    earlier: pl.DataFrame, events: Sequence[Events], keys: Sequence[str], job: int, jobs_kept: int
) -> pl.DataFrame:
    """Return the remembered events after a job, whose findings have these `keys`."""
    lengths = [len(entry.sizes) for entry in events]
    places = np.concatenate([np.empty(0, np.int64), *(entry.findings for entry in events)])
    frame = pl.DataFrame(
        {
            "field": np.repeat(np.array([entry.field for entry in events], np.int64), lengths),
            "is_surge": np.repeat(np.array([entry.is_surge for entry in events], np.bool_), lengths),
            "size": np.concatenate([np.empty(0), *(entry.sizes for entry in events)]),
            "finding": pl.Series([*keys, BETWEEN_HALVES, None], dtype=pl.String).gather(places),
        }
    )
    alike = frame.group_by("field", "is_surge", "finding", pl.col("size").round_sig_figs(2))
    added = alike.agg(events=pl.len().cast(pl.Float64)).with_columns(job=pl.lit(job, pl.Int64))
    lifetime = pl.when(pl.col("finding") == BETWEEN_HALVES).then(JOBS_OF_HALVES).otherwise(jobs_kept)
    return pl.concat([earlier.filter(pl.col("job") > job - lifetime), added.select(list(EVENTS_SCHEMA))])
