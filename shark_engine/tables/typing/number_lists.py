"""Whether 1,17 and 80,443 are several numbers in a cell, or one with a decimal mark or grouped digits."""

from functools import cached_property

import polars as pl

from shark_engine.tables.table import Table
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.cellwise import contains, count_matches, extract, stripped
from shark_engine.tables.typing.name_words import words
from shark_engine.tables.typing.shortcuts import is_among, true_rows, unique

_MAY_BE_ONE_NUMBER = r"^[0-9]+,[0-9]+$|^[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}$"
_MAY_BE_ONE_PORT = r"^[0-9]+$|^[0-9]{1,2} [0-9]{3}$"  # such as 8 080
_ZERO_AFTER_COMMA = ",0[0-9]"  # as in 1,05 and 2,000: no item of a list begins so
_LIST_OF_NAMES = f"^{cells.IPV4},|[a-zA-Z:]{{2}}"
_CODE_NAMES = {"port", "srcport", "dstport", "proto", "protocol", "code", "vlan", "asn", "pid", "gid", "ttl"}

#: If more of the cells with a separator have a zero after a comma, the column holds single numbers.
_MAX_ZERO_SHARE = 0.1
#: If more of them cannot be one number, it holds lists.
_CLEAR_LIST_SHARE = 0.05
#: Among more distinct cells with a separator than this, one that cannot be a number is taken for a slip.
_FEW_CELLS = 10
#: With more distinct first numbers, the last ones would be among them by chance.
_MAX_CODES = 32
#: So many of the last numbers must also come first somewhere, as codes do and decimals do not.
_MIN_RECURRING_SHARE = 0.8
#: Only so many columns are searched for a matching list, which bounds the work in a wide table.
_MAX_COLUMNS_SEARCHED = 200


class NumberLists:
    """Tells which of a table's columns hold lists of whole numbers."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def are_in(self, text: pl.Series, sample: pl.Series) -> bool:
        """Return whether the cells are such lists. `sample` has some of the present cells."""
        names_a_code = _names_a_code(text.name)
        if names_a_code and _are_spaced_lists(sample):
            return True
        if not contains(stripped(sample), cells.WHOLE_NUMBERS).all():
            return False
        distinct = unique(stripped(text))
        distinct = distinct.filter(contains(distinct, cells.WHOLE_NUMBERS))
        separated = distinct.filter(contains(distinct, "[,;|]"))
        if separated.is_empty():
            return False
        with_zero = contains(separated, _ZERO_AFTER_COMMA).sum()
        if with_zero > _MAX_ZERO_SHARE * len(separated):
            return False
        if _are_clearly_lists(separated):
            return True
        if self._table.options.decimal is not None or with_zero > 0:
            return False
        return names_a_code or _items_recur(distinct, separated) or self._matches_another_list(text)

    def _matches_another_list(self, text: pl.Series) -> bool:
        """Return whether a column that is no number has commas in the same rows, as two addresses have."""
        comma_counts = count_matches(text, ",")
        rows = true_rows(comma_counts > 0)
        if len(rows) >= text.count():
            return False
        first_row = rows[0]
        for other in self._other_lists:
            if "," not in (other[first_row] or ""):
                continue
            has_same_commas = (count_matches(other, ",") == comma_counts).all()
            if has_same_commas and contains(other[rows], _LIST_OF_NAMES).all():
                return True
        return False

    @cached_property
    def _other_lists(self) -> list[pl.Series]:
        """The columns in which some cell may be a list of addresses or names."""
        columns = self._table.frame[:, :_MAX_COLUMNS_SEARCHED]
        texts = [column for column in columns if column.dtype == pl.String]
        return [text for text in texts if contains(text.filter(contains(text, ",")), _LIST_OF_NAMES).any()]


def _names_a_code(name: str) -> bool:
    name_words = words(name)
    return bool(name_words) and name_words[-1].removesuffix("s") in _CODE_NAMES


def _are_spaced_lists(sample: pl.Series) -> bool:
    return contains(sample, cells.SPACED_NUMBERS).all() and not contains(sample, _MAY_BE_ONE_PORT).all()


def _are_clearly_lists(separated: pl.Series) -> bool:
    """Return whether enough of the cells cannot be one number, as 1,2,3 and 80;443 cannot."""
    clear_lists = (~contains(separated, _MAY_BE_ONE_NUMBER)).sum()
    if len(separated) > _FEW_CELLS:
        clear_lists -= 1
    return clear_lists > _CLEAR_LIST_SHARE * len(separated)


def _items_recur(distinct: pl.Series, separated: pl.Series) -> bool:
    """Return whether the numbers after the commas are values of the column in their own right."""
    first_items = unique(extract(distinct, "^([0-9]+)", 1))
    if len(first_items) > _MAX_CODES or len(separated) == len(distinct):
        return False
    last_items = unique(extract(separated, "([0-9]+)$", 1))
    if all(len(item) == 1 for item in last_items):  # single digits recur among decimals too
        return False
    recurring = is_among(last_items, first_items.to_list()).sum()
    return recurring >= _MIN_RECURRING_SHARE * len(last_items)
