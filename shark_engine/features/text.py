"""Text and lists as features: one block of columns for their shape and content, under one weight."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.features.embedding import Embedding
from shark_engine.features.encoder import Contrast, Encoder, Fitting
from shark_engine.features.phrases import describe
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32
from shark_engine.kernels.columns import pack
from shark_engine.kernels.strings import LONGEST_TEXT
from shark_engine.result import Defining, plain_text
from shark_engine.spec import Missing

_TYPICAL_ITEMS = 300


class Text(Encoder):
    """A missing cell is an empty one."""

    dense = True

    kind: Literal["text", "list"]
    embedding: Embedding
    typical: list[str] | list[list[str]] = Field(default=[], description="A cell for each cluster.")
    typical_at: list[list[float]] = Field(default=[], description="The centres that those stand for.")

    @classmethod
    def fit(cls, column: pl.Series, how: Fitting) -> Self:
        kind: Literal["text", "list"] = "list" if column.dtype == pl.List else "text"
        embedding = Embedding.fit(_filled(column), is_only_feature=how.is_only_feature)
        return cls(kind=kind, name=column.name, embedding=embedding)

    @classmethod
    def filling(cls, missing: Missing) -> None:
        return None

    @property
    def verbatim(self) -> bool:
        """A list of bare numbers, such as 1,17, could be taken for one number."""
        return self.kind == "text" or all(item.isdigit() for cell in self.typical for item in cell)

    @property
    def width(self) -> int:
        return self.embedding.width

    @property
    def votes(self) -> float:
        """Text spans so many directions that no partition explains much, and a noisy number would win."""
        return 4.0

    @property
    def transform(self) -> str:
        return self.kind

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        if len(column):
            points = np.ascontiguousarray(self.embedding.apply(_filled(column)))
            pack(points, np.zeros(self.width), np.ones(self.width), blocks[: -(-len(column) // BLOCK)], first)

    def remember(self, cells: pl.Series, points: F32, labels: I32, centres: F64) -> None:
        gaps = ((points - centres[labels]) ** 2).sum(axis=1)
        nearest = [int(np.where(labels == cluster, gaps, np.inf).argmin()) for cluster in range(len(centres))]
        cells = _filled(cells.gather(nearest))
        if self.kind == "list":
            cells = cells.list.head(_TYPICAL_ITEMS).list.eval(pl.element().str.head(100))
        self.typical = (cells.str.head(LONGEST_TEXT) if self.kind == "text" else cells).to_list()
        self.typical_at = centres.round(6).tolist()

    def stand_in(self, labels: I32) -> pl.Series:
        dtype = pl.String if self.kind == "text" else pl.List(pl.String)
        return pl.Series(self.name, self.typical, dtype).gather(labels)

    def original(self, point: F64) -> str:
        return plain_text(self.typical[int(((np.array(self.typical_at) - point) ** 2).sum(axis=1).argmin())])

    def defining(self, contrast: Contrast) -> Defining:
        words = describe(_filled(contrast.values), contrast.templates, contrast.inside, contrast.mass)
        others = np.array(self.typical_at) - contrast.centre
        apart = np.where(
            (others**2).sum(axis=1) > 1e-9,
            ((others + contrast.centre - contrast.outside) ** 2).sum(1),
            np.inf,
        )
        return Defining(
            name=self.name,
            inside=self.original(contrast.centre),
            outside=plain_text(self.typical[int(apart.argmin())]),
            score=contrast.score,
            tokens=words.tokens,
            description=words.description,
        )


def _filled(column: pl.Series) -> pl.Series:
    empty = pl.lit([], pl.List(pl.String)) if column.dtype == pl.List else pl.lit("")
    return column.to_frame("cell").select(pl.first().fill_null(empty)).to_series()
