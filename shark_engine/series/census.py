"""What is counted in all of a job's rows. A large job adds up what its shards have counted."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import I64
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting import scopes
from shark_engine.series.counting.tally import Tally
from shark_engine.series.distance.recognition import UNMATCHED
from shark_engine.series.marking import Marks, Watch
from shark_engine.tables.frame_field import Frame

_DIGESTS = 2**64


class Census(BaseModel):
    """The rows before anything is found in them."""

    rows: int
    digest: int
    paired: list[str]
    tally: Tally

    @classmethod
    def of(cls, compared: RowComparison, digest: int) -> Self:
        tally = Tally.of(compared.items, compared.rows.table)
        return cls(rows=compared.height, digest=digest, paired=compared.paired, tally=tally)

    def without(self, keys: I64) -> Self:
        items = self.tally.items
        return self.model_copy(update={"tally": Tally(items=items.filter(~np.isin(items["key"], keys)))})

    def merge(self, later: Self) -> Self:
        return type(self)(
            rows=self.rows + later.rows,
            digest=(self.digest + later.digest) % _DIGESTS,
            paired=self.paired,
            tally=self.tally.merge(later.tally),
        )


class Lesson(BaseModel):
    """The rows once they are marked: what the series may learn from them."""

    withheld: Tally  # of the rows of findings, which must not become known
    scopes: Frame  # of the findings, and of the clusters without those rows
    sizes: dict[str, int]  # of the watched groups that have rows

    @classmethod
    def of(cls, compared: RowComparison, watch: Watch, marks: Marks, accepted: Sequence[str]) -> Self:
        """Count marked rows. Those of the findings that are `accepted` with this job are not withheld."""
        keys = [group.key for group in watch.groups]
        places = marks.reported_places(watch)
        clusters = np.where(places == UNMATCHED, compared.rows.labels, UNMATCHED)
        of_findings = scopes.scopes_of(compared.items, places, keys)
        of_clusters = scopes.scopes_of(compared.singles, clusters, watch.cluster_keys)
        is_withheld = (places != UNMATCHED) & ~np.isin(places, [keys.index(key) for key in accepted])
        sizes = np.bincount(marks.places[marks.places != UNMATCHED], minlength=len(keys))
        return cls(
            withheld=Tally.of(compared.items if is_withheld.any() else [], compared.rows.table, is_withheld),
            scopes=pl.concat([of_findings, of_clusters]),
            sizes={key: size for key, size in zip(keys, sizes.tolist(), strict=True) if size},
        )

    def merge(self, later: Self) -> Self:
        sizes = {key: self.sizes.get(key, 0) + later.sizes.get(key, 0) for key in self.sizes | later.sizes}
        return type(self)(
            withheld=self.withheld.merge(later.withheld),
            scopes=scopes.merged(self.scopes, later.scopes),
            sizes=sizes,
        )
