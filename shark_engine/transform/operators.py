"""What each operator of a condition means for a column of any type."""

import math
import operator
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_conditions
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.addresses import in_short_form, ipv6_number
from shark_engine.tables.typing.times import read_each_time
from shark_engine.transform.operands import (
    FIRST_MAPPED_ADDRESS,
    WHOLE_WITH_ZEROS,
    Scalar,
    address_ranges,
    as_list,
    as_number,
    in_full,
    is_time,
    show_operand,
)

ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
OPERATORS = ("in", "not_in", *ORDERS, "network", "contains", "missing")

#: Up to here a float64 holds every integer.
EXACT_IN_FLOAT = 2**53
#: Integers are compared in 128 bits. This leaves room to round a bound.
_EXACT_IN_INTEGER = 2**126
_OCTET = r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"^({_OCTET}\.){{3}}{_OCTET}$"
_MAY_BE_ADDRESS = rf"{_IPV4}|^[0-9A-Fa-f]{{0,4}}:[0-9A-Fa-f]{{0,4}}:"
_WHOLE = r"^[-+]?[0-9]+(\.0+)?$"
#: The cells by which text is judged to hold numbers or booleans.
_SAMPLE_SIZE = 1000


def survives_float32(number: float) -> bool:
    """Return whether a number has at most the six digits that a float32 always keeps."""
    return float(f"{number:.6g}") == number


class Numbers(NamedTuple):
    """A column's cells as numbers, with null for the others."""

    integers: pl.Series  # those that are exact integers
    floats: pl.Series  # all of them


