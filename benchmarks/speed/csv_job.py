"""A large CSV from the start of its upload to downloaded labels, beside the scripts that one would write.

The scripts' start and imports are not counted, and they write no file.
"""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import faiss
import numpy as np
import pandas as pd
import polars as pl
from sklearn.cluster import KMeans
from sklearn.preprocessing import MinMaxScaler

from benchmarks.speed.cases import LARGE, median_ari
from benchmarks.speed.service import finished, serving
from benchmarks.speed.timing import Targets, interleaved, print_table, time_and_score
from tests.servers import Api

SHAPE = LARGE[1]
#: After a job, its worker keeps the parsed table for later jobs. That must not slow the next rival.
_SETTLING_SECONDS = 2


def with_service(api: Api, table: Path, seed: int) -> Path:
    job = finished(api, table, k=SHAPE.k, seed=seed)
    url = f"{api.base_url}{job['links']['labels']}?format=csv"
    labels = table.with_name(f"labels-{seed}.csv")
    subprocess.run(["curl", "-sf", "--noproxy", "*", "-o", labels, url], check=True)
    return labels


def with_pandas(table: Path, seed: int) -> np.ndarray:
    values = MinMaxScaler().fit_transform(pd.read_csv(table))
    return KMeans(SHAPE.k, random_state=seed).fit_predict(values)


def with_faiss(table: Path, seed: int, **options: int) -> np.ndarray:
    """Return the labels after 25 passes, which by default faiss makes over only 256 rows for each centre."""
    names = pl.scan_csv(table).collect_schema().names()
    frame = pl.read_csv(table, schema=dict.fromkeys(names, pl.Float32))
    cells = pl.all()
    values = frame.select((cells - cells.min()) / (cells.max() - cells.min())).to_numpy(order="c")
    model = faiss.Kmeans(values.shape[1], SHAPE.k, seed=seed, **options)
    model.train(values)
    _, labels = model.assign(values)
    return labels


def main(folder: Path, targets: Targets) -> None:
    table = folder / "table.csv"
    truth = SHAPE.write_csv(table)
    # Each with the most that the service's time may be over its own.
    scripts: dict[str, tuple[Callable[[int], Any], float]] = {
        "pandas and scikit-learn": (partial(with_pandas, table), 0.25),
        "Polars and faiss, on all rows": (partial(with_faiss, table, max_points_per_centroid=SHAPE.rows), 1),
        "Polars and faiss, on a sample": (partial(with_faiss, table), 1),
    }
    with serving(folder / "data") as api:
        rivals = {
            "service": partial(with_service, api, table),
            "pause": lambda _: time.sleep(_SETTLING_SECONDS),
        }
        timed = interleaved(rivals | {name: script for name, (script, _) in scripts.items()}, 5)
    ours = timed["service"]
    our_ari = median_ari(truth, [pl.read_csv(path)["cluster"].to_numpy() for path in ours.outputs])
    title = f"{SHAPE} ({table.stat().st_size / 1e6:.0f} MB)"
    ratio = "The service's time over it"
    rows = [{title: "The service", "Time": time_and_score(ours.seconds, our_ari), ratio: ""}]
    for name, (_, most) in scripts.items():
        script = timed[name]
        figures = time_and_score(script.seconds, median_ari(truth, script.outputs))
        rows.append(
            {title: name, "Time": figures, ratio: targets.at_most(ours.seconds / script.seconds, most)}
        )
    print_table(rows)


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        main(Path(name), targets)
    targets.exit()
