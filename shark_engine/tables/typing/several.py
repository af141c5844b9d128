"""Whether 1,17 and 80,443 are several numbers in a cell, or one with a decimal mark or grouped digits."""

import polars as pl

from shark_engine.tables.table import Table
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.name_words import words

_ONE_NUMBER = r"^[0-9]+,[0-9]+$|^[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}$"
_CODES = {"port", "srcport", "dstport", "proto", "protocol", "code", "vlan", "asn", "pid", "gid", "ttl"}
_FEW_CODES = 32


def holds_several(text: pl.Series, sample: pl.Series, table: Table) -> bool:
    """`sample` has some of the column's present cells."""
    named = "".join(words(text.name)[-1:]).removesuffix("s") in _CODES
    spaced = named and sample.str.contains(cells.SPACED_NUMBERS).all()
    if spaced and not sample.str.contains(r"^[0-9]+$|^[0-9]{1,2} [0-9]{3}$").all():  # 8 080 may be one port
        return True
    if not sample.str.strip_chars().str.contains(cells.WHOLE_NUMBERS).all():
        return False
    found = text.str.strip_chars().unique()
    found = found.filter(found.str.contains(cells.WHOLE_NUMBERS))
    joined = found.filter(found.str.contains("[,;|]"))
    if joined.is_empty() or 10 * joined.str.contains(",0[0-9]").sum() > len(joined):
        return False
    if 20 * (~joined.str.contains(_ONE_NUMBER)).sum() > len(joined) + 20 * (len(joined) > 10):
        return True
    if table.options.decimal is not None or joined.str.contains(",0[0-9]").any():
        return False
    return named or _parts_recur(found, joined) or _goes_with_a_list(text, table)


def _parts_recur(found: pl.Series, joined: pl.Series) -> bool:
    """Whether the numbers after the commas are values of the column in their own right."""
    heads = found.str.extract("^([0-9]+)").unique()
    tails = joined.str.extract("([0-9]+)$").unique()
    few = len(heads) <= _FEW_CODES and len(joined) < len(found)
    return (
        few and (tails.str.len_bytes() > 1).any() and 5 * tails.is_in(heads.implode()).sum() >= 4 * len(tails)
    )


def _goes_with_a_list(text: pl.Series, table: Table) -> bool:
    """Whether a column that is no number has commas in just the same rows, as two addresses have."""
    commas = text.str.count_matches(",", literal=True)
    rows = (commas > 0).arg_true()
    for other in table.frame[:, :200]:
        if other.dtype == pl.String and len(rows) < text.count() and "," in (other[rows[0]] or ""):
            same = (other.str.count_matches(",", literal=True) == commas).all()
            if same and other.gather(rows).str.contains(f"^{cells.IPV4},|[a-zA-Z:]{{2}}").all():
                return True
    return False