class ComparedColumn:
    """One column, read as numbers, times or addresses at most once however often it is compared."""

    def __init__(self, name: str, column: pl.Series, options: ReadOptions, field: str) -> None:
        self.name = name
        self.options = options
        self.field = field
        column = _in_plain_type(column.alias("cell"))  # Polars takes a name such as ^a.*$ for a pattern
        self.column = cells.with_markers_as_null(column, options.markers(name))
        self.is_text = column.dtype == pl.String
        self.is_number = column.dtype.is_numeric()
        self._tested: dict[str, pl.Series] = {}

    def meets(self, op: str, operand: Any) -> pl.Series:
        """Return for each cell whether it meets the operator. A list does if any of its items does."""
        test = repr((op, operand))
        if test not in self._tested:  # a job's rules share many tests
            self._tested[test] = self._meets(op, operand)
        return self._tested[test]

    def _meets(self, op: str, operand: Any) -> pl.Series:
        if op == "missing":
            return self._is_missing if operand else ~self._is_missing
        if op == "not_in":
            return ~self.meets("in", operand)
        if operand == [] or not self.column.count():
            return self._no_rows
        if self.column.dtype == pl.List:
            rows, items = self._items
            return self._no_rows.clone().scatter(rows.filter(items.meets(op, operand)), True)
        if op == "in":
            holds = self._is_in(as_list(operand))
        elif op == "network":
            holds = self._is_in_networks(as_list(operand))
        elif op == "contains":
            holds = self._contains(operand)
        else:
            holds = self._compare(op, operand)
        if holds is None:
            raise self._never_fits(op, operand)
        return holds.fill_null(False)

    def _never_fits(self, op: str, operand: Any) -> InputError:
        if self.is_number:
            column_type = "number"
        elif self.column.dtype.is_temporal():
            column_type = "time"
        else:
            column_type = "boolean"
        shown = show_operand(as_list(operand)[0])
        return in_conditions.operand_never_fits(
            field=self.field, column=self.name, column_type=column_type, operator=op, shown=shown
        )

    # Each operator returns None if no cell of such a column could ever meet it.

    def _is_in(self, values: list[Scalar]) -> pl.Series | None:
        texts = pl.Series([value for value in values if isinstance(value, str)], dtype=pl.String)
        booleans = [value for value in values if isinstance(value, bool)]
        if self.is_text:  # text is compared with text as it is spelt, so that "007" is not "7"
            values = [value for value in values if not isinstance(value, str)]
        else:
            booleans += cells.to_booleans(texts).drop_nulls().to_list()
        numbers = [number for number in map(as_number, values) if number is not None]
        tests = []
        if self.is_text:
            tests += self._equals_text(texts)
            if booleans:
                tests.append(cells.to_booleans(self.column).is_in(booleans))
        elif self.column.dtype == pl.Boolean:
            booleans += [bool(number) for number in numbers if number in (0, 1)]
            if booleans:
                tests.append(self.column.is_in(booleans))
        else:
            numbers += [int(boolean) for boolean in booleans]
            times = [text for text in texts if is_time(text)]
            if times:
                tests.append(self._times.is_in(self._read_operand_times(times).implode()))
        if numbers and (self.is_text or self.is_number):
            tests.append(self._equals_number(numbers))
        return pl.select(pl.any_horizontal(*tests)).to_series() if tests else None

    def _equals_text(self, texts: pl.Series) -> list[pl.Series]:
        """Return the tests for these texts. "443.0" is "443", and an address is itself in any spelling."""
        if texts.is_empty():
            return []
        column = self._without_zeros if texts.str.contains(_WHOLE).any() else self.column
        tests = [column.is_in(texts.str.replace(WHOLE_WITH_ZEROS, "${1}").implode())]
        addresses = in_short_form(texts.filter(texts.str.contains(_MAY_BE_ADDRESS)))
        if len(addresses):
            tests.append(self._short_forms.is_in(addresses.implode()))
        return tests

    def _equals_number(self, numbers: list[int | float]) -> pl.Series:
        integers = [
            int(number) for number in numbers if number == int(number) and abs(number) < _EXACT_IN_INTEGER
        ]
        floats = [float(number) for number in numbers if float(number) == number]
        as_integer = self.numbers.integers.is_in(pl.Series(integers, dtype=pl.Int128).implode())
        as_float = self.numbers.floats.is_in(pl.Series(floats, dtype=pl.Float64).implode())
        return as_integer.fill_null(as_float)

    def _contains(self, text: str) -> pl.Series | None:
        if self.is_text:
            return self.column.str.contains(text, literal=True)
        if self.is_number:
            return self._without_zeros.str.contains(text, literal=True)
        return None

    def _compare(self, op: str, operand: Scalar) -> pl.Series | None:
        if self.column.dtype == pl.Boolean:
            return None
        number = as_number(operand)
        if number is None:
            holds: pl.Series = ORDERS[op](self._times, self._read_operand_times([str(operand)]))
            return holds
        if self.is_text or self.is_number:
            return self._compare_numbers(op, number)
        return None

    def _compare_numbers(self, op: str, number: int | float) -> pl.Series:
        order: Callable[[pl.Series, pl.Series | float], pl.Series] = ORDERS[op]
        if self.is_number and abs(number) < EXACT_IN_FLOAT and survives_float32(number):  # in any type
            dtype = pl.Float32 if self.column.dtype == pl.Float32 else pl.Float64
            return order(self.column, pl.Series([number], dtype=dtype))
        integers, floats = self.numbers
        # If no float equals an integer, the nearest float is itself on one side of it.
        nearest = float(number)
        holds = order(floats, nearest).set(floats == nearest, ORDERS[op](nearest, number))
        if abs(number) >= _EXACT_IN_INTEGER:
            return holds
        bound = math.floor(number) if op in ("gt", "lte") else math.ceil(number)
        return order(integers, pl.Series([bound], dtype=pl.Int128)).fill_null(holds)

    def _is_in_networks(self, networks: list[str]) -> pl.Series | None:
        if not self.is_text:
            return None
        ranges = []
        for network in networks:
            ranges += address_ranges(network)
        ranges.sort()
        firsts = pl.Series([first for first, _ in ranges], dtype=pl.UInt128)
        # Entry n is the last address that any of the first n ranges reaches.
        reach = pl.Series([None, *accumulate((last for _, last in ranges), max)], dtype=pl.UInt128)
        ranges_begun = firsts.search_sorted(self._addresses.fill_null(0), "right")
        return self._addresses <= reach.gather(ranges_begun)

    def _read_operand_times(self, times: list[str]) -> pl.Series:
        text = pl.Series([in_full(time) for time in times])
        return read_each_time(text, ReadOptions(time_zone=self.options.time_zone))

    @cached_property
    def _no_rows(self) -> pl.Series:
        return pl.repeat(False, len(self.column), eager=True)

    @cached_property
    def numbers(self) -> Numbers:
        if self.is_text:
            floats = self.column.str.strip_chars().cast(pl.Float64, strict=False)
            integers = self._without_zeros.str.strip_chars().cast(pl.Int128, strict=False)
            return Numbers(integers, _finite_only(floats))
        integers = self.column
        if not integers.dtype.is_integer():
            integers = pl.repeat(None, len(integers), dtype=pl.Int128, eager=True)
        floats = self.column
        if floats.dtype == pl.Float32:
            floats = floats.cast(pl.String)  # so that 0.1 stays 0.1
        return Numbers(integers.cast(pl.Int128, strict=False), floats.cast(pl.Float64))

    @cached_property
    def _is_missing(self) -> pl.Series:
        """Which cells are missing. A marker such as `N/A` is so only among numbers or booleans."""
        if not self.is_text:
            return self.column.is_null()
        marked = cells.is_missing(self.column)
        sample = self.column.filter(~marked).head(_SAMPLE_SIZE)
        typed = sample.cast(pl.Float64, strict=False).count() + cells.to_booleans(sample).count()
        return marked if typed > len(sample) / 2 else self.column.is_null()

    @cached_property
    def _short_forms(self) -> pl.Series:
        return in_short_form(self.column)

    @cached_property
    def _items(self) -> tuple[pl.Series, "ComparedColumn"]:
        """The row of each item of the lists, and those items."""
        lists = pl.DataFrame({"item": self.column}).with_row_index("row")
        flat = lists.filter(pl.col("item").list.len() > 0).explode("item")
        return flat["row"], ComparedColumn(self.name, flat["item"], self.options, self.field)

    @cached_property
    def _without_zeros(self) -> pl.Series:
        """The cells as text in which a whole number has no `.0`."""
        return self.column.cast(pl.String).str.replace(WHOLE_WITH_ZEROS, "${1}")

    @cached_property
    def _times(self) -> pl.Series:
        return read_each_time(self.column, self.options.model_copy(update={"missing_values": None}))

    @cached_property
    def _addresses(self) -> pl.Series:
        return _address_numbers(self.column)


