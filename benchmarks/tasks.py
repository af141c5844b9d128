"""The public labelled tables, and how a user of scikit-learn would encode them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.preprocessing import minmax_scale

from benchmarks.engines import data_folder
from shark_engine.columns.roles import resolve_columns
from shark_engine.kernels.arrays import F64
from shark_engine.spec import Spec
from shark_engine.tables import read_table

SEEDS = range(5)
_MALMEM = [
    "Category",
    "Class",
    "category",
    "category_name",
    "unique_file_id",
    "category_name_encoded",
    "group_id",
]
#: Each file's label columns, and the other columns that give its labels away.
SECURITY = {
    "ClaMP_Integrated-5184.csv": (["class"], []),
    "ClaMP_Raw-5184.csv": (["class"], []),
    "TUANDROMD.csv": (["Label"], []),
    "cicids2017_7class_sample.csv": (["Label"], []),
    "ctu_sme11_conn.log.labeled": (["label", "detailedlabel"], []),
    "malmem2022_noheader.csv": (["column_57", "column_58"], ["column_1"]),
    "malmem2022_validation.csv": (["Class", "category", "category_name"], _MALMEM),
    "nslkdd_KDDTrain+_20Percent.txt": (["column_42"], ["column_43"]),
    "big2015_asm.csv": (["label"], []),
    "cic_pdfmal2022.csv": (["label"], []),
    "internet_firewall.csv": (["label"], []),
    "iscx_tor2016.csv": (["label"], []),
    "nf_bot_iot_v2.csv": (["label"], []),
    "pfcp_5g.csv": (["label"], []),
    "rt_iot2022.csv": (["label"], []),
}


class Task(NamedTuple):
    path: Path
    label: str
    leaks: tuple[str, ...]

    def __str__(self) -> str:
        return self.path.stem if self.label == "label" else f"{self.path.stem}, {self.label}"

    @property
    def fields(self) -> dict[str, Any]:
        return {"label_column": self.label, "ignore": self.leaks}

    def load(self) -> tuple[pl.DataFrame, np.ndarray]:
        """Return the columns that a job takes for features, and the classes."""
        roles = resolve_columns(read_table(self.path, keep_text=[self.label]), Spec(**self.fields))
        assert roles.truth is not None
        return roles.features, roles.truth.fill_null("").to_numpy()


def tasks() -> dict[str, list[Task]]:
    """Return the general tasks and the security tasks. A file has a task for each of its label columns."""
    general = [Task(path, "label", ()) for path in sorted(data_folder().glob("general/*.csv"))]
    security = []
    for name, (labels, leaks) in SECURITY.items():
        for label in labels:
            ignored = sorted({*labels, *leaks} - {label})
            security.append(Task(data_folder() / "security" / name, label, tuple(ignored)))
    return {"general": general, "security": security}


def plainly_encoded(features: pl.DataFrame, logged: bool = False) -> F64:
    """Return range-scaled values, with one-hot categories, medians for gaps and perhaps a signed log."""
    categories = [column.name for column in features if column.dtype == pl.String]
    if categories:
        features = features.to_dummies(categories)
    values = features.cast(pl.Float64).to_numpy(writable=True)
    values[~np.isfinite(values)] = np.nan
    values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    if logged:
        values = np.sign(values) * np.log1p(np.abs(values))
    return np.asarray(minmax_scale(values))


def print_means(title: str, rows: dict[Task, dict[str, float]]) -> None:
    """Print a table of the tasks' scores that ends in their means."""
    names = list(next(iter(rows.values())))
    means = {name: float(np.mean([row[name] for row in rows.values()])) for name in names}
    print(f"\n| {title} | {' | '.join(names)} |")
    print("|---" * (len(names) + 1) + "|")
    for task, row in [*rows.items(), ("**Mean**", means)]:
        cells = " | ".join(f"{value:.3f}" for value in row.values())
        print(f"| {task} | {cells} |", flush=True)
