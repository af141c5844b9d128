"""A category as indicator columns."""

import math
import re
from collections import Counter
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.columns.names import hint
from shark_engine.columns.spelling import case_matters, plain_key
from shark_engine.features.encoder import Contrast, Encoder, FitOptions, level_shares
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32, Flags
from shark_engine.result import Cell, Defining
from shark_engine.spec import Missing
from shark_engine.wording import POOLED, shown

#: Two different levels are then 1 apart, as the ends of a range-scaled number are.
_INDICATOR = math.sqrt(0.5)
#: Each level with an indicator of its own widens the matrix, so only the commonest get one.
_MOST_LEVELS = 32
#: A level under this share of the rows is pooled.
_RARE = 0.001
#: Unseen levels are expected in a cluster if more than this share of its rows have a level that occurs once.
_OFTEN_UNSEEN = 0.005
#: The model lists so many pooled levels, to tell them from unseen ones without growing large.
_MOST_REMEMBERED = 10_000
_POOLED_IN_WORDS = "(rare values)"
#: A description gives so many examples of the pooled levels, each by so many characters.
_MOST_EXAMPLES = 2
_LONGEST_EXAMPLE = 60
#: A level is matched with the pattern of a code by so many characters, to bound the time that this takes.
_LONGEST_CODE = 64
_CODE = re.compile(r"(?i)\W*(0x[\da-f]+|[\da-f-]{16,}|[a-z]?[-.:\d]*\d\d[-.:\d]*|\d)\W*")


def category_width(column: pl.Series) -> int:
    """Return the `width` that a category would have if it were fitted to the column."""
    counts = column.alias("level").value_counts()["count"]
    return min(len(counts), _unpooled_count(counts) + 1)


def _unpooled_count(counts: pl.Series) -> int:
    """Return how many levels get an indicator of their own, given the rows of each."""
    common = int((counts >= _RARE * int(counts.sum())).sum())
    unpooled = min(_MOST_LEVELS, max(1, common))
    return unpooled + 1 if len(counts) == unpooled + 1 else unpooled  # a pool of one level is that level


