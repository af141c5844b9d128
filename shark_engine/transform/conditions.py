"""The condition language of filters and rules: its syntax, and the rows that meet a condition."""

import math
import operator
import re
import socket
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from ipaddress import ip_network
from itertools import accumulate
from typing import Any

import polars as pl

from shark_engine.errors import InputError, suggestion
from shark_engine.spec import Condition
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.tables.typing.times import read_each_time

MAX_COMPARISONS = 200
MAX_VALUES = 10_000
_ORDERS = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
OPERATORS = ("in", "not_in", *_ORDERS, "network", "contains", "missing")
_ELSEWHERE = {">": "gt", ">=": "gte", "ge": "gte", "<": "lt", "<=": "lte", "le": "lte", "cidr": "network"}
_ELSEWHERE |= dict.fromkeys(("=", "==", "eq", "equals"), "in") | dict.fromkeys(("!=", "ne", "not"), "not_in")
_ELSEWHERE |= {"like": "contains", "regex": "contains", "exists": "missing", "null": "missing"}

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:?\d\d)?)?", re.I | re.A)
_WHOLE = r"^([-+]?[0-9]+)\.0+$"
_OCTET = r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_MAY_BE_ADDRESS = rf"^({_OCTET}\.){{3}}{_OCTET}$|^[0-9A-Fa-f]{{0,4}}:[0-9A-Fa-f]{{0,4}}:"
_SAMPLE = 1000
_MAPPED = 0xFFFF << 32  # where IPv6 keeps the IPv4 addresses

Scalar = str | int | float | bool


def check_condition(condition: object, field: str) -> None:
    """Refuse what is no condition, whatever the table. `field` names it in the message."""
    branches = condition if isinstance(condition, list) else [condition]
    too_large = f"`{field}` is over the limit of {MAX_COMPARISONS} comparisons or {MAX_VALUES:,} values."
    comparisons = values = 0
    for branch in branches:
        if not isinstance(branch, dict) or not all(isinstance(name, str) for name in branch):
            raise InputError(
                "invalid_condition",
                f'`{field}` must be an object, such as {{"dest_port": 443}}, or a list of objects; '
                f"it has {_shown(branch)}.",
            )
        comparisons += not branch
        for name, test in branch.items():
            if test == {}:
                raise _fault(field, name, f"the object is empty. Give one of {', '.join(OPERATORS)}.")
            for op, operand in _operations(test):
                comparisons += 1
                values += len(_listed(operand))
                if comparisons > MAX_COMPARISONS or values > MAX_VALUES:
                    raise InputError("invalid_condition", too_large)
                if fault := _syntax_fault(op, operand):
                    raise _fault(field, name, fault)
        if comparisons > MAX_COMPARISONS:
            raise InputError("invalid_condition", too_large)


def condition_columns(condition: Condition) -> list[str]:
    """The columns that it names, each once, in order."""
    return list(dict.fromkeys(name for branch in _listed(condition) for name in branch))


def matches(frame: pl.DataFrame, condition: Condition, options: ReadOptions, field: str) -> pl.Series:
    """For each row, whether it meets the condition. A column that the frame lacks is missing throughout."""
    check_condition(condition, field)
    return Matcher(frame, options, field).rows(condition)


class Matcher:
    """Tests many conditions on one frame, and reads each of its columns once."""

    def __init__(self, frame: pl.DataFrame, options: ReadOptions, field: str = "where") -> None:
        self.frame, self.options, self.field = frame, options, field
        self._columns: dict[str, Cells] = {}

    def cells(self, name: str) -> "Cells":
        if name not in self._columns:
            column = (
                self.frame[name] if name in self.frame else pl.repeat(None, self.frame.height, eager=True)
            )
            self._columns[name] = Cells(name, column, self.options, self.field)
        return self._columns[name]

    def rows(self, condition: Condition) -> pl.Series:
        any_branch = pl.repeat(False, self.frame.height, eager=True)
        for branch in _listed(condition):
            holds = pl.repeat(True, self.frame.height, eager=True)
            for name, test in branch.items():
                for op, operand in _operations(test):
                    holds &= self.cells(name).meet(op, operand)
            any_branch |= holds
        return any_branch.alias(self.field)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _operations(test: Any) -> Iterator[tuple[str, Any]]:
    yield from test.items() if isinstance(test, dict) else [("in", test)]


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return "null" if value is None else repr(value[:60] if isinstance(value, str) else value)[:62]


