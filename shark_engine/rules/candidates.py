"""The tests that a finding's rule may have, each with its cost and the rows that pass it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.columns.sampling import even_sample
from shark_engine.kernels.arrays import I64, Flags
from shark_engine.rules.fragments import has_meaning, telling_fragments
from shark_engine.rules.grounds import Ground, ground_of, names_behaviour
from shark_engine.rules.remembered import flags_meeting, testable_branches
from shark_engine.rules.rounding import wider_bound
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.conditions import Matcher, condition_columns
from shark_engine.transform.operands import as_list

#: A bit for each row: first those of this job, and then those of the earlier ones.
Bits = NDArray[np.uint64]

#: People read rules, so a test lists at most so many values.
MOST_VALUES = 12
#: Where a column has more, a value must have this share of the finding's rows.
_LEAST_SHARE = 0.02
#: Fragments are looked for in so many values of a column.
_VALUES_SEARCHED = 200

#: In a column in which this share of the rows have a value of their own, such a value will not come again.
_RESTLESS_SHARE = 0.1
_ROWS_SAMPLED = 5000

#: What a test costs. Of the rules that find the same rows, the cheapest is chosen.
_COST_OF_NAMED_BEHAVIOUR = 1.0
_COST_BY_GROUND = {Ground.BEHAVIOUR: 2.0, Ground.ACTOR: 2.5, Ground.ACCIDENT: 4.0}
COST_OF_FURTHER_VALUE = 0.07
#: A column that is evidence is cheaper, and so is a whole value than a piece, a template or a word of it.
_EVIDENCE_DISCOUNT = 0.3
_COST_OF_TEMPLATE = 0.15
_COST_OF_PIECE = 0.1
_COST_OF_WORD = 0.4


class Candidate(NamedTuple):
    column: str
    test: Any
    ground: Ground
    cost: float
    rows: Bits

    @property
    def is_value(self) -> bool:
        """Whether it tests for one value, so that it can be listed with others of its column."""
        return not isinstance(self.test, dict | list)


class _Value(NamedTuple):
    cell: Any
    hash: np.uint64
    rows: int  # of the finding


def as_bits(flags: Flags) -> Bits:
    padded = np.pad(flags, (0, -len(flags) % 64))
    return np.packbits(padded).view(np.uint64)


class CandidateFinder:
    """Finds tests on the rows of a job and of its earlier jobs. `columns` say who or what."""

    def __init__(self, present: Matcher, earlier: Matcher, columns: Sequence[str]) -> None:
        self._present = present
        self._earlier = earlier
        self._columns = columns
        self._hashes: dict[str, NDArray[np.uint64]] = {}
        self._restless: dict[str, bool] = {}
        self._samples: dict[str, list[str]] = {}
        self._tested: dict[str, Bits] = {}

    def rows_meeting(self, where: Condition) -> Bits:
        name = repr(where)
        if name not in self._tested:
            flags = [flags_meeting(where, table) for table in (self._present, self._earlier)]
            self._tested[name] = as_bits(np.concatenate(flags))
        return self._tested[name]

    def of_evidence(self, where: Condition) -> list[list[Candidate]]:
        """Return each branch of a condition as its tests."""
        return [
            [self._tested_as(column, test, -_EVIDENCE_DISCOUNT) for column, test in branch.items()]
            for branch in testable_branches(where, self._present.frame.columns)
        ]

    def wider_bounds(self, where: Condition, rows: I64) -> list[Candidate]:
        """Return a condition's bounds that some of these rows lie beyond, each moved past all of them."""
        candidates = []
        for branch in branches_of(where):
            for column, test in branch.items():
                cells = self._present.cells(column)
                if not cells.is_number:
                    continue
                amounts = cells.numbers.floats.gather(rows).drop_nulls().to_numpy()
                for op, bound in operations_of(test):
                    wider = wider_bound(op, bound, amounts)
                    if wider:
                        candidates.append(self._tested_as(column, wider, -_EVIDENCE_DISCOUNT))
        return candidates

    def of_rows(self, rows: I64, evidence: Condition) -> list[Candidate]:
        """Return tests for a finding's evidence, its common values, and the fragments that they share."""
        in_evidence = condition_columns(evidence)
        candidates = [test for tests in self.of_evidence(evidence) for test in tests]
        # One bound of a range may do, which leaves it open to amounts that are more extreme still.
        ranges = [test for test in candidates if isinstance(test.test, dict) and len(test.test) > 1]
        for column, test, *_ in ranges:
            candidates += [self._tested_as(column, {op: test[op]}, -_EVIDENCE_DISCOUNT) for op in test]
        for column in self._columns:
            candidates += self._of_column(column, rows, column in in_evidence)
        return candidates

    def is_by_chance(self, column: str, test: Any) -> bool:
        """Return whether a test lists values of a column whose values seldom come again."""
        is_list = isinstance(test, list) and ground_of(column, test) == Ground.BEHAVIOUR
        return is_list and self._is_restless(column)

    def _of_column(self, column: str, rows: I64, is_evidence: bool) -> list[Candidate]:
        values = self._commonest_values(column, rows)
        extra_cost = -_EVIDENCE_DISCOUNT if is_evidence else 0
        is_text = self._present.cells(column).is_text
        if is_text and column.endswith(".template"):
            worded = [value for value in values if has_meaning(value.cell)]
            return self._of_values(column, worded, len(rows), extra_cost + _COST_OF_TEMPLATE)
        candidates = self._of_values(column, values, len(rows), extra_cost)
        if is_text and ground_of(column, {}) == Ground.BEHAVIOUR:
            candidates += self._of_fragments(column, values, extra_cost)
        return candidates

    def _commonest_values(self, column: str, rows: I64) -> list[_Value]:
        cells = self._present.cells(column).column
        rows = rows[cells.gather(rows).is_not_null().to_numpy()]
        hashes, firsts, counts = np.unique(
            self._hashes_of(column)[rows], return_index=True, return_counts=True
        )
        order = np.lexsort((firsts, -counts))[:_VALUES_SEARCHED]
        return list(map(_Value, cells.gather(rows[firsts[order]]), hashes[order], counts[order].tolist()))

    def _of_values(self, column: str, values: list[_Value], size: int, extra_cost: float) -> list[Candidate]:
        least_rows = 1 if len(values) <= MOST_VALUES else _LEAST_SHARE * size
        candidates = []
        for value in values[:MOST_VALUES]:
            if value.rows >= least_rows:
                rows = as_bits(self._hashes_of(column) == value.hash)
                is_chance = value.rows == 1 < size and self._is_restless(column)
                candidates.append(_candidate(column, value.cell, extra_cost, rows, is_chance))
        return candidates

    def _of_fragments(self, column: str, values: list[_Value], extra_cost: float) -> list[Candidate]:
        counts = {value.cell: value.rows for value in values}
        usual = [cell for cell in self._sample_of(column) if cell not in counts]
        candidates = []
        for fragment in telling_fragments(counts, usual):
            cost = extra_cost + (_COST_OF_WORD if fragment.is_word else _COST_OF_PIECE)
            candidates.append(self._tested_as(column, {"contains": fragment.text}, cost))
        return candidates

    def _sample_of(self, column: str) -> list[str]:
        """Return some of the different values that a column of text has in all the jobs."""
        if column not in self._samples:
            distinct = even_sample(self._in_all_jobs(column)).drop_nulls().unique(maintain_order=True)
            self._samples[column] = distinct.gather_every(1 + len(distinct) // _VALUES_SEARCHED).to_list()
        return self._samples[column]

    def _tested_as(self, column: str, test: Any, extra_cost: float) -> Candidate:
        return _candidate(column, test, extra_cost, self.rows_meeting({column: test}))

    def _is_restless(self, column: str) -> bool:
        if column not in self._restless:
            hashes = self._hashes_of(column)
            sample = hashes[:: 1 + len(hashes) // _ROWS_SAMPLED]
            _, counts = np.unique(sample, return_counts=True)
            self._restless[column] = bool(np.count_nonzero(counts == 1) > _RESTLESS_SHARE * len(sample))
        return self._restless[column]

    def _hashes_of(self, column: str) -> NDArray[np.uint64]:
        if column not in self._hashes:
            self._hashes[column] = self._in_all_jobs(column).hash().to_numpy()
        return self._hashes[column]

    def _in_all_jobs(self, column: str) -> pl.Series:
        cells = [table.cells(column).column.to_frame() for table in (self._present, self._earlier)]
        return pl.concat(cells, how="vertical_relaxed").to_series()


def _candidate(column: str, test: Any, extra_cost: float, rows: Bits, is_chance: bool = False) -> Candidate:
    ground = Ground.ACCIDENT if is_chance else ground_of(column, test)
    is_named = ground == Ground.BEHAVIOUR and names_behaviour(column)
    cost = _COST_OF_NAMED_BEHAVIOUR if is_named else _COST_BY_GROUND[ground]
    values = sum(len(as_list(operand)) for _, operand in operations_of(test))
    cost += COST_OF_FURTHER_VALUE * (min(values, MOST_VALUES) - 1)
    return Candidate(column, test, ground, cost + extra_cost, rows)
