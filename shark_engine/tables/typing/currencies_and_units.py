"""Amounts in a currency, or in a unit such as kg. Unlike sizes and durations, they keep their own unit."""

import re
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

import polars as pl

from shark_engine.tables.readings import Units
from shark_engine.tables.typing.cellwise import cellwise, contains
from shark_engine.tables.typing.name_words import as_phrase
from shark_engine.tables.typing.shortcuts import drop_nulls, is_among, null_as_false, unique
from shark_engine.tables.typing.sizes_and_durations import are_unrelated, is_unit

_CURRENCY_CODES = (
    "AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KRW|MXN|MYR|NGN|"
    "NOK|NZD|PHP|PKR|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
#: Other ways to write a currency, each with the codes that it may stand for.
_CURRENCY_SIGNS = {
    "$": "USD CAD AUD NZD MXN SGD HKD ARS CLP COP TWD",
    "US$": "USD",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "円": "JPY",
    "元": "CNY",
    "₹": "INR",
    "Rs": "INR PKR",
    "kr": "SEK NOK DKK ISK",
    "zł": "PLN",
    "Kč": "CZK",
    "Ft": "HUF",
}
CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CURRENCY_CODES}|kr\.?|Rs\.?|zł|Kč|Ft|円|元"
_ONLY_A_CURRENCY = f"^({CURRENCY})$"
#: Codes that are also names and words, as in PHP 8.1.
_ALSO_A_WORD = ["ARS", "CAD", "CLP", "COP", "PHP", "RON", "RUB", "SAR", "TRY"]
_LIKE_MONEY = r"[.,][0-9]{2}\)?$|[0-9][.,][0-9]{3}"  # with cents, or with grouped digits
_AMOUNT = (
    rf"^\s*(?<opening>[-+−(]?)\s*(?<before>{CURRENCY})?(?<gap>\s*)"
    r"(?<number>[-+−(]?[.,]?[0-9](?:[0-9.,'’\u00a0\u202f ]*[0-9])?\)?|[-–—])"
    r"(?<space>\s*)(?<after>[\p{L}\p{Sc}°%][\p{L}\p{Sc}°²³/]{0,11}\.?)?\s*(?<closing>[-)]?)\s*$"
)
_ONE_NUMBER = r"^[^0-9]*[0-9][0-9.,'’\u00a0\u202f ]*[^0-9]*$"  # far cheaper to compile and to try
#: Units of one quantity, each in the same base.
_QUANTITIES: list[dict[str, float]] = [
    {"mg": 1e-6, "g": 1e-3, "kg": 1, "t": 1e3, "oz": 0.028349523125, "lb": 0.45359237, "lbs": 0.45359237},
    {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344},
    {"ml": 1e-3, "cl": 0.01, "dl": 0.1, "l": 1},
    {"w": 1, "kw": 1e3},
    {"wh": 1, "kwh": 1e3},
    {"km/h": 1, "mph": 1.609344, "m/s": 3.6},
    {"°c": 1},
    {"°f": 1},
    {"%": 1},
    *(
        {unit: 1.0}
        for unit in ("m²", "m³", "ft²", "km²", "ha", "hp", "v", "bar", "psi", "rpm", "kcal", "pcs")
    ),
]
_PHYSICAL_UNITS = set(chain.from_iterable(_QUANTITIES))
#: These also stand for minutes, weeks, or thousands of millions. After a space, g and t do not.
_ALSO_A_SCALE = {"m", "w", "g", "t"}
_LENGTH_NAME = re.compile(r"\b(height|width|length|depth|distance|altitude|elevation|radius|diameter)\b")
_TIME_WORD = re.compile(r"[ap]m|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
_MIN_UNIT_SHARE = 0.9  # of the cells with digits must have a unit, or the letters are no unit
_MANY_VALUES = 20  # with fewer, an unknown word is part of a name, unless it is a plural


class UnitlessCells(NamedTuple):
    """A column's cells with their currency or unit taken off."""

    text: pl.Series
    factors: pl.Series | None  # that bring each cell to the one unit
    unit: str
    removed: Units

    def in_one_unit(self, numbers: pl.Series) -> pl.Series:
        """Return the numbers that `text` was read as, all in `unit`."""
        return numbers if self.factors is None else numbers * self.factors


class MixedUnits(NamedTuple):
    """Currencies or units that cannot be added up, the commonest first."""

    units: list[str]


class _Parts(NamedTuple):
    """Each cell's number with its sign, and its unit."""

    number: pl.Series
    unit: pl.Series
    spaced: pl.Series  # whether a space precedes a unit that follows its number
    is_currency: pl.Series
    like_money: bool  # as in `Units`


def find_units(
    text: pl.Series, sample: pl.Series, *, is_numeric: bool = False
) -> UnitlessCells | MixedUnits | None:
    """Return the cells without their currency or unit, if `sample` shows any.

    A column that `is_numeric` needs no evidence that its one unit is a unit.
    """
    if not contains(sample, _ONE_NUMBER).any() or not _split_cells(sample).unit.count():
        return None
    parts = _split_cells(text)
    counts = dict(drop_nulls(parts.unit).value_counts().iter_rows())
    if not counts:
        return None
    written = sorted(counts, key=lambda unit: (counts[unit], unit), reverse=True)
    in_cells = set(unique(parts.unit.filter(parts.is_currency)))
    currencies = [unit for unit in written if unit in in_cells]
    if currencies:
        return _without_currency(text, parts, currencies, written)

    units = list(dict.fromkeys(unit.lower().removesuffix(".") for unit in written))
    if _are_sizes_or_durations(text.name, parts, units):
        is_mixed = are_unrelated(units) and parts.spaced.all()
        return MixedUnits(written) if is_mixed else None
    if not _PHYSICAL_UNITS.isdisjoint(units) and (is_numeric or _most_have_a_unit(parts, text)):
        return _without_physical_units(text, parts, units)

    singulars = {unit.removesuffix("s") for unit in units}
    if len(singulars) > 1 or _TIME_WORD.fullmatch(units[0]):
        return None
    if _most_have_a_unit(parts, text) and (is_numeric or _is_what_is_counted(parts)):
        return _remove_units(text, parts, singulars.pop(), Units(tuple(sorted(written))))
    return None


def without_units(text: pl.Series, units: Units) -> UnitlessCells:
    """Return the cells without the units that `find_units` found in their column."""
    return _remove_units(text, _split_cells(text, units.like_money), "", units)


def is_same_unit(unit: str, other: str) -> bool:
    """Return whether they may be the same, as $ and USD may."""
    return not _possible_codes(unit).isdisjoint(_possible_codes(other))


def _possible_codes(unit: str) -> set[str]:
    return set(_CURRENCY_SIGNS.get(unit, unit).split())


def _is_known(unit: str) -> bool:
    return unit in _PHYSICAL_UNITS or is_unit(unit)


def _split_cells(text: pl.Series, like_money: bool | None = None) -> _Parts:
    """Return the cells' parts. `like_money` is that of `Units`. Unless it is given, the cells decide it."""
    parts = _parts_of_cells(text)
    if like_money is None:
        like_money = 2 * parts["like_money"].sum() >= parts["like_money"].count()
    unit = parts["unit"]
    has_ids = not like_money and parts["may_be_an_id"].any()
    if has_ids:
        unit = unit.set(null_as_false(parts["may_be_an_id"]), None)
    return _Parts(parts["number"], unit, parts["spaced"], parts["is_currency"], like_money=not has_ids)


@cellwise
def _parts_of_cells(text: pl.Series) -> pl.DataFrame:
    """Return what `_Parts` has, and whether each cell is written `like_money` and `may_be_an_id`."""
    groups = text.alias("cell").str.extract_groups(_AMOUNT).struct.unnest()
    before = pl.col("before")
    after = pl.col("after")
    unit = pl.coalesce(before, after).str.strip_suffix(".")
    is_currency = unit.str.contains(_ONLY_A_CURRENCY)
    # In the accounting format, a dash beside the currency is zero.
    is_zero = pl.col("number").is_in(["-", "–", "—"]) & is_currency
    number = pl.when(is_zero).then(pl.lit("0")).otherwise("number")
    # A unit on both sides, as in $5M, is left for another reading.
    is_unit_usable = before.is_null() | after.is_null()
    # SAR-1000 and CAD00001 are ids, unless the column's numbers are written as money is.
    has_letters_attached = before.str.contains("^[A-Za-z]+$") & (pl.col("gap") == "")
    may_be_an_id = has_letters_attached | before.is_in(_ALSO_A_WORD)
    return groups.select(
        number=pl.concat_str("opening", number, "closing"),
        unit=pl.when(is_unit_usable).then(unit),
        spaced=pl.when(after.is_not_null()).then(pl.col("space") != ""),
        is_currency=is_currency,
        like_money=pl.col("number").str.contains(_LIKE_MONEY),
        may_be_an_id=may_be_an_id,
    )


def _without_currency(
    text: pl.Series, parts: _Parts, currencies: list[str], written: list[str]
) -> UnitlessCells | MixedUnits:
    physical = [unit for unit in written if unit.lower() in _PHYSICAL_UNITS and unit not in currencies]
    is_one_currency = all(is_same_unit(first, second) for first, second in combinations(currencies, 2))
    if physical or not is_one_currency:
        return MixedUnits([*currencies, *physical])
    return _remove_units(text, parts, currencies[0], Units(tuple(sorted(currencies))))


def _are_sizes_or_durations(name: str, parts: _Parts, units: list[str]) -> bool:
    """Return whether the units are those that `sizes_and_durations` reads."""
    if not all(is_unit(unit) for unit in units) or set(units) <= {"°c", "°f"}:
        return False
    if units == ["m"]:
        return _LENGTH_NAME.search(as_phrase(name)) is None
    is_weight = ((parts.unit == "g") | (parts.unit == "t")).all() and parts.spaced.all()
    is_watts = (parts.unit == "W").all()
    return not is_weight and not is_watts


def _is_what_is_counted(parts: _Parts) -> bool:
    """Return whether an unknown word is what the numbers count, as in 3 items, but not in 200 OK."""
    words = parts.unit.drop_nulls()
    is_common_noun = parts.spaced.all() and (words == words.str.to_lowercase()).all()
    return is_common_noun and (words.str.ends_with("s").any() or parts.number.n_unique() >= _MANY_VALUES)


def _most_have_a_unit(parts: _Parts, text: pl.Series) -> bool:
    with_digits = int(contains(text, "[0-9]").sum())
    return parts.unit.count() >= _MIN_UNIT_SHARE * with_digits


def _without_physical_units(
    text: pl.Series, parts: _Parts, units: list[str]
) -> UnitlessCells | MixedUnits | None:
    """Return the cells without units of one quantity, such as kg and lb. `units` has the commonest first."""
    physical = [unit for unit in units if unit in _PHYSICAL_UNITS]
    are_single_letters = set(physical) <= _ALSO_A_SCALE | {"l"}
    if are_single_letters and not all(_is_known(unit) for unit in units):
        return None  # seats and flats, such as 12L and 7F
    quantity = next(quantity for quantity in _QUANTITIES if physical[0] in quantity)
    unrelated = [unit for unit in units if unit not in quantity and _is_known(unit)]
    if unrelated:
        related = [unit for unit in units if unit in quantity]
        return MixedUnits([*related, *unrelated])
    spellings = tuple(sorted(physical))
    if len(physical) == 1:
        return _remove_units(text, parts, physical[0], Units(spellings, any_case=True))
    # The largest unit, unlike the commonest, is the same every night.
    largest = max(physical, key=lambda unit: quantity[unit])
    factors = tuple(quantity[spelling] / quantity[largest] for spelling in spellings)
    return _remove_units(text, parts, largest, Units(spellings, any_case=True, factors=factors))


def _remove_units(text: pl.Series, parts: _Parts, unit: str, units: Units) -> UnitlessCells:
    """Return the cells without those units. Any other cell stays as it is."""
    written = parts.unit.str.to_lowercase() if units.any_case else parts.unit
    has_unit = is_among(written, units.spellings)
    bare = parts.number.zip_with(has_unit, text).alias(text.name)
    factors = None
    if units.factors:
        factors = written.replace_strict(units.spellings, units.factors, default=1.0, return_dtype=pl.Float64)
    return UnitlessCells(bare, factors, unit, replace(units, like_money=parts.like_money))
