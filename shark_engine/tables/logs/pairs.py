"""Keys and values, found in lines and spread into columns."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.gaps import overwritten
from shark_engine.tables.logs.batch import Batch
from shark_engine.tables.logs.byte_ranges import as_arrow, line_ends_of, with_nulls_between
from shark_engine.tables.logs.lines import change_where, evaluate, filled_columns, unescape
from shark_engine.tables.logs.pair_scan import Syntax, scan
from shark_engine.tables.logs.spreading import spread

LETTERS = r"A-Za-z_@\x{c0}-\x{10ffff}"
KEY = rf"[{LETTERS}][{LETTERS}0-9./\[\]()\-]*"
QUOTED = r'"(?:[^"\\]|\\.)*"'
QUOTE_ESCAPES = {'\\"': '"', "\\\\": "\\"}
_BATCH_LINES = 20_000  # a batch goes to one thread, and only its pairs are in memory at once
_SCAN_BYTES = 2**19  # so that the arrays of a scan stay in the processor's cache

#: From lines, makes a frame of the `row`, `key` and `value` of each of their pairs.
PairFinder = Callable[[pl.Series], pl.DataFrame]


class Pairs(NamedTuple):
    """The pairs of a log. Most values are right as they are, and a reader amends the others."""

    columns: dict[str, pl.Series]
    noted: pl.DataFrame  # the `row`, `key`, `value` and `is_quoted` of those that the syntax notes

    def amended(self, values: pl.Series) -> list[pl.Series]:
        """Return the columns, with these values in place of the noted ones."""
        columns = dict(self.columns)
        is_changed = values != self.noted["value"]
        for cells in self.noted.with_columns(value=values).filter(is_changed).partition_by("key"):
            key = cells["key"][0]
            columns[key] = overwritten(columns[key], cells["row"], cells["value"])
        return list(columns.values())

    def unescaped_quotes(self, escapes: Mapping[str, str]) -> pl.Series:
        """Return the noted values, with the escapes decoded in those that were quoted."""
        return change_where(
            self.noted["value"], self.noted["is_quoted"], lambda text: unescape(text, escapes)
        )


def find_pairs(text: pl.Series, syntax: Syntax, limits: Limits) -> Pairs:
    """Return the pairs of the lines. A key that a line repeats is numbered: LEN, LEN#2."""
    sizes = line_ends_of(text)
    bounds = np.unique([0, *np.flatnonzero(np.diff(sizes // _SCAN_BYTES)) + 1, len(text)]).tolist()
    known: dict[str, bool] = {}

    def batch_of(start: int, stop: int) -> Batch:
        return scan(text.slice(start, stop - start), syntax, known)

    return Pairs(*spread(bounds, batch_of, limits))


def count_pairs(text: pl.Series, syntax: Syntax) -> pl.Series:
    """Return the number of pairs in each line."""
    batch = scan(text, syntax, {})
    return pl.Series(np.bincount(batch.rows, minlength=len(text)))


def pairs_to_columns(text: pl.Series, pairs_of: PairFinder, limits: Limits) -> list[pl.Series]:
    """Return a column for each key that `pairs_of` finds in the lines."""
    if not text.count():
        return []

    def batch_of(start: int, stop: int) -> Batch:
        pairs = pairs_of(text.slice(start, stop - start))
        keys = as_arrow(pairs["key"]).dictionary_encode()
        values = with_nulls_between(as_arrow(pairs["value"]))
        return Batch(pairs["row"].to_numpy(), keys.indices.to_numpy(), keys.dictionary.to_pylist(), values)

    columns, _ = spread([*range(0, len(text), _BATCH_LINES), len(text)], batch_of, limits)
    return list(columns.values())


def lead_before_key(lines: pl.Series, key: str) -> pl.Series:
    """Return what stands before the first `key=` of each line, which is all of a line without one."""
    has_lead = ~evaluate(lines, pl.first().str.contains(f"^{key}="))
    lead = pl.first().str.extract(f"^.*?{key}=", 0).str.replace(f"{key}=$", "")
    return leads_where(lines, has_lead, lead)


def leads_where(lines: pl.Series, has_lead: pl.Series, lead: pl.Expr) -> pl.Series:
    """Return the `lead` of the lines that have one, or the whole line if that is null. Others are empty."""
    leads = pl.repeat("", len(lines), eager=True)
    if not has_lead.any():
        return leads
    found = evaluate(lines.filter(has_lead), lead.fill_null(pl.first()))
    return found if len(found) == len(lines) else leads.scatter(has_lead.arg_true(), found)


def joined_groups(pattern: str) -> pl.Expr:
    """Return what the groups of the pattern match together in `pl.first()`, or null where that is nothing."""
    groups = pl.first().str.extract_groups(pattern).struct.unnest()
    return pl.concat_str(groups, ignore_nulls=True).replace("", None)


def message_column(leads: pl.Series, words: pl.DataFrame) -> list[pl.Series]:
    """Return each line's lead and the loose `words` of its `row` as `message`, if any line has either."""
    message = leads.set(leads == "", None).alias("message")
    listed = words.filter(pl.col("words") != "").group_by("row").agg("words")
    if listed.height:
        later = message.clear(len(leads)).scatter(listed["row"], listed["words"].list.join(" "))
        both = pl.DataFrame({"lead": message, "later": later})
        joined = pl.coalesce(pl.col("lead") + " " + pl.col("later"), "lead", "later")
        message = both.select(message=joined).to_series()
    return filled_columns([message])


def with_tabs(lines: pl.Series, key: str = KEY) -> pl.Series:
    """Return the lines with the tabs between their pairs, which rsyslog writes as #011."""
    is_escaped = evaluate(lines, pl.first().str.contains("#011", literal=True))
    return change_where(lines, is_escaped, lambda text: text.str.replace_all(f"#011({key}=|$)", "\t$1"))