def _fault(field: str, name: str, fault: str) -> InputError:
    return InputError("invalid_condition", f"In `{field}`, for column {name[:200]!r}: {fault}", column=name)


def _syntax_fault(op: str, operand: Any) -> str | None:
    if op not in OPERATORS:
        word = str(op)[:60]
        nearest = suggestion(_ELSEWHERE.get(word.lstrip("$").lower(), word), OPERATORS)
        return f"{word!r} is no operator.{nearest} The operators are {', '.join(OPERATORS)}."
    if op == "missing":
        return None if isinstance(operand, bool) else f"`missing` takes true or false, not {_shown(operand)}."
    for value in _listed(operand) if op in ("in", "not_in", "network") else [operand]:
        if value is None:
            return 'null is no value. Use {"missing": true}.'
        if isinstance(value, int | float) and not abs(value) < 1e308:
            return "a number must be finite."
        if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            return f"{_shown(value)} is not valid Unicode."
        if op in _ORDERS and _number(value) is None and not _is_time(value):
            return f"`{op}` takes a number or a time such as 2024-01-02T10:00:00Z, not {_shown(value)}."
        if op == "contains" and not isinstance(value, str):
            return f"`contains` takes text, not {_shown(value)}."
        if op == "network" and not _ranges(value):
            return (
                f"{_shown(value)} is no network. Write a whole address, alone or with a prefix length of "
                "at most 32 (128 for IPv6), such as 10.0.0.0/8 or 2001:db8::/32."
            )
        if not isinstance(value, Scalar):
            return f"a value is text, a number, true or false, not {_shown(value)}."
    return None


def _number(value: object) -> int | float | None:
    """The number that an operand is or spells. Whole ones stay exact."""
    if isinstance(value, str) and len(value) < 300 and _NUMBER.fullmatch(value):
        digits = re.sub(_WHOLE, r"\1", value)
        value = int(digits) if digits.lstrip("+-").isdigit() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if math.isfinite(value) else None


def _is_time(value: object) -> bool:
    if not isinstance(value, str) or not _TIME.fullmatch(value):
        return False
    try:
        datetime.fromisoformat(value.upper())
    except ValueError:
        return False
    return True


def _ranges(value: object) -> list[tuple[int, int]]:
    """A network's first and last addresses as IPv6 numbers; none if it is no network."""
    try:
        network = ip_network(value.strip() if isinstance(value, str) else "", strict=False)
    except ValueError:
        return []
    first, last = int(network.network_address), int(network.broadcast_address)
    if network.version == 4:
        return [(_MAPPED + first, _MAPPED + last)]
    if first < _MAPPED <= last:  # ::/0 holds no IPv4 address
        return [(first, _MAPPED - 1), (_MAPPED + 2**32, last)]
    return [(first, last)]


def _ipv6(cell: str) -> int | None:
    try:
        return int.from_bytes(socket.inet_pton(socket.AF_INET6, cell.strip("[]").partition("%")[0]))
    except (OSError, ValueError):
        return None


