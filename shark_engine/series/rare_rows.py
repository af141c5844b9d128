"""A shard's rows that are unlike the sample's common ones. What is new is often too rare to be sampled."""

from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import I64
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.assessment import LEAST_SURGE_RATIO
from shark_engine.series.counting.tally import Lookup
from shark_engine.series.distance.radius import radius_of, unknown_distance
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.memory import Memory, MemoryInfo, stacked
from shark_engine.series.past import Past
from shark_engine.tables.frame_field import Frame

#: A kind of row is common if the sample has so many that are alike.
_COMMON = 8
#: The shards pass on about so many rows together, which one worker then holds beside the sample.
_ROWS_IN_ALL = 2**16
_LEAST_ROWS_EACH = 128
#: An item that may be evidence is passed on with about so many rows.
_ROWS_OF_ITEM = 8


class CommonRows(BaseModel):
    """What each shard needs to pick its rare rows."""

    columns: ComparedColumns
    info: MemoryInfo
    known: Frame  # the sample's common rows, and then all that the series knows
    common: int  # how many of those are the sample's
    radius: float
    paired: list[str]
    peaks: Frame  # the `key` and `peak` of each item that the series knows

    @classmethod
    def of(cls, sample: JobRows, past: Past) -> Self:
        blank = Memory(past.memory.info)
        space = sample.space(blank)
        radius = radius_of(space)
        all_rows = np.arange(len(sample.labels))
        seen = blank.with_known_rows(sample.cells, all_rows, space, radius, past.jobs_kept)
        common = seen.known.filter(pl.col("total") >= _COMMON)
        info = seen.info.model_copy(update={"histories": seen.info.histories | past.memory.info.histories})
        known = stacked(common, past.memory.known)
        return cls(
            columns=sample.columns,
            info=info,
            known=known,
            common=common.height,
            radius=radius,
            paired=RowComparison(sample, past.memory, blank.samples).paired,
            peaks=past.memory.counted.items.select("key", "peak"),
        )

    def comparison(self, rows: JobRows) -> RowComparison:
        return RowComparison(rows, Memory(self.info, self.known), Memory().samples, given_pairs=self.paired)

    def rare_among(self, compared: RowComparison, shards: int) -> I64:
        """Return the places of a shard's rows that are distant, or whose items may be new or surging."""
        half = max(_LEAST_ROWS_EACH, _ROWS_IN_ALL // shards) // 2
        return compared.rows.places[
            np.union1d(self._distant(compared, half), self._counted(compared, half, shards))
        ]

    def _counted(self, compared: RowComparison, most: int, shards: int) -> I64:
        """Return a few rows of the items that would most exceed their peaks if every shard were alike."""
        peaks = Lookup(self.peaks)
        rows = [np.empty(0, np.int64)]
        turns = [np.empty(0, np.int64)]
        for items in compared.items:
            earlier = peaks.values("peak", items.keys)
            ratios = items.counts * shards / np.maximum(earlier, 1)
            codes = np.flatnonzero((earlier == 0) | (ratios >= LEAST_SURGE_RATIO))
            codes = codes[np.argsort(-ratios[codes], kind="stable")][: most // _ROWS_OF_ITEM]
            for turn, its_rows in enumerate(items.rows_by_item(codes[:, None])):
                rows.append(its_rows[:: 1 + len(its_rows) // _ROWS_OF_ITEM])
                turns.append(np.full(len(rows[-1]), turn))
        # The fields take turns, so that one with many new values leaves room for the others.
        in_turn = np.concatenate(rows)[np.argsort(np.concatenate(turns), kind="stable")]
        return pl.Series(in_turn).unique(maintain_order=True).head(most).to_numpy()

    def _distant(self, compared: RowComparison, most: int) -> I64:
        """Return the rows farthest from all that is known, and one of each other rare kind."""
        half = most // 2
        space = compared.space
        least = unknown_distance(self.radius)
        penalties = space.new_penalties
        from_common = space.nearest(space.new, space.old[: self.common], least).distances + penalties
        rare = np.flatnonzero(from_common >= least)
        from_known = space.nearest(space.new[rare], space.old, least).distances + penalties[rare]
        unknown = int((from_known >= least).sum())
        farthest = np.argsort(-from_known, kind="stable")[: min(half, unknown)]
        kinds = space.representatives(space.new[rare], self.radius, half).chosen
        return rare[np.union1d(farthest, kinds)]