def _in_plain_type(column: pl.Series) -> pl.Series:
    """Return the column in a type that the operators know, with null for NaN and infinity."""
    if column.dtype == pl.Array:
        column = column.arr.to_list()
    elif column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    elif column.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Decimal, pl.Struct):
        column = column.cast(pl.String)
    # A sum is finite only if every term is, and costs less than a mask.
    if column.dtype.is_float() and not math.isfinite(column.sum()):
        return _finite_only(column)
    return column


def _finite_only(floats: pl.Series) -> pl.Series:
    return floats.set(~floats.is_finite().fill_null(True), None)


def _address_numbers(column: pl.Series) -> pl.Series:
    """Return each IP address as its IPv6 number, and null for any other text."""
    text = column.str.strip_chars()
    dotted = text.str.strip_prefix("::ffff:")
    is_ipv4 = dotted.str.contains(_IPV4)
    octets = dotted.str.split_exact(".", 3).struct.unnest().cast(pl.Int64, strict=False)
    mapped = FIRST_MAPPED_ADDRESS + pl.sum_horizontal(
        pl.nth(index) * 256 ** (3 - index) for index in range(4)
    )
    numbers = octets.select(pl.when(is_ipv4).then(mapped).cast(pl.UInt128)).to_series()
    ipv6_rows = (~is_ipv4 & text.str.contains(":", literal=True)).arg_true()
    if ipv6_rows.is_empty():
        return numbers
    ipv6_cells = text.gather(ipv6_rows)
    distinct = ipv6_cells.unique()
    parsed = pl.Series([ipv6_number(cell.strip("[]")) for cell in distinct], dtype=pl.UInt128)
    return numbers.scatter(ipv6_rows, ipv6_cells.replace_strict(distinct, parsed, return_dtype=pl.UInt128))