class Cells:
    """One column, read as numbers, times or addresses at most once however often it is compared."""

    def __init__(self, name: str, column: pl.Series, options: ReadOptions, field: str) -> None:
        self.name, self.options, self.field = name, options, field
        column = column.alias("cell")  # Polars takes a name such as ^a.*$ for a pattern
        if column.dtype == pl.Array:
            column = column.arr.to_list()
        elif column.dtype == pl.Duration:
            column = column.dt.total_microseconds() / 1e6
        elif column.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Decimal, pl.Struct):
            column = column.cast(pl.String)
        if column.dtype.is_float() and not math.isfinite(column.sum()):
            column = column.set(~column.is_finite().fill_null(True), None)
        self.column = cells.without(column, options.markers(self.name))
        self.is_text, self.is_number = column.dtype == pl.String, column.dtype.is_numeric()
        self.nowhere = pl.repeat(False, len(column), eager=True)

    def meet(self, op: str, operand: Any) -> pl.Series:
        if op == "missing":
            return self.gaps if operand else ~self.gaps
        if op == "not_in":
            return ~self.meet("in", operand)
        if operand == [] or not self.column.count():
            return self.nowhere
        if self.column.dtype == pl.List:
            rows, items = self.items
            return self.nowhere.clone().scatter(rows.filter(items.meet(op, operand)), True)
        if op == "in":
            found = self.among(_listed(operand))
        elif op == "network":
            found = self.within(_listed(operand)) if self.is_text else None
        elif op == "contains":
            found = self.text.str.contains(operand, literal=True) if self.is_text or self.is_number else None
        else:
            found = self.compared(op, operand)
        if found is None:
            held = "times" if self.column.dtype.is_temporal() else "true and false"
            held = "numbers" if self.is_number else held
            value = _shown(_listed(operand)[0])
            wanted = value if op == "in" else f"`{op}` with {value}"
            raise _fault(self.field, self.name, f"it holds {held}, which {wanted} can never fit.")
        return found.fill_null(False)

    def among(self, values: list[Scalar]) -> pl.Series | None:
        """None if no value could be in such a column."""
        found = []
        words = pl.Series([value for value in values if isinstance(value, str)], dtype=pl.String)
        flags = [value for value in values if isinstance(value, bool)]
        numbers = [_number(value) for value in values if not (self.is_text and isinstance(value, str))]
        if self.is_text:
            if len(words):
                # As text, "007" is not "7", but "443.0" is still "443".
                whole = words.str.contains(r"^[-+]?[0-9]+(\.0+)?$").any()
                text = self.bare if whole else self.column
                found.append(text.is_in(words.str.replace(_WHOLE, "${1}").implode()))
                addresses = in_short_form(words.filter(words.str.contains(_MAY_BE_ADDRESS)))
                if len(addresses):
                    found.append(self.short_forms.is_in(addresses.implode()))
            if flags:
                found.append(cells.to_booleans(self.column).is_in(flags))
        elif self.column.dtype == pl.Boolean:
            flags += cells.to_booleans(words).drop_nulls().to_list()
            if flags := flags + [bool(number) for number in numbers if number in (0, 1)]:
                found.append(self.column.is_in(flags))
        else:
            numbers += [int(flag) for flag in flags + cells.to_booleans(words).drop_nulls().to_list()]
            if times := [word for word in words if _is_time(word)]:
                found.append(self.times.is_in(self.moments(times).implode()))
        if (self.is_text or self.is_number) and (known := [n for n in numbers if n is not None]):
            wholes, reals = self.numbers
            exact = pl.Series([int(n) for n in known if n == int(n) and abs(n) < 2**126], dtype=pl.Int128)
            near = pl.Series([float(n) for n in known if float(n) == n], dtype=pl.Float64)
            found.append(wholes.is_in(exact.implode()).fill_null(reals.is_in(near.implode())))
        return pl.select(pl.any_horizontal(*found)).to_series() if found else None

    def compared(self, op: str, operand: Scalar) -> pl.Series | None:
        order: Callable[[pl.Series, pl.Series | float], pl.Series] = _ORDERS[op]
        number = _number(operand)
        if self.column.dtype == pl.Boolean:
            return None
        if number is None:
            return order(self.times, self.moments([str(operand)]))
        if not (self.is_text or self.is_number):
            return None
        if self.is_number and abs(number) < 2**53 and float(f"{number:.6g}") == number:  # exact in any type
            single = self.column.dtype == pl.Float32
            return order(self.column, pl.Series([number], dtype=pl.Float32 if single else pl.Float64))
        wholes, reals = self.numbers
        # The nearest float is itself on one side of an integer that no float equals.
        found = order(reals, float(number)).set((reals == float(number)), _ORDERS[op](float(number), number))
        if abs(number) < 2**126:
            bound = math.floor(number) if op in ("gt", "lte") else math.ceil(number)
            found = order(wholes, pl.Series([bound], dtype=pl.Int128)).fill_null(found)
        return found

    def within(self, networks: list[str]) -> pl.Series:
        ranges = sorted(bounds for network in networks for bounds in _ranges(network))
        firsts = pl.Series([first for first, _ in ranges], dtype=pl.UInt128)
        reach = pl.Series([None, *accumulate((last for _, last in ranges), max)], dtype=pl.UInt128)
        return self.addresses <= reach.gather(firsts.search_sorted(self.addresses.fill_null(0), "right"))

    def moments(self, times: list[str]) -> pl.Series:
        return read_each_time(pl.Series(times), ReadOptions(time_zone=self.options.time_zone))

    @cached_property
    def gaps(self) -> pl.Series:
        """Which cells are missing. A marker such as `N/A` is so only among numbers or booleans."""
        if not self.is_text:
            return self.column.is_null()
        marked = cells.is_missing(self.column)
        others = self.column.filter(~marked).head(_SAMPLE)
        values = others.cast(pl.Float64, strict=False).count() + cells.to_booleans(others).count()
        return marked if 2 * values > len(others) else self.column.is_null()

    @cached_property
    def short_forms(self) -> pl.Series:
        return in_short_form(self.column)

    @cached_property
    def items(self) -> tuple[pl.Series, "Cells"]:
        """The items of all the lists, and the row of each."""
        lists = pl.DataFrame({"item": self.column}).with_row_index("row")
        flat = lists.filter(pl.col("item").list.len() > 0).explode("item")
        return flat["row"], Cells(self.name, flat["item"], self.options, self.field)

    @cached_property
    def bare(self) -> pl.Series:
        """Text in which a whole number has no `.0`."""
        return self.column.cast(pl.String).str.replace(_WHOLE, "${1}")

    @property
    def text(self) -> pl.Series:
        return self.column if self.is_text else self.bare

    @cached_property
    def numbers(self) -> tuple[pl.Series, pl.Series]:
        """The cells that are exact integers, and all that are numbers."""
        if self.is_text:
            reals = self.column.str.strip_chars().cast(pl.Float64, strict=False)
            wholes = self.bare.str.strip_chars().cast(pl.Int128, strict=False)
            return wholes, reals.set(~reals.is_finite().fill_null(True), None)
        wholes = self.column if self.column.dtype.is_integer() else self.column.clear(len(self.column))
        reals = (
            self.column.cast(pl.String) if self.column.dtype == pl.Float32 else self.column
        )  # 0.1 stays 0.1
        return wholes.cast(pl.Int128, strict=False), reals.cast(pl.Float64)

    @cached_property
    def times(self) -> pl.Series:
        return read_each_time(self.column, self.options.model_copy(update={"missing_values": None}))

    @cached_property
    def addresses(self) -> pl.Series:
        """Each address as its IPv6 number."""
        text = self.column.str.strip_chars()
        dotted = text.str.strip_prefix("::ffff:")
        is_ipv4 = dotted.str.contains(rf"^({_OCTET}\.){{3}}{_OCTET}$")
        octets = dotted.str.split_exact(".", 3).struct.unnest().cast(pl.Int64, strict=False)
        number = _MAPPED + pl.sum_horizontal(pl.nth(i) * 256 ** (3 - i) for i in range(4))
        found = octets.select(pl.when(is_ipv4).then(number).cast(pl.UInt128)).to_series()
        rows = (~is_ipv4 & text.str.contains(":", literal=True)).arg_true()
        if rows.is_empty():
            return found
        others = text.gather(rows)
        distinct = others.unique()
        numbers = pl.Series([_ipv6(cell) for cell in distinct], dtype=pl.UInt128)
        return found.scatter(rows, others.replace_strict(distinct, numbers, return_dtype=pl.UInt128))
