"""What every kind of feature provides. A new kind is a subclass in a file, and a line in `encoding`."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import F32, F64, I32, Flags
from shark_engine.result import Cell, Defining
from shark_engine.spec import Method, Missing


class FitOptions(NamedTuple):
    """The options under which encoders are fitted."""

    method: Method
    may_log: bool
    missing: Missing
    is_only_feature: bool = False
    logged: Mapping[str, bool] = {}  # the numbers of which a series has settled whether they are logged


class Contrast(NamedTuple):
    """One feature in one cluster, against the other rows."""

    values: pl.Series  # of a sample of all the clusters
    inside: Flags  # which of those rows are the cluster's
    mass: F64  # how many rows each stands for
    centre: F64  # (width)
    outside: F64  # (width) the mean of the other rows
    score: float
    templates: pl.Series | None = None  # of `values`


class Encoder(BaseModel):
    """One source column as `width` columns of the matrix, which share one weight. It is plain JSON."""

    #: Whether its several columns are coordinates, and not indicators of which one is set.
    dense: ClassVar[bool] = False

    name: str

    @classmethod
    @abstractmethod
    def fit(cls, column: pl.Series, how: FitOptions) -> Self: ...

    @classmethod
    @abstractmethod
    def filling(cls, missing: Missing) -> str | None:
        """Return what a missing cell becomes, in words, or None if that is a value like any other."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    @abstractmethod
    def transform(self) -> str:
        """Return the encoding's name in a result."""

    @abstractmethod
    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        """Encode the cells into the zeroed `blocks`, from column `first` on."""

    @abstractmethod
    def original(self, point: F64) -> float | str | None:
        """Return a typical value at an encoded point (width), in the column's own terms."""

    def key_part(self, point: F64) -> float | str | None:
        """Return what a cluster's key takes from its centre. Keys must not change with a result's wording."""
        return self.original(point)

    def usual(self, point: F64) -> float | str | None:
        """Return the `original` value as the report has it, which only people read."""
        return self.original(point)

    @abstractmethod
    def defining(self, contrast: Contrast) -> Defining:
        """Return how the feature sets a cluster apart from the other rows."""

    @property
    def votes(self) -> float:
        """Return how much it counts in SHARK's criterion under `scaling=auto`, where a number counts 1."""
        return 1.0

    @property
    def floor(self) -> float:
        """Return what that criterion adds to its variance within clusters, in whole variances."""
        return 0.0

    @property
    def logged(self) -> bool:
        return False

    @property
    def verbatim(self) -> bool:
        """Return whether its cells are read exactly as they were sent, and not as numbers."""
        return False

    @property
    def legible(self) -> bool:
        """Return whether its values mean something to a reader, as a bare code does not."""
        return True

    def remember(self, cells: pl.Series, points: F32, labels: I32, centres: F64) -> None:
        """Keep what the encoder must know of the final clusters, given a sample of each."""

    def stand_in(self, labels: I32) -> pl.Series | None:
        """Return a typical cell of each of these clusters, if new rows may lack the column."""
        return None

    def unseen(self, column: pl.Series) -> pl.Series | None:
        """Return which cells hold something that training never had, if that can be told."""
        return None

    def expects_unseen(self, labels: I32) -> Flags:
        """Return, for each of these clusters, whether unseen values are common in it."""
        return np.zeros(len(labels), np.bool_)

    def candidates(self, centre: F64, steps: int) -> list[Cell]:
        """Return about `steps` values that a counterfactual may change a cell to. There may be none."""
        return []

    def steps_toward(self, point: F64, value: Cell) -> list[Cell]:
        """Return values from an encoded point toward a candidate, which ends the list."""
        return [value]

    def encoded(self, values: list[Cell]) -> F64:
        """Return candidates as encoded points, (values, width)."""
        return np.empty((0, self.width))

    @property
    def extent(self) -> float:
        """Return the encoded distance between its most different values."""
        return 1.0


def level_shares(name: str, level: Cell, usual: Cell, shares: tuple[float, float], score: float) -> Defining:
    """Return a feature that is defining by the shares of the rows, inside and outside, with one level."""
    return Defining(
        name=name,
        inside=level,
        outside=usual,
        score=score,
        share_inside=_rounded_share(shares[0]),
        share_outside=_rounded_share(shares[1]),
    )


def _rounded_share(share: float) -> float:
    """Return the share within 0 and 1, which float32 rounding may have taken it past."""
    return round(min(max(float(share), 0), 1), 4)
