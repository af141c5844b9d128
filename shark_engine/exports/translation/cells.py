"""One operator of a condition as a test of one column's cells, as the source has them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import polars as pl

from shark_engine.errors import InputError
from shark_engine.exports import tree
from shark_engine.exports.languages.syntax import BEYOND_64_BITS
from shark_engine.exports.source import Column
from shark_engine.exports.translation.amounts import amount_of, left_as_text
from shark_engine.exports.translation.spellings import (
    boolean_spellings,
    meeting,
    network_test,
    text_spellings,
)
from shark_engine.exports.translation.times import seconds_of
from shark_engine.exports.tree import Field, Node, Operand, all_of, any_of, negated, one_of
from shark_engine.messages import in_rules
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.cells import MISSING, to_booleans
from shark_engine.transform.operands import as_list, as_number, is_time, show_operand


@dataclass(frozen=True)
class Cells:
    """A column of the source, or what is computed from one."""

    name: str  # in the condition
    column: Column
    options: ReadOptions
    computed: Operand | None = None  # in place of the column's own field

    @property
    def field_name(self) -> str:
        return tree.field_of(self.computed).name if self.computed else self.column.sent_name or self.name

    @property
    def text(self) -> Operand:
        """The cells as text, or the list of them."""
        if self.computed:
            return self.computed
        field = Field(self.field_name, "list" if self.column.type == "list" else "text")
        notation = self.column.notation
        return tree.Trimmed(field) if notation and notation.reading.stripped else field

    @cached_property
    def number(self) -> Operand:
        column = self.column
        if self.computed and (tree.type_of(self.computed) == "number"):
            return self.computed
        if self.computed and not isinstance(self.computed, Field):
            raise in_rules.rule_measure_without_export(column=self.name)
        if column.type == "list":
            return self.text
        if column.type != "number":
            return tree.Amount(Field(self.field_name, "text"))
        if column.notation:
            return amount_of(self.name, self.field_name, column.notation, column.strays)
        field = Field(self.field_name, "number")
        markers = tuple(marker for marker in self._markers if as_number(marker) is None)
        return tree.Amount(field, markers=markers) if column.as_text else field

    @property
    def _markers(self) -> tuple[str, ...]:
        """The source's cells that are `missing`."""
        column = self.column
        words = [word for word in column.words if word.strip().lower() in MISSING]
        return tuple(dict.fromkeys([*column.markers, *(words if column.words_are_missing else [])]))

    @property
    def value(self) -> Operand:
        """The cells in the type that a condition takes them for."""
        if self.column.type == "number":
            return self.number
        if self.column.type == "time":
            return self.time()
        if self.column.type == "boolean" and not self.column.as_text:
            return Field(self.field_name, "boolean")
        return self.text

    def time(self, *, in_any_spelling: bool = False) -> tree.Time:
        column = self.column
        if column.time == "other" and not in_any_spelling:
            raise in_rules.rule_time_irregular(column=self.name)
        is_number = column.type == "time" and column.time == "seconds"  # which Zeek's reader converts
        return tree.Time(Field(self.field_name, "number" if is_number else column.type), column.time)

    def test(self, op: str, operand: Any) -> Node:
        if op == "missing":
            return self._missing() if operand else negated(self._missing())
        if op == "not_in":
            return negated(self.test("in", operand))
        if operand == []:
            return tree.NO_ROW
        if op == "in":
            holds = self._among(as_list(operand))
        elif op == "network" and self.column.type in ("text", "list"):
            holds = network_test(self.text, self.column, as_list(operand))
        elif op == "contains" and self.column.type in ("text", "list"):
            holds = self._contains(operand)
        elif op not in ("network", "contains") and self.column.type != "boolean":
            holds = self._compare(cast(tree.Order, op), operand)
        else:
            raise self._never_fits(op, operand)
        return all_of([holds, negated(self._marked(op, operand))])

    def _marked(self, op: str, operand: Any) -> Node:
        """Return the test for the markers that would meet the operator, if the table still holds them."""
        markers = meeting(self.column.markers, op, operand)
        if self.column.type == "text":
            return one_of(self.text, markers)
        numbers = [number for number in map(as_number, self.column.markers) if number is not None]
        if self.column.type != "number" or not numbers:
            return tree.NO_ROW
        return one_of(self.number, _meeting_numbers(numbers, op, operand))

    def _missing(self) -> Node:
        column = self.column
        markers = self._markers
        if column.type == "time":
            return tree.Missing(self.time(in_any_spelling=True).field)
        if column.type == "number" and not (column.notation or column.strays):
            numbers = [number for number in map(as_number, markers) if number is not None]
            return any_of([tree.Missing(self.number), one_of(self.number, numbers)])
        if column.type == "boolean" and not column.as_text:
            return tree.Missing(self.value)
        return tree.Missing(self.text, markers)

    def _among(self, values: list[Any]) -> Node:
        column = self.column
        texts = [value for value in values if isinstance(value, str)]
        booleans = [value for value in values if isinstance(value, bool)]
        if column.type in ("text", "list"):
            numbers = _numbers([value for value in values if not isinstance(value, str)])
            spellings = text_spellings(column, texts) + boolean_spellings(column, booleans)
            as_numbers = one_of(self.number, numbers) if numbers else tree.NO_ROW
            zeros = column.zeros and any(text.lstrip("+-").isdigit() for text in spellings)
            return any_of([one_of(self.text, spellings, zeros=zeros), as_numbers])
        numbers = _numbers(values)
        is_kept_as_text = column.type == "number" and bool(column.words or column.strays)
        if texts and not is_kept_as_text:
            booleans += to_booleans(pl.Series(texts, dtype=pl.String)).drop_nulls().to_list()
        if column.type == "boolean":
            booleans += [bool(number) for number in numbers if number in (0, 1)]
            return one_of(self.value, boolean_spellings(column, booleans) if column.as_text else booleans)
        tests = []
        if is_kept_as_text:
            words = [text for text in texts if as_number(text) is None]
            tests.append(one_of(self.text, left_as_text(words, column.notation)))
        else:
            numbers += map(int, booleans)
            times = [seconds_of(text, self.options) for text in texts if is_time(text)]
            tests.append(one_of(self.time(), times) if times else tree.NO_ROW)
        if numbers and column.type == "number":
            tests.append(one_of(self.number, numbers))
        return any_of(tests)

    def _contains(self, text: str) -> Node:
        if text:
            return tree.Like(self.text, ("", text, ""))
        if self.column.type == "list":
            raise self._never_fits("contains", text)
        return negated(tree.Missing(self.text))

    def _compare(self, order: tree.Order, operand: Any) -> Node:
        numbers = _numbers([operand])
        if not numbers:
            return tree.Compare(self.time(), order, seconds_of(operand, self.options))
        if self.column.type == "time":
            raise self._never_fits(order, operand)
        return tree.Compare(self.number, order, numbers[0])

    def _never_fits(self, op: str, operand: Any) -> InputError:
        return in_rules.rule_operand_without_export(
            column=self.name, column_type=self.column.type, operator=op, shown=show_operand(operand)
        )

    def as_output(self, name: str) -> "Cells":
        """Return the cells of a key or a measure of this name that has one of these cells' `value`."""
        column = self.column
        if tree.type_of(self.value) == "number":
            is_time = column.type == "time"
            column = Column(type=column.type, time="seconds" if is_time else column.time)
            column.markers = [marker for marker in self.column.markers if as_number(marker) is not None]
        return replace(self, column=column, computed=Field(name, tree.type_of(self.value)))


def _meeting_numbers(numbers: list[int | float], op: str, operand: Any) -> list[int | float]:
    """Return those of the numbers that meet an operator."""
    values = _numbers(as_list(operand))
    texts = meeting([str(number) for number in numbers], op, values if op == "in" else operand)
    return [number for number in numbers if str(number) in texts]


def _numbers(values: list[Any]) -> list[int | float]:
    """Return the numbers that the values are or spell, with 443.0 as 443."""
    numbers = [number for number in map(as_number, values) if number is not None]
    return [int(each) if each == int(each) and abs(each) < BEYOND_64_BITS else each for each in numbers]
