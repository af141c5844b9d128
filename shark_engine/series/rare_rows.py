"""A shard's rows that are unlike the sample's common ones. What is new is often too rare to be sampled."""

from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import I64
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.memory import Memory, MemoryInfo, stacked
from shark_engine.series.past import Past
from shark_engine.series.radius import radius_of, unknown_distance
from shark_engine.tables.frame_field import Frame

#: A kind of row is common if the sample has so many that are alike.
_COMMON = 8
#: The shards pass on about so many rows together, which one worker then holds beside the sample.
_ROWS_IN_ALL = 2**15
_LEAST_ROWS_EACH = 64


class CommonRows(BaseModel):
    """What each shard needs to pick its rare rows."""

    columns: ComparedColumns
    info: MemoryInfo
    known: Frame  # the sample's common rows, and then all that the series knows
    common: int  # how many of those are the sample's
    radius: float

    @classmethod
    def of(cls, sample: JobRows, columns: ComparedColumns, past: Past) -> Self:
        blank = Memory(past.memory.info)
        space = sample.space(blank)
        radius = radius_of(space)
        all_rows = np.arange(len(sample.labels))
        seen = blank.with_known_rows(sample.cells, all_rows, space, radius, past.jobs_kept)
        common = seen.known.filter(pl.col("total") >= _COMMON)
        info = seen.info.model_copy(update={"histories": seen.info.histories | past.memory.info.histories})
        known = stacked(common, past.memory.known)
        return cls(columns=columns, info=info, known=known, common=common.height, radius=radius)

    def rare_among(self, rows: JobRows, shards: int) -> I64:
        """Return the rows farthest from all that is known, and of one of each other rare kind."""
        half = max(_LEAST_ROWS_EACH, _ROWS_IN_ALL // shards) // 2
        space = rows.space(Memory(self.info, self.known))
        least = unknown_distance(self.radius)
        penalties = space.new_penalties
        from_common = space.nearest(space.new, space.old[: self.common], least).distances + penalties
        rare = np.flatnonzero(from_common >= least)
        from_known = space.nearest(space.new[rare], space.old, least).distances + penalties[rare]
        unknown = int((from_known >= least).sum())
        farthest = np.argsort(-from_known, kind="stable")[: min(half, unknown)]
        kinds = space.representatives(space.new[rare], self.radius, half).chosen
        return rows.places[rare[np.union1d(farthest, kinds)]]
