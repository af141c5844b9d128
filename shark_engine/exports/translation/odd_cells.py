"""The cells of text that a condition takes for something else than they spell."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.tables.typing import cells
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.transform.operands import WHOLE_WITH_ZEROS

#: A column keeps no more odd cells of one kind than this.
MAX_SPELLINGS = 200
_LONGEST_CELL = 70  # bytes of an address with a zone and brackets. No other odd cell is longer

#: Some distinct cells of each kind: `markers`, `booleans`, `numbers`, `strays` (neither markers nor
#: numbers), `zeros` (such as 443.0) and `addresses` (that are not in their short form).
OddCells = dict[str, list[str]]


def odd_cells(columns: Sequence[pl.Series]) -> dict[str, OddCells]:
    """Return the odd cells by column. All columns are searched as one, since a log may have a thousand."""
    found: dict[str, OddCells] = {column.name: defaultdict(list) for column in columns}
    if not columns:
        return found
    present = [column.drop_nulls() for column in columns]
    places = np.repeat(np.arange(len(columns), dtype=np.uint32), [len(column) for column in present])
    stacked = pl.DataFrame({"place": places, "cell": pl.concat(present, rechunk=True)})
    distinct = stacked.filter(pl.col("cell").str.len_bytes() <= _LONGEST_CELL).unique(maintain_order=True)
    is_among_first = pl.int_range(pl.len()).over("place") < MAX_SPELLINGS
    for kind, is_of_kind in _kinds(distinct["cell"]).items():
        for place, some in distinct.filter(is_of_kind).filter(is_among_first).group_by("place").all().rows():
            found[columns[place].name][kind] = some
    return found


def _kinds(text: pl.Series) -> dict[str, pl.Series]:
    is_marker = cells.is_missing(text)
    is_number = text.str.strip_chars().cast(pl.Float64, strict=False).is_not_null() & ~is_marker
    is_address = text.str.contains(r"^\[?[0-9A-Fa-f]{0,4}:[0-9A-Fa-f]{0,4}:[0-9A-Fa-f:.]*(%[\w.]+)?\]?$")
    addresses = text.filter(is_address)
    is_odd = (in_short_form(addresses) != addresses) | addresses.str.contains(r"[%\]]")
    return {
        "markers": is_marker,
        "booleans": cells.to_booleans(text).is_not_null(),
        "numbers": is_number,
        "strays": ~is_marker & ~is_number,
        "zeros": text.str.contains(WHOLE_WITH_ZEROS),
        "addresses": text.is_in(addresses.filter(is_odd).implode()),
    }
