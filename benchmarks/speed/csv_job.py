"""A large CSV from the start of its upload to downloaded labels, beside the script that one would write."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import polars as pl
from sklearn.cluster import KMeans
from sklearn.preprocessing import MinMaxScaler

from benchmarks.speed.cases import LARGE, median_ari
from benchmarks.speed.service import finished, serving
from benchmarks.speed.timing import Targets, interleaved, print_table, time_and_score

SHAPE = LARGE[1]


def main(folder: Path, targets: Targets) -> None:
    table = folder / "table.csv"
    truth = SHAPE.write_csv(table)
    with serving(folder / "data") as api:

        def service(seed: int) -> Path:
            job = finished(api, table, k=SHAPE.k, seed=seed)
            url = f"{api.base_url}{job['links']['labels']}?format=csv"
            labels = folder / f"labels-{seed}.csv"
            subprocess.run(["curl", "-sf", "--noproxy", "*", "-o", labels, url], check=True)
            return labels

        def script(seed: int) -> object:
            """Return the labels. The script's start and imports are not counted, and it writes no file."""
            values = MinMaxScaler().fit_transform(pd.read_csv(table))
            return KMeans(SHAPE.k, random_state=seed).fit_predict(values)

        ours, theirs = interleaved({"service": service, "script": script}, 5).values()
    our_labellings = [pl.read_csv(path)["cluster"].to_numpy() for path in ours.outputs]
    row = {
        "Table, k": f"{SHAPE} ({table.stat().st_size / 1e6:.0f} MB)",
        "Service": time_and_score(ours.seconds, median_ari(truth, our_labellings)),
        "Script": time_and_score(theirs.seconds, median_ari(truth, theirs.outputs)),
        "Ratio": targets.at_most(ours.seconds / theirs.seconds, 0.25),
    }
    print_table([row])


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        main(Path(name), targets)
    targets.exit()
