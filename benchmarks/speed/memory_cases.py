"""Files whose jobs spend their memory in different ways."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import polars as pl

_LETTERS = np.random.default_rng(0).choice(list("aeioubdklmnrst"), (5000, 6))
_WORDS = pl.Series(["".join(letters) for letters in _LETTERS])


def _clusters(rows: int) -> np.ndarray:
    """Return each row's cluster, of three."""
    return np.arange(rows) % 3


def numbers(rows: int, columns: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(3, columns))
    values = centres[_clusters(rows)] + rng.normal(size=(rows, columns))
    return pl.DataFrame(values.round(4))


def categories(rows: int, columns: int) -> pl.DataFrame:
    """Return columns in which each cluster has four levels of its own."""
    levels = np.random.default_rng(0).integers(4, size=(columns, rows)) + 4 * _clusters(rows)
    return pl.DataFrame({f"c{index}": _WORDS.gather(codes) for index, codes in enumerate(levels)})


def text(rows: int, words: int) -> pl.DataFrame:
    """Return messages in which each cluster has 1,500 words of its own."""
    ranks = np.random.default_rng(0).zipf(1.3, (rows, words)) % 1500
    codes = ranks + 1500 * _clusters(rows)[:, None]
    messages = _WORDS.gather(codes.ravel()).reshape((rows, words)).arr.join(" ")
    return pl.DataFrame({"message": messages})


def write_records(path: Path, records: Iterable[dict[str, object]]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def sparse(rows: int, keys: int) -> Iterable[dict[str, object]]:
    """Return records that each have one of so many keys."""
    return ({"a": row % 13, "b": row % 7, f"k{row % keys}": row % 3} for row in range(rows))


def events(rows: int, kinds: int) -> Iterable[dict[str, object]]:
    """Yield events of so many kinds, each with two words and three numbers under keys of its own."""
    codes = np.random.default_rng(0).integers(8, size=(rows, 5)).tolist()
    for row, (first, second, *rest) in enumerate(codes):
        values = [_WORDS[first], _WORDS[second], *(code + 0.5 for code in rest)]
        fields = {f"e{row % kinds}_{index}": value for index, value in enumerate(values)}
        yield {"size": row % 101} | fields


CASES: dict[str, Callable[[Path], object]] = {
    "Numbers, 500,000 x 30, CSV": lambda path: numbers(500_000, 30).write_csv(path),
    "Numbers, 500,000 x 30, Parquet": lambda path: numbers(500_000, 30).write_parquet(path),
    "Categories, 200,000 x 20": lambda path: categories(200_000, 20).write_csv(path),
    "Text, 100,000 x 12 words": lambda path: text(100_000, 12).write_csv(path),
    "Text, 20,000 x 400 words": lambda path: text(20_000, 400).write_csv(path),
    "Records, 200,000 x 20": lambda path: (
        numbers(200_000, 15).hstack(categories(200_000, 5)).write_ndjson(path)
    ),
    "Sparse records, 50,000 x 1,000 keys": lambda path: write_records(path, sparse(50_000, 1000)),
    "Sparse records, 50,000 of 20 kinds": lambda path: write_records(path, events(50_000, 20)),
    "Numbers, 500 x 10,000": lambda path: numbers(500, 10_000).write_csv(path),
}
