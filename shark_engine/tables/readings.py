"""How a column's cells are read: every choice that takes more than one cell to make.

A reading is chosen once for a table. Any of its rows can then be typed apart, and get the same values.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from shark_engine.tables.options import Decimal

#: What a column of text stands for. Of `number`, each cell is a plainly written number or else as it was
#: sent. `padded` is the same, but some numbers have zeros in front, so that none is shown as a number.
Meaning = Literal["number", "padded", "boolean"]
Kind = Literal[
    "native",  # it came with a type, which it keeps
    "verbatim",  # text exactly as sent
    "codes",  # digits that stay text, such as 007
    "numbers",
    "amounts",  # sizes, rates and durations
    "vectors",
    "broken_vectors",  # which stay text, since a cell has no number at all
    "lists",
    "text",  # in which an empty cell is missing
    "text_with_empty",  # in which it is a value
    "blank",  # nothing but spaces
    "markers",  # nothing but words for a missing number
    "true_false",
    "booleans",  # in other spellings, such as Y and N
]
#: What the other units of a column show an m or an M to be: `k` makes both millions, `H` both minutes.
MeaningOfM = Literal["by_case", "millions", "minutes"]


@dataclass(frozen=True)
class Units:
    """The currency or units that are taken off a column's cells."""

    spellings: tuple[str, ...]
    any_case: bool = False  # the spellings are in lower case, and stand for any
    factors: tuple[float, ...] = ()  # that bring each spelling to the column's unit, if they differ
    like_money: bool = True  # the numbers have cents or grouped digits, so CAD100 is no id


@dataclass(frozen=True)
class CellReading:
    """The choices for one column. Those that do not bear on its kind keep their defaults."""

    kind: Kind
    stripped: bool = False  # of the spaces that lay the file out
    decimal: Decimal | None = None  # if the cells are read as numbers, or counted as such for a warning
    units: Units | None = None
    unit_decimal: Decimal = "."  # in the amounts that have a unit
    meaning_of_m: MeaningOfM = "by_case"
    full_width: bool = False  # its digits are those of East Asian keyboards
    whole: bool = False  # every number is an integer
    finite: bool = True  # some number is, so that `Inf` and `NaN` are numbers too
    signed: bool | None = None  # a plus is a sign, and no telephone number's; None if no cell asks
    plain: bool = False  # every cell is an ordinary number, which loses nothing by being read
    # The warnings that are due, and for which each part of the table counts its own cells.
    decimal_guessed: bool = False
    stray_commas: bool = False
    mixed: bool = False


@dataclass(frozen=True)
class Notation:
    """How the source wrote a column: its reading, and a cell of each shape of amount or each yes and no."""

    reading: CellReading
    examples: tuple[str, ...] = ()


class TypedColumn(NamedTuple):
    """A column as its reading has it, and what it stands for if it had to stay text."""

    column: pl.Series
    meaning: Meaning | None = None
