"""Everything that a finished job keeps."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from shark_engine.result import Result

if TYPE_CHECKING:  # it loads the kernels, which a reader of stored results does not need
    from shark_engine.model import Model

RESULT_FILE = "result.json"
LABELS_FILE = "labels.parquet"
MODEL_FILE = "model.json"


@dataclass(frozen=True)
class Outcome:
    result: Result
    labels: pl.DataFrame  # row, id, cluster, distance, anomaly: one for each input row
    model: "Model"

    def save(self, folder: Path) -> None:
        (folder / RESULT_FILE).write_text(self.result.model_dump_json(), encoding="utf-8")
        self.model.save(folder / MODEL_FILE)
        self.labels.write_parquet(folder / LABELS_FILE, compression="lz4", row_group_size=2**17)
