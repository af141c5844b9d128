"""Text and lists as features: one block of columns for their shape and content, under one weight."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.columns.conversion import LONGEST_TEXT
from shark_engine.features.embedding import Embedding
from shark_engine.features.encoder import Contrast, Encoder, FitOptions
from shark_engine.features.phrases import describe
from shark_engine.features.points import write_points
from shark_engine.kernels.arrays import F32, F64, I32
from shark_engine.result import Defining
from shark_engine.spec import Missing
from shark_engine.wording import plain_text

#: A typical list is stored in the model, and so is cut to so many items of so many characters.
_TYPICAL_ITEMS = 300
_LONGEST_ITEM = 100
#: A cluster's key is made from so much of its typical cell. Other amounts would give other keys.
_KEYED_ITEMS = 150
_KEYED_CHARACTERS = 300
#: Centres are stored rounded, so one within this squared distance of another is the same.
_SAME_CENTRE = 1e-9


class Text(Encoder):
    """A column of text or of lists. A missing cell is an empty one."""

    dense = True

    kind: Literal["text", "list"]
    embedding: Embedding
    typical: list[str] | list[list[str]] = Field(default=[], description="A cell for each cluster.")
    typical_at: list[list[float]] = Field(default=[], description="The centres that those stand for.")

    @classmethod
    def fit(cls, column: pl.Series, how: FitOptions) -> Self:
        kind: Literal["text", "list"] = "list" if column.dtype == pl.List else "text"
        embedding = Embedding.fit(_filled(column), is_only_feature=how.is_only_feature)
        return cls(kind=kind, name=column.name, embedding=embedding)

    @classmethod
    def filling(cls, missing: Missing) -> None:
        return None

    @property
    def verbatim(self) -> bool:
        """Return True for text, and for lists of bare numbers: 1,17 could be taken for one number."""
        return self.kind == "text" or all(item.isdigit() for cell in self.typical for item in cell)

    @property
    def width(self) -> int:
        return self.embedding.width

    @property
    def votes(self) -> float:
        # Text spans so many directions that no partition explains much, and a noisy number would win.
        return 4.0

    @property
    def transform(self) -> str:
        return self.kind

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        if len(column):
            points = np.ascontiguousarray(self.embedding.apply(_filled(column)))
            write_points(points, blocks, first)

    def remember(self, cells: pl.Series, points: F32, labels: I32, centres: F64) -> None:
        """Keep the cell nearest to each centre, since a point cannot be turned back into text."""
        distances = ((points - centres[labels]) ** 2).sum(axis=1)
        nearest = [
            int(np.where(labels == cluster, distances, np.inf).argmin()) for cluster in range(len(centres))
        ]
        typical = _filled(cells.gather(nearest))
        if self.kind == "list":
            typical = typical.list.head(_TYPICAL_ITEMS).list.eval(pl.element().str.head(_LONGEST_ITEM))
        else:
            typical = typical.str.head(LONGEST_TEXT)
        self.typical = typical.to_list()
        self.typical_at = centres.round(6).tolist()

    def stand_in(self, labels: I32) -> pl.Series:
        dtype = pl.String if self.kind == "text" else pl.List(pl.String)
        return pl.Series(self.name, self.typical, dtype).gather(labels)

    def original(self, point: F64) -> str:
        return plain_text(self._typical_near(point))

    def key_part(self, point: F64) -> str:
        cell = self._typical_near(point)
        text = cell if isinstance(cell, str) else ", ".join(cell[:_KEYED_ITEMS])
        return text if len(text) <= _KEYED_CHARACTERS else text[: _KEYED_CHARACTERS - 1] + "…"

    def defining(self, contrast: Contrast) -> Defining:
        words = describe(_filled(contrast.values), contrast.templates, contrast.inside, contrast.mass)
        return Defining(
            name=self.name,
            inside=self.original(contrast.centre),
            outside=self._typical_outside(contrast),
            score=contrast.score,
            tokens=words.tokens,
            description=words.description,
        )

    def _typical_near(self, point: F64) -> str | list[str]:
        distances = ((np.array(self.typical_at) - point) ** 2).sum(axis=1)
        return self.typical[int(distances.argmin())]

    def _typical_outside(self, contrast: Contrast) -> str:
        """Return the typical cell of the other cluster that lies nearest to the mean of the other rows."""
        offsets = np.array(self.typical_at) - contrast.centre
        is_other = (offsets**2).sum(axis=1) > _SAME_CENTRE
        distances = ((offsets + contrast.centre - contrast.outside) ** 2).sum(axis=1)
        return plain_text(self.typical[int(np.where(is_other, distances, np.inf).argmin())])


def _filled(column: pl.Series) -> pl.Series:
    empty = pl.lit([], pl.List(pl.String)) if column.dtype == pl.List else pl.lit("")
    return column.to_frame("cell").select(pl.first().fill_null(empty)).to_series()
