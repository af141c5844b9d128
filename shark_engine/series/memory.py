"""What a series keeps from job to job, beside the names and verdicts that the store holds.

Its files have no version, so their keys and column names must not change.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from shark_engine.kernels.arrays import I32, I64
from shark_engine.result import BAD_VERDICTS, Verdict
from shark_engine.series.cells import with_vectors
from shark_engine.series.counting.counted import Counted
from shark_engine.series.distance.column_points import ONE_DIFFERENCE, ColumnHistory
from shark_engine.series.distance.space import Representatives, Space
from shark_engine.series.records import Records
from shark_engine.spec import Condition
from shark_engine.transform.settled import Settled

#: Every row of a job may be compared with every known row, so these are few, and fewer in a wide space.
_MOST_KNOWN_ROWS = 8192
_MOST_KNOWN_COORDINATES = 2**20
#: However wide the space is, there is room for so many.
_LEAST_CAPACITY = 1024
#: Of the rows that are near a known one already, about so many may still become known rows themselves.
_SEARCHED_ROWS = 2048
#: When there is no room, a known row that has stood for fewer rows than this goes before any other.
_ESTABLISHED_TOTAL = 3

_RECORDS_FILE = "records.json"
#: The stored name of the column with the number of the last job that had a row like the known one.
_LAST_JOB = "night"
_KNOWN_SCHEMA = {_LAST_JOB: pl.Int64, "total": pl.Float64, "peak": pl.Float64}


class RememberedGroup(NamedTuple):
    """A cluster or novelty of an earlier job, or a condition."""

    key: str
    summary: str
    first_job_id: str
    name: str | None = None
    note: str | None = None
    verdict: Verdict | None = None
    where: Condition | None = None  # of a condition that was judged directly
    judged_after: int | None = None  # how many jobs the series had counted when the verdict was last given

    @property
    def is_bad(self) -> bool:
        return self.verdict in BAD_VERDICTS

    @property
    def is_marked(self) -> bool:
        """Whether someone has named, noted or judged it, so that it is kept until it is deleted."""
        return bool(self.name or self.note or self.verdict or self.where)


class MemoryInfo(BaseModel):
    """All of a memory but its rows. It is stored as `memory.json`, under the aliases."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    jobs: int = Field(default=0, alias="nights")  # how many the series has had
    sizes: dict[str, int] = {}  # of the latest job's clusters, in order, by key
    rows: list[int] = []  # of each recent job
    histories: dict[str, ColumnHistory] = Field(default={}, alias="habits")  # by column
    keeps_spellings: bool = False  # false of what formats 1 and 2 stored, which read 007 as 7
    numerals: dict[str, list[str]] = {}  # by column: the numbers that it remembers from then
    settled: Settled = Settled()
    has_counts: bool = False  # false of what formats 1 and 2 stored
    #: The columns that a condition may test, with whether each held numbers, times, booleans or text.
    column_types: dict[str, str] = {}
    expired: bool = False  # whether it has lost its baseline since its latest job: see `expiry.py`
    has_partial_counts: bool = False  # whether it then kept the counts of its marked groups' values alone

    @classmethod
    def load(cls, fetch: Callable[[str], Path]) -> Self:
        return cls.model_validate_json(fetch("memory.json").read_bytes())


