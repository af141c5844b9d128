"""A job at a given k on a million rows, beside the release that SHARK_RELEASE names, in CPU time."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.engines import engines, written
from benchmarks.speed.cases import LARGE
from benchmarks.speed.timing import Targets, duration, interleaved, print_table

#: For each figure of a trial: its name in the table, and the most that it may be over the release's.
FIGURES = {"fit_seconds": ("Estimator", 1.2), "seconds": ("Job", 1.05)}


def main(targets: Targets) -> None:
    shape = LARGE[-1]
    with TemporaryDirectory() as folder:
        values, _ = shape.draw()
        path = written(pl.DataFrame(values), Path(folder))
        rivals = {
            name: lambda seed, engine=engine: engine.run(path, k=shape.k, seed=seed, fit_too=True)
            for name, engine in engines().items()
        }
        timed = interleaved(rivals, 7)
    rows = []
    for figure, (name, limit) in FIGURES.items():
        now = np.median([run[figure] for run in timed["now"].outputs])
        release = np.median([run[figure] for run in timed["release"].outputs])
        ratio = targets.at_most(now / release, limit)
        rows.append({str(shape): name, "Now": duration(now), "Release": duration(release), "Ratio": ratio})
    print_table(rows)


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
