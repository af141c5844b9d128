"""Everything that a finished job keeps."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from shark_engine.result import Result

if TYPE_CHECKING:  # it loads the kernels, which a reader of stored results does not need
    from shark_engine.model import Model

RESULT_FILE = "result.json"
MODEL_FILE = "model.json"


def labels_file(compared: str | None = None) -> str:
    return f"labels-{compared}.parquet" if compared else "labels.parquet"


@dataclass(frozen=True)
class Outcome:
    result: Result
    labels: pl.DataFrame  # row, id, cluster, distance, anomaly: one for each input row
    model: "Model"
    compared: dict[str, pl.DataFrame]  # the labels of each compared algorithm

    def save(self, folder: Path) -> None:
        (folder / RESULT_FILE).write_text(self.result.model_dump_json(), encoding="utf-8")
        self.model.save(folder / MODEL_FILE)
        for algorithm, labels in [(None, self.labels), *self.compared.items()]:
            labels.write_parquet(folder / labels_file(algorithm), compression="lz4", row_group_size=2**17)
