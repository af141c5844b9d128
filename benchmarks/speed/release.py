"""A job at a given k on a million rows, beside the release that SHARK_RELEASE names, in CPU time."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.engines import engines, written
from benchmarks.speed.cases import LARGE
from benchmarks.speed.timing import Targets, duration, interleaved, print_table

if __name__ == "__main__":
    targets, shape = Targets(), LARGE[-1]
    with TemporaryDirectory() as folder:
        path = written(pl.DataFrame(shape.draw()[0]), Path(folder))
        rivals = {
            name: lambda seed, one=one: one.run(path, k=shape.k, seed=seed, fit_too=True)
            for name, one in engines().items()
        }
        timed = interleaved(rivals, 7)
    rows = []
    for name, figure, limit in (("Estimator", "fit_seconds", 1.2), ("Job", "seconds", 1.05)):
        now, then = (np.median([run[figure] for run in timed[one].outputs]) for one in ("now", "release"))
        ratio = targets.at_most(now / then, limit)
        rows.append({str(shape): name, "Now": duration(now), "Release": duration(then), "Ratio": ratio})
    print_table(rows)
    targets.exit()
