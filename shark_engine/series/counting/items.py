"""The items of a job's rows. An item is a field's value, or a pair of values, and is known by a hash."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from shark_engine.explain.profiles import rows_by_label
from shark_engine.kernels import hashing
from shark_engine.kernels.arrays import F64, I32, I64, Flags
from shark_engine.kernels.strings import utf8
from shark_engine.series.counting.fields import Field, field_id
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.tables.typing.cells import to_levels
from shark_engine.transform.conditions import Matcher

#: Values are told apart by so many characters.
LONGEST_VALUE = 1000
#: The magnitude of an amount that is missing. No other is near it.
NO_MAGNITUDE = 1000
#: A version after a product's name, as in `Firefox/87.0`, `rv:87.0` or `Office 16.0.1`. Four parts after
#: a space may be an address.
_VERSION = r"([A-Z][A-Za-z]+/|\brv:)\d[\d.]*|([A-Za-z] v?)\d+[._]\d+(?:[._]\d+)?([ ;)]|$)"
#: The last two labels of a host name, or three as in `example.co.uk`.
_DOMAIN = r"(?:^|\.)([\w-]+\.(?:(?:com?|org|net|gov|edu|ac)\.[a-z]{2}|[a-z][a-z0-9-]+))\.?$"
#: Any odd number will do to mix two hashes, but stored series rely on this one.
_MIXER = 0x2545F4914F6CDD1D

#: Gives the cells of the column with this name, as the series remembers them spelt.
Respelling = Callable[[str, pl.Series], pl.Series]


class Numbered(NamedTuple):
    codes: I32  # for each value, from 0 in the order of first appearance
    firsts: I64  # for each code, the first place that has it


def numbered(values: I64) -> Numbered:
    codes = np.empty(len(values), np.int32)
    firsts = np.empty(len(values), np.int64)
    count = hashing.number_distinct(np.array(values, np.int64), codes, firsts)
    return Numbered(codes, firsts[:count].copy())


@dataclass(frozen=True, eq=False)
class Items:
    """The items of one field, or of a pair of fields."""

    fields: tuple[Field, ...]
    keys: I64  # (items) their hashes
    codes: I32  # (rows) each row's item
    firsts: I64  # (items) a row that has it
    parts: tuple[Self, ...] = ()  # of a pair: the items of its two fields

    @cached_property
    def name(self) -> str:
        return "\n".join(field.name for field in self.fields)

    @cached_property
    def id(self) -> int:
        return field_id(self.name)

    @cached_property
    def counts(self) -> I64:
        return np.bincount(self.codes, minlength=len(self.keys))

    @property
    def is_magnitude(self) -> bool:
        return not self.parts and self.fields[0].reading == "magnitude"

    @cached_property
    def is_blank(self) -> Flags:
        """For each item of one field: whether it stands for missing cells."""
        return np.asarray(self.keys == blank_key(self.fields[0]))

    def rows_by_item(self, groups: Sequence[I64] | I64) -> list[I64]:
        """Return the rows of each of some groups of items, which are given by their codes."""
        places = np.zeros(len(self.keys), np.int32)
        for place, codes in enumerate(groups, 1):
            places[codes] = place
        return rows_by_label(places[self.codes], len(groups) + 1)[1:]

    def rows_with(self, keys: I64) -> Flags:
        return np.isin(self.keys, keys)[self.codes]


def items_of(rows: Matcher, fields: Sequence[Field], respelt: Respelling) -> list[Items]:
    """Return the items of each field. Cells are read as a condition reads them, so that the two agree."""
    spellings = {}
    distinct = {}
    for field in fields:
        if field.reading != "magnitude":
            cells = rows.cells(field.column).column
            spellings[field] = numbered(cells.hash().reinterpret(signed=True).to_numpy())
            distinct[field] = respelt(field.column, cells.gather(spellings[field].firsts))
    keys = keys_of(distinct)
    return [
        _of_values(field, spellings[field], keys[field]) if field in keys else _of_amounts(rows, field)
        for field in fields
    ]


def pairs_of(singles: Sequence[Items], paired: Sequence[str]) -> list[Items]:
    """Return the items of every two fields with `paired` names."""
    by_name = {items.name: items for items in singles}
    pairs = []
    for first, second in combinations([by_name[name] for name in paired if name in by_name], 2):
        if first.fields[0].column == second.fields[0].column:
            continue
        codes, firsts = numbered(first.codes.astype(np.int64) * len(second.keys) + second.codes)
        keys = pair_keys(first.keys[first.codes[firsts]], second.keys[second.codes[firsts]])
        pairs.append(Items(first.fields + second.fields, keys, codes, firsts, (first, second)))
    return pairs


def pair_keys(first: I64, second: I64) -> I64:
    return np.asarray(first * _MIXER + second)


def magnitudes(amounts: F64) -> I64:
    """Return how many digits each amount has before its point, with its sign."""
    digits = np.floor(np.log10(np.maximum(np.abs(amounts), 0.1))) + 1
    return np.asarray(np.nan_to_num(np.copysign(digits, amounts), nan=NO_MAGNITUDE), np.int64)


def domains(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.to_lowercase().str.extract(_DOMAIN)


def keys_of(cells: Mapping[Field, pl.Series]) -> dict[Field, I64]:
    """Return the key of each cell. Letter case, an address's spelling and a product's version are ignored."""
    if not cells:
        return {}
    # All the fields go through each step together, since a step takes longer to begin than a short column.
    texts = [
        domains(its) if field.reading == "domain" else its.cast(pl.String) for field, its in cells.items()
    ]
    joined = in_short_form(to_levels(pl.concat(texts, rechunk=True).alias("cell"))).str.head(LONGEST_VALUE)
    joined = joined.str.replace_all(_VERSION, "${1}${2}${3}").str.to_lowercase()
    lengths = [len(its) for its in texts]
    is_template = pl.Series(np.repeat([field.is_template for field in cells], lengths))
    is_wordless = is_template & ~joined.str.contains(r"\p{L}").fill_null(True)  # which says nothing
    text, starts = utf8(joined.set(is_wordless, None))
    keys = {}
    for field, end, length in zip(cells, np.cumsum(lengths), lengths, strict=True):
        keys[field] = np.empty(length, np.int64)
        hashing.hash_texts(text, starts[end - length : end + 1], field_id(field.name), keys[field])
    return keys


def digits_of(keys: I64, field: Field) -> I64:
    """Return the magnitudes that some keys stand for."""
    return np.asarray(keys - _key_of_zero(field))


def _key_of_zero(field: Field) -> int:
    return field_id(field.name) // 2  # which leaves room to add to it


def blank_key(field: Field) -> int:
    """Return the key of the field's missing cells, which is that of empty text."""
    if field.reading == "magnitude":
        return _key_of_zero(field) + NO_MAGNITUDE
    key = np.empty(1, np.int64)
    hashing.hash_texts(np.empty(0, np.uint8), np.zeros(2, np.int64), field_id(field.name), key)
    return int(key[0])


def _of_values(field: Field, spellings: Numbered, keys: I64) -> Items:
    values = numbered(keys)
    codes = values.codes[spellings.codes]
    return Items((field,), keys[values.firsts], codes, spellings.firsts[values.firsts])


def _of_amounts(rows: Matcher, field: Field) -> Items:
    """Return items whose keys differ by 1 where the magnitudes do."""
    digits = magnitudes(rows.cells(field.column).numbers.floats.to_numpy())
    codes, firsts = numbered(digits)
    return Items((field,), _key_of_zero(field) + digits[firsts], codes, firsts)
