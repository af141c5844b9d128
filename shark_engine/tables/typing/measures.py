"""Amounts in a currency, or in a unit such as kg. Unlike sizes and durations, they keep their own unit."""

import re
from typing import NamedTuple

import polars as pl

from shark_engine.tables.typing import units
from shark_engine.tables.typing.name_words import words

_CODES = (
    "AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KRW|MXN|MYR|NGN|"
    "NOK|NZD|PHP|PKR|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
#: Other ways to write a currency, each with the codes that it may stand for.
_SIGNS = {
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
CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CODES}|kr\.?|Rs\.?|zł|Kč|Ft|円|元"
#: Codes that are also names and words, as in PHP 8.1.
_ALSO_A_WORD = ["ARS", "CAD", "CLP", "COP", "PHP", "RON", "RUB", "SAR", "TRY"]
_AS_MONEY = r"[.,][0-9]{2}\)?$|[0-9][.,][0-9]{3}"  # with cents, or with grouped digits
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
_MEASURED = {unit for quantity in _QUANTITIES for unit in quantity}
#: These also stand for minutes, weeks, or thousands of millions. After a space, g and t do not.
_ALSO_A_SCALE = {"m", "w", "g", "t"}
_LENGTH_NAME = re.compile(r"\b(height|width|length|depth|distance|altitude|elevation|radius|diameter)\b")
_NO_UNIT = re.compile(r"[ap]m|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
_MOST = 0.9  # the share of the cells that must have a unit that is not known
_MANY_VALUES = 20  # with fewer, such a word is part of a name, unless it is a plural


class Measures(NamedTuple):
    text: pl.Series  # without the units
    factors: pl.Series | None  # that bring each cell to the one unit
    unit: str


class Mixture(NamedTuple):
    """Currencies or units that cannot be added up, the commonest first."""

    units: list[str]


def find_measures(
    text: pl.Series, sample: pl.Series, *, is_numeric: bool = False
) -> Measures | Mixture | None:
    """Return the cells without their currency or unit, if `sample` shows any.

    A column that `is_numeric` needs no evidence that its one unit is a unit.
    """
    if not sample.str.contains(_ONE_NUMBER).any() or _parts(sample)["unit"].is_null().all():
        return None
    parts = _parts(text)
    counts = parts["unit"].drop_nulls().value_counts().sort("count", "unit", descending=True)
    written = counts["unit"].to_list()
    if not written:
        return None
    currencies = counts["unit"].filter(counts["unit"].str.contains(f"^({CURRENCY})$")).to_list()
    if currencies:
        return _in_currency(text, parts, currencies, written)
    found = list(dict.fromkeys(one.lower().removesuffix(".") for one in written))
    if _are_scales(text.name, parts, found):
        return Mixture(written) if units.are_unrelated(found) and parts["spaced"].all() else None
    known = [one for one in found if one in _MEASURED]
    if known and (is_numeric or _are_most(parts, text)):
        return _in_one_unit(text, parts, known, found)
    is_one_word = len({one.removesuffix("s") for one in found}) == 1 and not _NO_UNIT.fullmatch(found[0])
    if is_one_word and _are_most(parts, text) and (is_numeric or _is_counted(parts)):
        return Measures(_without(text, parts, written), None, found[0].removesuffix("s"))
    return None


def is_same_unit(one: str, other: str) -> bool:
    """Return whether they may be the same, as $ and USD may."""
    return bool(set(_SIGNS.get(one, one).split()) & set(_SIGNS.get(other, other).split()))


def _parts(text: pl.Series) -> pl.DataFrame:
    """Return each cell's `number` with its sign, its `unit`, and whether that is `spaced` from it."""
    parts = text.alias("cell").str.extract_groups(_AMOUNT).struct.unnest()
    unit = pl.coalesce("before", "after").str.strip_suffix(".")
    # In the accounting format, a dash beside the currency is zero.
    is_zero = pl.col("number").is_in(["-", "–", "—"]) & unit.str.contains(f"^({CURRENCY})$")
    number = pl.when(is_zero).then(pl.lit("0")).otherwise("number")
    # A unit on both sides, as in $5M, is left for another reading.
    has_one = pl.col("before").is_null() | pl.col("after").is_null()
    # SAR-1000 and CAD00001 are ids, unless the column's numbers are written as money is.
    is_letters = pl.col("before").str.contains("^[A-Za-z]+$")
    is_doubtful = (is_letters & (pl.col("gap") == "")) | pl.col("before").is_in(_ALSO_A_WORD)
    is_name = is_doubtful.fill_null(False) & (pl.col("number").str.contains(_AS_MONEY).mean() < 0.5)
    return parts.select(
        number=pl.concat_str("opening", number, "closing"),
        unit=pl.when(has_one & ~is_name).then(unit),
        spaced=pl.when(pl.col("after").is_not_null()).then(pl.col("space") != ""),
    )


def _in_currency(
    text: pl.Series, parts: pl.DataFrame, currencies: list[str], written: list[str]
) -> Measures | Mixture:
    others = [one for one in written if one.lower() in _MEASURED and one not in currencies]
    if others or not all(is_same_unit(one, other) for one in currencies for other in currencies):
        return Mixture([*currencies, *others])
    return Measures(_without(text, parts, currencies), None, currencies[0])


def _are_scales(name: str, parts: pl.DataFrame, found: list[str]) -> bool:
    """Return whether the units are those of sizes, rates and durations, which `units` reads."""
    if not all(units.is_unit(one) for one in found) or set(found) <= {"°c", "°f"}:
        return False
    if found == ["m"]:
        return not _LENGTH_NAME.search(" ".join(words(name)))
    is_weight = parts["unit"].drop_nulls().is_in(["g", "t"]).all() and parts["spaced"].all()
    return not is_weight and not (parts["unit"] == "W").all()


def _is_counted(parts: pl.DataFrame) -> bool:
    """Return whether an unknown word is what the numbers count, as in 3 items, but not in 200 OK."""
    words = parts["unit"].drop_nulls()
    is_common_noun = parts["spaced"].all() and (words == words.str.to_lowercase()).all()
    return is_common_noun and (words.str.ends_with("s").any() or parts["number"].n_unique() >= _MANY_VALUES)


def _are_most(parts: pl.DataFrame, text: pl.Series) -> bool:
    return parts["unit"].count() >= _MOST * int(text.str.contains("[0-9]").sum())


def _in_one_unit(
    text: pl.Series, parts: pl.DataFrame, known: list[str], found: list[str]
) -> Measures | Mixture | None:
    if set(known) <= _ALSO_A_SCALE | {"l"} and not all(
        one in _MEASURED or units.is_unit(one) for one in found
    ):
        return None  # seats and flats, such as 12L and 7F
    quantity = next(one for one in _QUANTITIES if known[0] in one)
    unrelated = [one for one in found if one not in quantity and (one in _MEASURED or units.is_unit(one))]
    if unrelated:
        return Mixture([*(one for one in found if one in quantity), *unrelated])
    unit = parts["unit"].str.to_lowercase()
    stripped = _without(text, parts.with_columns(unit), known)
    if len(known) == 1:
        return Measures(stripped, None, known[0])
    largest = max(known, key=quantity.__getitem__)  # which, unlike the commonest, is the same every night
    ratios = {one: quantity[one] / quantity[largest] for one in known}
    return Measures(stripped, unit.replace_strict(ratios, default=1.0, return_dtype=pl.Float64), largest)


def _without(text: pl.Series, parts: pl.DataFrame, dropped: list[str]) -> pl.Series:
    """Return the cells without those units. Any other cell stays as it is."""
    return parts["number"].zip_with(parts["unit"].is_in(dropped).fill_null(False), text).alias(text.name)
