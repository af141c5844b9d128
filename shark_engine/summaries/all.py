"""Every summary of a job. To add one, write its class and give it a field here."""

from collections.abc import Sequence
from typing import Self

from shark_engine.result import Group, Result
from shark_engine.summaries.classes import Classes
from shark_engine.summaries.context import Contexts
from shark_engine.summaries.evidence_hits import EvidenceHits
from shark_engine.summaries.missing_cells import MissingCells
from shark_engine.summaries.rule_hits import RuleHits
from shark_engine.summaries.sizes import Sizes
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.summaries.timeline import Timelines


class Summaries(Summary):
    """They are finished in this order. The sizes come first, as others use them."""

    sizes: Sizes
    rule_hits: RuleHits
    evidence_hits: EvidenceHits
    context: Contexts
    classes: Classes
    timeline: Timelines
    missing_cells: MissingCells

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        return cls(**{name: kind.of(shard) for name, kind in cls.__annotations__.items()})

    def merge(self, later: Self) -> Self:
        return type(self)(**{name: summary.merge(getattr(later, name)) for name, summary in self})

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        for _, summary in self:
            summary.finish(groups, result)
