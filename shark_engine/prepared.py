"""A table made ready for fitting, in a form that worker processes can share."""

import time
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from shark_engine.algorithms.search import check_k, scaling_of, search_matrix
from shark_engine.errors import InputError
from shark_engine.features.encoding import Encoder, apply_missing, encode, fit_encoding, players
from shark_engine.features.roles import resolve_columns
from shark_engine.matrix import Matrix, from_blocks
from shark_engine.progress import SILENT, Progress
from shark_engine.result import Column, Notice
from shark_engine.spec import Spec
from shark_engine.tables import Table

#: The share of a job's progress that is done once its table is prepared.
PREPARED = 0.2
_ARRAYS = [field.name for field in fields(Matrix) if field.name != "rows"]


class Description(BaseModel):
    rows: int
    columns: list[Column]
    encoders: list[Encoder]
    missing_values: list[str] | dict[str, list[str]] | None
    warnings: list[Notice]
    seconds: float


@dataclass(frozen=True)
class Prepared:
    about: Description
    matrix: Matrix
    sample: Matrix  # what the search runs on: the matrix itself unless that is large
    #: Per input row, whichever there are of `id`, `truth` (the label column, as codes) and `kept`.
    extras: pl.DataFrame

    @property
    def kept(self) -> NDArray[np.bool_] | None:
        return self.extras["kept"].to_numpy() if "kept" in self.extras else None

    def save(self, folder: Path) -> None:
        (folder / "about.json").write_text(self.about.model_dump_json(), encoding="utf-8")
        self.extras.write_ipc(folder / "extras.arrow")
        _save_matrix(self.matrix, folder / "matrix")
        if self.sample is not self.matrix:
            _save_matrix(self.sample, folder / "sample")

    @classmethod
    def load(cls, folder: Path) -> "Prepared":
        about = Description.model_validate_json((folder / "about.json").read_bytes())
        matrix = _load_matrix(folder / "matrix")
        sample = _load_matrix(folder / "sample") if (folder / "sample.npz").exists() else matrix
        return cls(about, matrix, sample, pl.read_ipc(folder / "extras.arrow"))


def prepare(table: Table, spec: Spec, progress: Progress = SILENT) -> Prepared:
    """Choose the features and encode them."""
    began = time.perf_counter()
    progress = progress.part(PREPARED / 2, PREPARED, "preparing")
    progress()
    roles = resolve_columns(table, spec)
    complete = apply_missing(roles.features, spec.missing)
    frame = complete.frame
    if not frame.height:
        detail = "Every row has a missing cell. Set `missing` to impute, or ignore the columns with gaps."
        raise InputError("too_few_rows", detail)
    encoders = fit_encoding(frame, *scaling_of(spec), spec.missing, progress.part(0, 0.4))
    blocks = encode(encoders, frame, progress.part(0.4, 0.9))
    matrix = from_blocks(blocks, frame.height, players(encoders))
    check_k(matrix, spec)
    extras: dict[str, Any] = {"id": roles.ids, "kept": complete.kept}
    if roles.truth is not None:
        extras["truth"] = roles.truth.rank("dense")
    sample = search_matrix(matrix, spec)
    about = Description(
        rows=table.frame.height,
        columns=roles.columns,
        encoders=encoders,
        missing_values=table.options.missing_values,
        warnings=[*table.warnings, *roles.warnings, *complete.warnings],
        seconds=time.perf_counter() - began,
    )
    return Prepared(about, matrix, sample, pl.DataFrame({n: v for n, v in extras.items() if v is not None}))


def _save_matrix(matrix: Matrix, stem: Path) -> None:
    np.save(stem.with_suffix(".npy"), matrix.blocks)
    small = {name: getattr(matrix, name) for name in _ARRAYS if name != "blocks"}
    np.savez(stem.with_suffix(".npz"), rows=matrix.rows, **small)


def _load_matrix(stem: Path) -> Matrix:
    # Mapped copy-on-write, which Numba takes for an ordinary array. Nothing writes to it.
    blocks = np.asarray(np.load(stem.with_suffix(".npy"), mmap_mode="c"))
    with np.load(stem.with_suffix(".npz")) as small:
        return Matrix(
            blocks, int(small["rows"]), **{name: small[name] for name in _ARRAYS if name != "blocks"}
        )
