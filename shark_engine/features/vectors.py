"""A vector, such as an embedding, as a feature: its principal components, under one weight."""

from base64 import b64decode, b64encode
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.features.components import SHORT_VECTOR, Components, principal_components, project
from shark_engine.features.encoder import Contrast, Encoder, FitOptions
from shark_engine.features.gap import has_clusters
from shark_engine.features.points import write_points
from shark_engine.kernels.arrays import F32, F64
from shark_engine.matrix import probe_rows
from shark_engine.result import Defining
from shark_engine.spec import Missing
from shark_engine.tables.typing.vectors import commonest_length
from shark_engine.wording import number_text

#: The standard deviation of the first component. Under `range` it is the most that a number can have.
_SPREAD = {"range": 0.5, "zscore": 1.0}
#: A vector with structure has its votes doubled, by up to this many. Otherwise, cutting a column of noise
#: in two would gain as much as finding two clusters that overlap.
_EXTRA_VOTES = 8.0
#: More components than this may stand out only because the noise is stronger in some directions.
_FEW = 4
#: With so many votes and no floor, clusters of near-copies would gain most, and one would get all the
#: other rows. This floor leaves the criterion nearly linear in the vector's dispersion, as in k-means.
_FLOOR = 4.0
#: The test for clusters runs k-means many times, and so only on so many rows and components.
_TESTED_ROWS = 2048
_TESTED_COMPONENTS = 32
#: So many numbers of a vector are shown.
_SHOWN = 8
_SHOWN_IN_SUMMARY = 3
#: Each has so many significant digits.
_DIGITS = 4


class Vector(Encoder):
    """A cell is encoded as (cell − mean) · axes · scale, so distances keep their proportions."""

    dense = True

    kind: Literal["vector"]
    mean: list[float]
    axes: str = Field(description="Little-endian float32 in Base64, (length, components).")
    components: int
    scale: float
    reach: float | None = Field(description="A cell that lies farther from the mean is drawn in to this.")
    dimensions: float = Field(description="How many numbers it counts as.")
    zero_fill: bool = Field(description="Whether a missing cell is a vector of zeros, and not the mean.")

    @classmethod
    def fit(cls, column: pl.Series, how: FitOptions) -> Self:
        principal = principal_components(column, commonest_length(column) or 1)
        spread = float(np.sqrt(principal.variances[0]))
        return cls(
            kind="vector",
            name=column.name,
            mean=principal.mean.tolist(),
            axes=b64encode(principal.axes.astype("<f4").tobytes()).decode(),
            components=principal.axes.shape[1],
            scale=_SPREAD[how.method] / spread if spread and how.method in _SPREAD else 1.0,
            reach=principal.reach,
            dimensions=_dimensions(column, principal),
            zero_fill=how.missing == "zero",
        )

    @classmethod
    def filling(cls, missing: Missing) -> str:
        return "a vector of zeros" if missing == "zero" else "the mean vector"

    @property
    def length(self) -> int:
        return len(self.mean)

    @property
    def width(self) -> int:
        return self.components

    @property
    def votes(self) -> float:
        return self.dimensions

    @property
    def floor(self) -> float:
        return _FLOOR if self.length > SHORT_VECTOR else 0.0

    @property
    def transform(self) -> str:
        return "vector"

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        if not len(column):
            return
        mean = np.array(self.mean)
        axes = self._axes()
        points, present = project(column, mean, axes, self.reach)
        if self.zero_fill:
            points[~present] = -mean @ axes
        write_points(points, blocks, first, self.scale)

    def original(self, point: F64) -> str:
        return self._spelt(point, _SHOWN)

    def defining(self, contrast: Contrast) -> Defining:
        inside = self._spelt(contrast.centre, _SHOWN_IN_SUMMARY)
        outside = self._spelt(contrast.outside, _SHOWN_IN_SUMMARY)
        return Defining(
            name=self.name,
            inside=self.original(contrast.centre),
            outside=self.original(contrast.outside),
            score=contrast.score,
            description=f"about {inside} against {outside}",
        )

    def _axes(self) -> F64:
        return np.frombuffer(b64decode(self.axes), "<f4").reshape(self.length, -1).astype(np.float64)

    def _spelt(self, point: F64, most: int) -> str:
        """Return the first numbers of the vector at an encoded point."""
        return vector_text(self.mean + self._axes() @ point / self.scale, most)


def vector_text(vector: F64, most: int) -> str:
    """Return the vector as text, with at most so many of its numbers."""
    items = [number_text(number, _DIGITS, commas=False) for number in vector[:most]]
    if len(vector) > most:
        items.append("…")
    return "[" + ", ".join(items) + "]"


def _dimensions(column: pl.Series, principal: Components) -> float:
    """Return the votes: one for noise, and else about one for each direction in which the vectors spread."""
    if not principal.variances[0]:
        return 1.0
    shares = principal.variances / principal.variances.sum()
    effective = 1 / float(shares @ shares)  # the participation ratio
    if len(principal.mean) <= SHORT_VECTOR:
        return effective
    if not principal.distinct:
        return 1.0
    sample = column.gather(probe_rows(len(column), _TESTED_ROWS))
    axes = principal.axes[:, : min(principal.distinct, _TESTED_COMPONENTS)]
    points, present = project(sample, principal.mean, axes, principal.reach)
    if principal.distinct > _FEW and not has_clusters(points[present]):
        return 1.0
    return effective + min(effective, _EXTRA_VOTES)
