"""Grouping accuracy of the templates, beside Drain3: python -m benchmarks.templates

It reads the Loghub samples in `messages/` of the folder in SHARK_TEST_DATA.
"""

import os
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed.timing import Targets, print_table
from shark_engine.transform.masking import mask
from shark_engine.transform.templates import fit_templates


def grouping_accuracy(labels: pl.Series, groups: pl.Series) -> float:
    """The share of rows whose group holds exactly the rows of their label."""
    pure = (pl.col("group").n_unique().over("label") == 1) & (pl.col("label").n_unique().over("group") == 1)
    return pl.DataFrame({"label": labels, "group": groups}).select(pure.mean()).item()


def drain(lines: pl.Series) -> pl.Series:
    """Through its documented interface, with the defaults, which mask nothing."""
    from drain3 import TemplateMiner
    from drain3.template_miner_config import TemplateMinerConfig

    miner = TemplateMiner(config=TemplateMinerConfig())
    return pl.Series([miner.add_log_message(line)["cluster_id"] for line in lines])


if __name__ == "__main__":
    rivals = {
        "SHARK": lambda lines: fit_templates(lines)[1],
        "Drain3": drain,
        "Drain3 after our masking": lambda lines: drain(mask(lines)),
    }
    scores, targets = {}, Targets()
    for path in sorted(Path(os.environ["SHARK_TEST_DATA"], "messages").glob("*.csv")):
        log = pl.read_csv(path, infer_schema=False)
        scores[path.stem] = [
            grouping_accuracy(log["label"], group(log["message"])) for group in rivals.values()
        ]
    scores["Mean"] = np.mean(list(scores.values()), axis=0)
    print_table(
        {"Log": name, **dict(zip(rivals, map("{:.3f}".format, row), strict=True))}
        for name, row in scores.items()
    )
    targets.at_least(scores["Mean"][0], 0.88)
    targets.exit()
