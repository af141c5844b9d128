"""What a series keeps from job to job, beside the names and verdicts that the store holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import I64
from shark_engine.result import Verdict
from shark_engine.series.cells import with_vectors
from shark_engine.series.space import Habit, Space

#: The most rows that stand for all that is known, and the most cells.
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 8192, 1024, 2**20
_KNOWN = {"night": pl.Int64, "total": pl.Float64, "peak": pl.Float64}


class Remembered(NamedTuple):
    """A cluster or novelty of an earlier job."""

    key: str
    summary: str
    first_job_id: str
    name: str | None = None
    note: str | None = None
    verdict: Verdict | None = None

    @property
    def is_bad(self) -> bool:
        return self.verdict in ("suspicious", "malicious")


class About(BaseModel):
    nights: int = 0
    sizes: dict[str, int] = {}  # of the latest job's clusters, in order, by key
    rows: list[int] = []  # of each recent job
    habits: dict[str, Habit] = {}  # by column
    keeps_spellings: bool = False  # false of what formats 1 and 2 stored, which read 007 as 7
    numerals: dict[str, list[str]] = {}  # by column: the numbers that it remembers from then

    @classmethod
    def load(cls, fetch: Callable[[str], Path]) -> Self:
        return cls.model_validate_json(fetch("memory.json").read_bytes())


@dataclass(frozen=True)
class Memory:
    """Both frames hold cells as `cells` describes."""

    about: About = field(default_factory=About)
    #: Every known row is near one of these. Each has the `night` on which one last was, their `total`
    #: number, and their `peak` in one night.
    known: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_KNOWN))
    #: Some rows of each cluster and novelty, with its `key`.
    samples: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"key": pl.String}))

    def save(self, folder: Path) -> None:
        (folder / "memory.json").write_text(self.about.model_dump_json(), encoding="utf-8")
        self.known.write_parquet(folder / "known.parquet", compression="lz4")
        self.samples.write_parquet(folder / "samples.parquet", compression="lz4")

    @classmethod
    def load(cls, fetch: Callable[[str], Path]) -> Self:
        frames = (pl.read_parquet(fetch(f"{name}.parquet"), glob=False) for name in ("known", "samples"))
        return cls(About.load(fetch), *map(with_vectors, frames))

    def having_seen(self, cells: pl.DataFrame, rows: I64, space: Space, radius: float, keep: int) -> Self:
        """With those of tonight's `rows` known too, and without what the last `keep` nights have not had."""
        night, most = self.about.nights + 1, min(_MOST_ROWS, max(_LEAST_ROWS, _MOST_CELLS // len(space.caps)))
        rows = np.random.default_rng(0).permutation(rows)
        points, old = space.new[rows], space.old[: self.known.height]
        near, added = space.leaders(points, old, radius, most // 2)
        if radius >= 1:  # a row may then stand for one of another level, which would seem unseen tomorrow
            more = space.with_other_levels(points, np.vstack([old, points[added]]))[: most // 4]
            near[more], added = len(old) + len(added) + np.arange(len(more)), np.append(added, more)
        known = stacked(self.known, cells[rows[added]].with_columns(total=0.0, peak=0.0))
        count = pl.Series(np.bincount(near, minlength=known.height), dtype=pl.Float64)
        known = known.with_columns(
            night=pl.when(count > 0).then(night).otherwise("night"),
            total=pl.col("total") + count,
            peak=pl.max_horizontal("peak", count),
        ).filter(pl.col("night") > night - keep)
        # A row that was seen once gives way first. The commonest come first, where a search soon ends.
        known = known.sort(pl.col("total").clip(0, 3), "night", descending=True, maintain_order=True).head(
            most
        )
        known = in_use(known.sort("total", descending=True, maintain_order=True))
        habits = {
            name: Habit(unit=habit.unit, churns=habit.churns[-keep:])
            for name, habit in (self.about.habits | space.habits).items()
            if name in known
        }
        about = About(
            nights=night,
            rows=[*self.about.rows, len(rows)][-keep:],
            habits=habits,
            keeps_spellings=True,
            numerals={name: numerals for name, numerals in self.about.numerals.items() if name in known},
        )
        return type(self)(about, known, self.samples)


def stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def in_use(frame: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that no remembered row has any more."""
    return frame[[column.name for column in frame if ":" not in column.name or column.count()]]
