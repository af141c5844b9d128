"""The warnings about a table's rows, with their counts in all the shards."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from shark_engine.model.warnings import merge_warnings
from shark_engine.problem import Problem

#: The codes of warnings about rows, in the order in which preparing a table gives them.
_STAGES = (
    ("rows_filtered",),
    ("ambiguous_date", "year_assumed", "time_zone_assumed", "unreadable_times"),
    ("windows_omitted",),
    ("absent_column", "unreadable_cells", "decimal_guessed", "text_cut"),
    ("rows_dropped", "cells_imputed"),
)
_STAGE_OF = {code: stage for stage, codes in enumerate(_STAGES) for code in codes}


class Warnings(BaseModel):
    """Unlike the other summaries, it is finished before the result has its warnings in words."""

    rows: int
    problems: list[Problem]

    @classmethod
    def of(cls, rows: int, problems: Sequence[Problem]) -> Self:
        return cls(rows=rows, problems=list(problems))

    def merge(self, later: Self) -> Self:
        problems = merge_warnings([(self.rows, self.problems), (later.rows, later.problems)], [])
        return type(self)(rows=self.rows + later.rows, problems=problems)

    def finish(self, of_sample: Sequence[Problem], columns: Sequence[str]) -> list[Problem]:
        """Return the sample's warnings in their order, with the counts and first examples of all the shards.

        A warning that only rows outside the sample gave goes where a table of these `columns` would have it.
        """
        counted = {_subject(warning): warning for warning in self.problems}
        warnings = [counted.pop(_subject(warning), warning) for warning in of_sample]
        places: dict[str | None, int] = {name: place for place, name in enumerate(columns)}

        def order(warning: Problem) -> tuple[int, int]:
            return _STAGE_OF.get(warning.code, 0), places.get(warning.column, -1)

        for warning in counted.values():
            follows = [other.code in _STAGE_OF and order(other) > order(warning) for other in warnings]
            warnings.insert(follows.index(True) if any(follows) else len(warnings), warning)
        return warnings


def _subject(warning: Problem) -> tuple[object, ...]:
    """Return what tells a warning from the others. A grouped job filters both rows and groups."""
    return warning.kind, warning.column, warning.facts.get("unit")
