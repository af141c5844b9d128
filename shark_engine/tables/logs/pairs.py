"""Keys and values, found in lines and spread into columns."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width
from shark_engine.tables.logs.lines import change_where, unescape

_LETTERS = r"A-Za-z_@\x{c0}-\x{10ffff}"
_KEY_CHARACTERS = rf"{_LETTERS}0-9./\[\]()\-"
KEY = rf"[{_LETTERS}][{_KEY_CHARACTERS}]*"
QUOTED = r'"(?:[^"\\]|\\.)*"'
QUOTE_ESCAPES = {'\\"': '"', "\\\\": "\\"}
_BATCH_LINES = 20_000  # a batch goes to one thread, and only its pairs are in memory at once
_BYTES_PER_CELL = 16  # what Polars spends on a string, even a missing one

#: From lines, makes a frame of the `row`, `key` and `value` of each of their pairs.
PairFinder = Callable[[pl.Series], pl.DataFrame]


def pair_pattern(delimiters: str, value: str = "") -> str:
    """Return a pattern for a pair and all up to the next, which starts after one of the `delimiters`.

    A value that matches the pattern `value` may hold delimiters. Polars has no look-ahead, so the pattern
    takes the first word, and then every word that does not start with a key and `=`.
    """
    escaped = "".join(rf"\x{{{ord(delimiter):x}}}" for delimiter in delimiters)
    rest_of_word = f"[^{escaped}]*"
    end_of_word = f"(?:[{escaped}][{escaped} ]*|$)"
    starts_like_key = f"{KEY}(?:[^{_KEY_CHARACTERS}{escaped}=]{rest_of_word})?"
    starts_otherwise = f"[^{_LETTERS}{escaped} ]{rest_of_word}"
    later_word = f"(?:{starts_like_key}|{starts_otherwise})"
    opening = f"(?:{value})?" if value else ""
    return f"{KEY}={opening}{rest_of_word}{end_of_word}(?:{later_word}{end_of_word})*"


def find_pairs(text: pl.Series, pattern: str, delimiters: str) -> pl.DataFrame:
    """Return the `row`, `key` and `value` of each match."""
    matches = text.str.extract_all(pattern).to_frame("pair").with_row_index("row")
    matches = matches.explode("pair").drop_nulls()
    key, value = matches["pair"].str.splitn("=", 2).struct.unnest()
    padding = " " if delimiters == " " else delimiters + " "
    return matches.select("row", key=key, value=value.str.strip_chars_end(padding))


def with_tabs(lines: pl.Series) -> pl.Series:
    """Return the lines with the tabs between their pairs, which rsyslog writes as #011."""
    is_escaped = lines.str.contains("#011", literal=True)
    return change_where(lines, is_escaped, lambda text: text.str.replace_all(f"#011({KEY}=|$)", "\t$1"))


def without_quotes(values: pl.Series) -> pl.Series:
    def unquote(text: pl.Series) -> pl.Series:
        return unescape(text.str.strip_prefix('"').str.strip_suffix('"'), QUOTE_ESCAPES)

    is_quoted = values.str.starts_with('"') & values.str.ends_with('"')
    return change_where(values, is_quoted, unquote)


def pairs_to_columns(text: pl.Series, pairs_of: PairFinder, limits: Limits) -> list[pl.Series]:
    """Return a column for each key that `pairs_of` finds in the lines."""
    if not text.count():
        return []
    keys: set[str] = set()

    def read_batch(start: int) -> pl.DataFrame:
        lines = text.slice(start, _BATCH_LINES)
        pairs = pairs_of(lines)
        indices_by_key = _indices_by_key(pairs, limits)
        keys.update(indices_by_key)
        check_width(len(keys), limits)
        estimated_pairs = pairs.height * len(text) // len(lines)
        check_gaps(len(text), len(keys), estimated_pairs, limits)
        return _pivot(pairs, indices_by_key, len(lines))

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        frames = list(pool.map(read_batch, range(0, len(text), _BATCH_LINES)))
    return pl.concat(frames, how="diagonal").get_columns()[1:]


def check_gaps(rows: int, keys: int, cells: int, limits: Limits) -> None:
    """Refuse a table with so few filled `cells` that its gaps alone would pass the limit."""
    gaps = rows * keys - cells
    if gaps * _BYTES_PER_CELL > limits.max_file_bytes:
        raise in_logs.log_too_sparse(lines=rows, fields=keys, limit=limits.max_file_bytes)


def _indices_by_key(pairs: pl.DataFrame, limits: Limits) -> dict[str, np.ndarray]:
    """Return where each key stands among the pairs. One that a line repeats is numbered: LEN, LEN#2."""
    groups = pairs.select("key").with_row_index("index").group_by("key", maintain_order=True).agg("index")
    check_width(groups.height, limits)
    rows = pairs["row"].to_numpy()
    indices_by_key = {}
    for key, listed in zip(groups["key"], groups["index"], strict=True):
        indices = listed.to_numpy()
        indices_by_key[key] = indices
        key_rows = rows[indices]
        if not (key_rows[1:] == key_rows[:-1]).any():
            continue
        # For each pair, how often its key has come before in its line.
        repeat = np.arange(len(key_rows)) - np.searchsorted(key_rows, key_rows)
        check_width(len(indices_by_key) + int(repeat.max()), limits)
        by_repeat = indices[np.argsort(repeat, kind="stable")]
        first, *later = np.split(by_repeat, np.bincount(repeat).cumsum()[:-1])
        indices_by_key[key] = first
        for number, repeated in enumerate(later, start=2):
            indices_by_key[f"{key}#{number}"] = repeated
    return indices_by_key


def _pivot(pairs: pl.DataFrame, indices_by_key: dict[str, np.ndarray], height: int) -> pl.DataFrame:
    """Return a column for each key, after an empty one that keeps the height of a batch without keys."""
    rows = pairs["row"].to_numpy()
    values = pairs["value"].extend_constant(None, 1).rechunk()
    null_index = pairs.height
    columns = {"": pl.repeat(None, height, eager=True)}
    for key, indices in indices_by_key.items():
        index_of_row = np.full(height, null_index, np.uint32)
        index_of_row[rows[indices]] = indices
        columns[key] = values.gather(index_of_row)
    return pl.DataFrame(columns)
