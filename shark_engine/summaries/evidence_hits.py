"""The rows that meet each condition of a novelty's evidence."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from shark_engine.result import Evidence, Group, Novelty, Result
from shark_engine.rules.remembered import rows_meeting
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.transform.conditions import Matcher


class EvidenceHits(Summary):
    rows: list[int]  # for the evidence of one group after another

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        matcher = Matcher(shard.frame, shard.options)
        return cls(rows=[len(rows_meeting(entry.where, matcher)) for entry in _evidence(shard.groups)])

    def merge(self, later: Self) -> Self:
        return type(self)(rows=np.add(self.rows, later.rows).astype(int).tolist())

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        for entry, rows in zip(_evidence(groups), self.rows, strict=True):
            entry.count = rows


def _evidence(groups: Sequence[Group]) -> list[Evidence]:
    """Return the evidence that has a condition. That of distant vectors has none."""
    novelties = [group for group in groups if isinstance(group, Novelty)]
    return [entry for novelty in novelties for entry in novelty.evidence if entry.where]
