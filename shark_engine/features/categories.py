"""A category as indicator columns."""

import math
import re
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.columns.names import hint
from shark_engine.columns.spelling import case_matters, plain_key
from shark_engine.features.encoder import Contrast, Encoder, Fitting, level_shares
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32, Flags
from shark_engine.result import Cell, Defining
from shark_engine.spec import Missing

#: Two different levels are then 1 apart, as the ends of a range-scaled number are.
INDICATOR = math.sqrt(0.5)
_MOST_LEVELS = 32
_RARE = 0.001  # a level under this share of the rows is pooled
_RESTLESS = 0.005  # of a cluster's rows
_MOST_REMEMBERED = 10_000
POOLED = "(other)"
_CODE = re.compile(r"(?i)\W*(0x[\da-f]+|[\da-f-]{16,}|[a-z]?[-.:\d]*\d\d[-.:\d]*|\d)\W*")


class Category(Encoder):
    """One indicator for each level, where null is a level too, then one for the pooled levels."""

    kind: Literal["category"] = "category"
    levels: list[str | None]
    pooled: list[str | None] = Field(description="The most frequent of the levels that share an indicator.")
    repeated: int | None = Field(default=None, description="How many of all those occurred more than once.")
    restless_in: list[int] = Field(default=[], description="The clusters in which the others are common.")
    any_case: bool = Field(default=False, description="Whether another spelling counts as the same level.")

    @classmethod
    def fit(cls, column: pl.Series, how: Fitting | None = None) -> Self:
        counts = column.alias("level").value_counts().sort("count", "level", descending=[True, False])
        levels = counts["level"].head(_MOST_LEVELS + _MOST_REMEMBERED).to_list()
        own = min(_MOST_LEVELS, max(1, int((counts["count"] >= _RARE * len(column)).sum())))
        own += len(levels) == own + 1  # a pool of one level is that level
        known = pl.Series(levels, dtype=pl.String).drop_nulls()
        return cls(
            name=column.name,
            levels=levels[:own],
            pooled=levels[own:],
            repeated=int((counts["count"] > 1).sum()),
            any_case=plain_key(known).n_unique() == len(known) and not case_matters(known),
        )

    @classmethod
    def filling(cls, missing: Missing) -> str:
        return "a level of their own"

    @property
    def verbatim(self) -> bool:
        return True

    @cached_property
    def legible(self) -> bool:
        coded = [level for level in self.levels if level and _CODE.fullmatch(level[:64])]
        return hint(self.name) in ("port", "protocol") or 2 * len(coded) < len(self.levels)

    @property
    def width(self) -> int:
        return len(self.levels) + bool(self.pooled)

    @property
    def votes(self) -> float:
        """Three or more levels span a plane at least, where a number spans a line."""
        return 2.0 if self.width > 2 else 1.0

    @property
    def transform(self) -> str:
        return "one-hot"

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        codes = self.codes(column)
        rows = np.flatnonzero(codes < self.width)
        blocks[rows // BLOCK, first + codes[rows], rows % BLOCK] = INDICATOR

    def original(self, point: F64) -> str | None:
        index = int(point.argmax())
        return self.levels[index] if index < len(self.levels) else POOLED

    def defining(self, contrast: Contrast) -> Defining:
        """By the level that the cluster has most in excess."""
        excess = contrast.centre - contrast.outside
        shares = contrast.centre[excess.argmax()] / INDICATOR, contrast.outside[excess.argmax()] / INDICATOR
        return level_shares(
            self.name, self.original(excess), self.original(contrast.outside), shares, contrast.score
        )

    def unseen(self, column: pl.Series) -> pl.Series:
        known = [level for level in (*self.levels, *self.pooled) if level is not None]
        return ~self._as_known(column).is_in(known).fill_null(True)

    def remember(self, cells: pl.Series, points: F32, labels: I32, centres: F64) -> None:
        """The rows whose level occurred once foretell the share of unseen ones (Good and Turing)."""
        known = [level for level in [*self.levels, *self.pooled][: self.repeated] if level is not None]
        once = ~cells.is_in(known).fill_null(True).to_numpy()
        self.restless_in = np.flatnonzero(
            np.bincount(labels, once) > _RESTLESS * np.bincount(labels)
        ).tolist()

    def restless(self, labels: I32) -> Flags:
        return np.isin(labels, self.restless_in)

    def candidates(self, centre: F64, steps: int) -> list[Cell]:
        return [*self.levels, *self.pooled[:1]]

    def encoded(self, values: list[Cell]) -> F64:
        return np.diag(np.full(self.width, INDICATOR))[self.codes(pl.Series(values, dtype=pl.String))]

    def codes(self, column: pl.Series) -> I32:
        """Each cell's indicator. Any other level gets the one after the levels, which only pooling makes."""
        other = len(self.levels)
        known = {level: index for index, level in enumerate(self.levels) if level is not None}
        absent = self.levels.index(None) if None in self.levels else other
        column = self._as_known(column)
        codes = column.replace_strict(known, default=other, return_dtype=pl.Int32) if known else None
        found = np.full(len(column), other, np.int32) if codes is None else codes.to_numpy()
        return np.where(column.is_null().to_numpy(), np.int32(absent), found)

    def _as_known(self, column: pl.Series) -> pl.Series:
        """With other spellings of its levels put right."""
        known = pl.Series([*self.levels, *self.pooled], dtype=pl.String).drop_nulls()
        if not self.any_case or known.is_empty() or column.is_in(known.implode()).all():
            return column
        spelt = plain_key(column).replace_strict(plain_key(known), known, default=None)
        return spelt.fill_null(column)
