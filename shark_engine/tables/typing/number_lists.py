"""Whether 1,17 and 80,443 are several numbers in a cell, or one with a decimal mark or grouped digits."""

import polars as pl

from shark_engine.tables.table import Table
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.name_words import words

_MAY_BE_ONE_NUMBER = r"^[0-9]+,[0-9]+$|^[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}$"
_MAY_BE_ONE_PORT = r"^[0-9]+$|^[0-9]{1,2} [0-9]{3}$"  # such as 8 080
_ZERO_AFTER_COMMA = ",0[0-9]"  # as in 1,05 and 2,000: no item of a list begins so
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


def holds_number_lists(text: pl.Series, sample: pl.Series, table: Table) -> bool:
    """Return whether the cells are lists of whole numbers. `sample` has some of the present cells."""
    names_a_code = _names_a_code(text.name)
    if names_a_code and _are_spaced_lists(sample):
        return True
    if not sample.str.strip_chars().str.contains(cells.WHOLE_NUMBERS).all():
        return False
    distinct = text.str.strip_chars().unique()
    distinct = distinct.filter(distinct.str.contains(cells.WHOLE_NUMBERS))
    separated = distinct.filter(distinct.str.contains("[,;|]"))
    if separated.is_empty():
        return False
    with_zero = separated.str.contains(_ZERO_AFTER_COMMA).sum()
    if with_zero > _MAX_ZERO_SHARE * len(separated):
        return False
    if _are_clearly_lists(separated):
        return True
    if table.options.decimal is not None or with_zero > 0:
        return False
    return names_a_code or _items_recur(distinct, separated) or _matches_another_list(text, table)


def _names_a_code(name: str) -> bool:
    name_words = words(name)
    return bool(name_words) and name_words[-1].removesuffix("s") in _CODE_NAMES


def _are_spaced_lists(sample: pl.Series) -> bool:
    return sample.str.contains(cells.SPACED_NUMBERS).all() and not sample.str.contains(_MAY_BE_ONE_PORT).all()


def _are_clearly_lists(separated: pl.Series) -> bool:
    """Return whether enough of the cells cannot be one number, as 1,2,3 and 80;443 cannot."""
    clear_lists = (~separated.str.contains(_MAY_BE_ONE_NUMBER)).sum()
    if len(separated) > _FEW_CELLS:
        clear_lists -= 1
    return clear_lists > _CLEAR_LIST_SHARE * len(separated)


def _items_recur(distinct: pl.Series, separated: pl.Series) -> bool:
    """Return whether the numbers after the commas are values of the column in their own right."""
    first_items = distinct.str.extract("^([0-9]+)").unique()
    if len(first_items) > _MAX_CODES or len(separated) == len(distinct):
        return False
    last_items = separated.str.extract("([0-9]+)$").unique()
    if not (last_items.str.len_bytes() > 1).any():  # single digits recur among decimals too
        return False
    recurring = last_items.is_in(first_items.implode()).sum()
    return recurring >= _MIN_RECURRING_SHARE * len(last_items)


def _matches_another_list(text: pl.Series, table: Table) -> bool:
    """Return whether a column that is no number has commas in just the same rows, as two addresses have."""
    comma_counts = text.str.count_matches(",", literal=True)
    rows = (comma_counts > 0).arg_true()
    if len(rows) >= text.count():
        return False
    for other in table.frame[:, :_MAX_COLUMNS_SEARCHED]:
        if other.dtype != pl.String or "," not in (other[rows[0]] or ""):
            continue
        has_same_commas = (other.str.count_matches(",", literal=True) == comma_counts).all()
        if has_same_commas and other.gather(rows).str.contains(f"^{cells.IPV4},|[a-zA-Z:]{{2}}").all():
            return True
    return False