class Category(Encoder):
    """One indicator for each level, where null is a level too, then one for the pooled levels."""

    kind: Literal["category"] = "category"
    levels: list[str | None]
    pooled: list[str | None] = Field(description="The most frequent of the levels that share an indicator.")
    repeated: int | None = Field(default=None, description="How many of all those occurred more than once.")
    restless_in: list[int] = Field(default=[], description="The clusters in which the others are common.")
    any_case: bool = Field(default=False, description="Whether another spelling counts as the same level.")

    @classmethod
    def fit(cls, column: pl.Series, how: FitOptions | None = None) -> Self:
        counts = column.alias("level").value_counts().sort("count", "level", descending=[True, False])
        levels = counts["level"].head(_MOST_LEVELS + _MOST_REMEMBERED).to_list()
        unpooled = _unpooled_count(counts["count"])
        known = pl.Series(levels, dtype=pl.String).drop_nulls()
        return cls(
            name=column.name,
            levels=levels[:unpooled],
            pooled=levels[unpooled:],
            repeated=int((counts["count"] > 1).sum()),
            any_case=plain_key(known).n_unique() == len(known) and not case_matters(known),
        )

    @classmethod
    def filling(cls, missing: Missing) -> str:
        return "a separate category"

    @property
    def verbatim(self) -> bool:
        return True

    @cached_property
    def legible(self) -> bool:
        coded = [level for level in self.levels if level and _CODE.fullmatch(level[:_LONGEST_CODE])]
        return hint(self.name) in ("port", "protocol") or 2 * len(coded) < len(self.levels)

    @property
    def width(self) -> int:
        return len(self.levels) + 1 if self.pooled else len(self.levels)

    @property
    def votes(self) -> float:
        """Return 2 for three or more levels, which span a plane at least, where a number spans a line."""
        return 2.0 if self.width > 2 else 1.0

    @property
    def transform(self) -> str:
        return "one-hot"

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        codes = self.codes(column)
        rows = np.flatnonzero(codes < self.width)
        blocks[rows // BLOCK, first + codes[rows], rows % BLOCK] = _INDICATOR

    def original(self, point: F64) -> str | None:
        return self._level_at(point, POOLED)

    def key_part(self, point: F64) -> str | None:
        return [*self.levels, POOLED][int(point.argmax())]

    def usual(self, point: F64) -> str | None:
        return self._level_at(point, _POOLED_IN_WORDS)

    def defining(self, contrast: Contrast) -> Defining:
        """Return the shares of the level that the cluster has most in excess."""
        excess = contrast.centre - contrast.outside
        index = excess.argmax()
        shares = (contrast.centre[index] / _INDICATOR, contrast.outside[index] / _INDICATOR)
        usual = self.original(contrast.outside)
        defining = level_shares(self.name, self.original(excess), usual, shares, contrast.score)
        if index == len(self.levels):
            values = self._rare_values(contrast.values.filter(contrast.inside))
            extent = f"in {defining.share_inside:.0%} against {defining.share_outside:.0%}"
            defining.description = f"has {values} {extent}"
        return defining

    def unseen(self, column: pl.Series) -> pl.Series:
        known = [level for level in (*self.levels, *self.pooled) if level is not None]
        return ~self._respelt(column).is_in(known).fill_null(True)

    def remember(self, cells: pl.Series, points: F32, labels: I32, centres: F64) -> None:
        """Note the clusters in which unseen levels are to be expected.

        The rows whose level occurred once foretell the share of unseen ones (Good and Turing).
        """
        commonest_first = [*self.levels, *self.pooled]
        repeated = [level for level in commonest_first[: self.repeated] if level is not None]
        occurs_once = ~cells.is_in(repeated).fill_null(True).to_numpy()
        expects_unseen = np.bincount(labels, occurs_once) > _OFTEN_UNSEEN * np.bincount(labels)
        self.restless_in = np.flatnonzero(expects_unseen).tolist()

    def expects_unseen(self, labels: I32) -> Flags:
        return np.isin(labels, self.restless_in)

    def candidates(self, centre: F64, steps: int) -> list[Cell]:
        return [*self.levels, *self.pooled[:1]]

    def encoded(self, values: list[Cell]) -> F64:
        points = np.diag(np.full(self.width, _INDICATOR))
        return points[self.codes(pl.Series(values, dtype=pl.String))]

    def codes(self, column: pl.Series) -> I32:
        """Return each cell's indicator.

        Any other level gets the one after the levels, which exists only if some were pooled.
        """
        other_code = len(self.levels)
        null_code = self.levels.index(None) if None in self.levels else other_code
        known = {level: index for index, level in enumerate(self.levels) if level is not None}
        column = self._respelt(column)
        if known:
            codes = column.replace_strict(known, default=other_code, return_dtype=pl.Int32).to_numpy()
        else:
            codes = np.full(len(column), other_code, np.int32)
        return np.where(column.is_null().to_numpy(), np.int32(null_code), codes)

    def _level_at(self, point: F64, pooled_name: str) -> str | None:
        """Return the commonest level at a point. The name of the pooled ones is none of the column's own."""
        index = int(point.argmax())
        if index < len(self.levels):
            return self.levels[index]
        while pooled_name in self.levels or pooled_name in self.pooled:
            pooled_name = f"({pooled_name})"
        return pooled_name

    def _rare_values(self, cells: pl.Series) -> str:
        """Return words for the pooled levels, with the commonest that these cells have as examples."""
        pooled = cells.filter(self.codes(cells) == len(self.levels))
        commonest = Counter(pooled.sort()).most_common(_MOST_EXAMPLES)
        examples = ", ".join(shown(level, _LONGEST_EXAMPLE) for level, _ in commonest)
        return f"rare values (such as {examples})" if examples else "rare values"

    def _respelt(self, column: pl.Series) -> pl.Series:
        """Return the column with other spellings of the known levels put right."""
        known = pl.Series([*self.levels, *self.pooled], dtype=pl.String).drop_nulls()
        if not self.any_case or known.is_empty() or column.is_in(known.implode()).all():
            return column
        respelt = plain_key(column).replace_strict(plain_key(known), known, default=None)
        return respelt.fill_null(column)