@dataclass(frozen=True)
class Memory:
    """The frames `known` and `samples` hold cells as `cells.py` describes."""

    info: MemoryInfo = field(default_factory=MemoryInfo)
    #: The rows that stand for all that the series has seen. Beside its cells, each has the last job in which
    #: it stood for any row, the `total` of those rows, and their `peak` in one job.
    known: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_KNOWN_SCHEMA))
    #: Some rows of each cluster and novelty, with its `key`.
    samples: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"key": pl.String}))
    counted: Counted = field(default_factory=Counted)
    records: Records = field(default_factory=Records)

    def save(self, folder: Path) -> None:
        (folder / "memory.json").write_text(self.info.model_dump_json(), encoding="utf-8")
        self.known.write_parquet(folder / "known.parquet", compression="lz4")
        self.samples.write_parquet(folder / "samples.parquet", compression="lz4")
        self.counted.save(folder)
        (folder / _RECORDS_FILE).write_text(self.records.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, fetch: Callable[[str], Path]) -> Self:
        info = MemoryInfo.load(fetch)
        known = with_vectors(pl.read_parquet(fetch("known.parquet"), glob=False))
        samples = with_vectors(pl.read_parquet(fetch("samples.parquet"), glob=False))
        if not info.has_counts and not info.expired:
            return cls(info, known, samples)
        records = Records.model_validate_json(fetch(_RECORDS_FILE).read_bytes())
        return cls(info, known, samples, Counted.load(fetch), records)

    def with_known_rows(
        self,
        cells: pl.DataFrame,
        rows: I64,
        space: Space,
        radius: float,
        jobs_kept: int,
        near: I32 | None = None,
    ) -> Self:
        """Return the memory after one more job, which has these `cells` and whose `rows` become known.

        It forgets what none of the last `jobs_kept` jobs has had. Where a row is `near` a known one already,
        that one's index is given, and otherwise −1.
        """
        job = self.info.jobs + 1
        capacity = min(_MOST_KNOWN_ROWS, max(_LEAST_CAPACITY, _MOST_KNOWN_COORDINATES // len(space.caps)))
        # In a random order, the start of the file cannot take all the room.
        rows = np.random.default_rng(0).permutation(rows)
        # A row that is near a known one adds little, so only some of those are searched for a nearer one.
        stand_ins = np.full(len(rows), -1) if near is None else near[rows]
        stand_ins[:_SEARCHED_ROWS] = -1
        searched = rows[stand_ins < 0]
        assigned, chosen = _representatives(space, searched, self.known.height, radius, capacity)
        assigned = np.append(assigned, stand_ins[stand_ins >= 0])

        known = stacked(self.known, cells[searched[chosen]].with_columns(total=0.0, peak=0.0))
        counts = pl.Series(np.bincount(assigned, minlength=known.height), dtype=pl.Float64)
        known = known.with_columns(
            pl.when(counts > 0).then(job).otherwise(_LAST_JOB).alias(_LAST_JOB),
            total=pl.col("total") + counts,
            peak=pl.max_horizontal("peak", counts),
        )
        known = known.filter(pl.col(_LAST_JOB) > job - jobs_kept)
        known = without_empty_columns(_within_capacity(known, capacity))
        return replace(self, info=self._next_info(space, known, len(rows), jobs_kept), known=known)

    def _next_info(self, space: Space, known: pl.DataFrame, job_rows: int, jobs_kept: int) -> MemoryInfo:
        """Return the info after one more job, for the columns that are still `known`."""
        histories = {}
        for name, history in (self.info.histories | space.histories).items():
            if name in known:
                recent_shares = history.unseen_shares[-jobs_kept:]
                histories[name] = ColumnHistory(scale=history.scale, unseen_shares=recent_shares)
        return MemoryInfo(
            jobs=self.info.jobs + 1,
            rows=[*self.info.rows, job_rows][-jobs_kept:],
            histories=histories,
            keeps_spellings=True,
            numerals={name: numerals for name, numerals in self.info.numerals.items() if name in known},
        )


def _representatives(
    space: Space, rows: I64, known_rows: int, radius: float, capacity: int
) -> Representatives:
    """Return what stands for each of these new rows: a known row, or one that is chosen among them.

    One job fills at most half the capacity, and a quarter more for levels, so that it cannot displace all.
    """
    points = space.new[rows]
    known = space.old[:known_rows]
    assigned, chosen = space.representatives(points, radius, capacity // 2, existing=known)
    if radius >= ONE_DIFFERENCE:
        # A row may then stand for one of another level, which would seem unseen in the next job.
        further = space.with_other_levels(points, np.vstack([known, points[chosen]]))[: capacity // 4]
        assigned[further] = known_rows + len(chosen) + np.arange(len(further))
        chosen = np.append(chosen, further)
    return Representatives(assigned, chosen)


def _within_capacity(known: pl.DataFrame, capacity: int) -> pl.DataFrame:
    """Return the rows that are most worth keeping. The commonest come first, where a search soon ends."""
    standing = pl.col("total").clip(0, _ESTABLISHED_TOTAL)
    kept = known.sort(standing, _LAST_JOB, descending=True, maintain_order=True).head(capacity)
    return kept.sort("total", descending=True, maintain_order=True)


def stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of all the frames, with null in the columns that a frame lacks."""
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def without_empty_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame without the columns of cells that none of its rows has any more."""
    return frame[[column.name for column in frame if ":" not in column.name or column.count()]]
