"""Grouping accuracy of the templates, beside Drain3: python -m benchmarks.templates

It reads the Loghub samples in `messages/` of the folder in SHARK_TEST_DATA.
"""

import numpy as np
import polars as pl

from benchmarks.engines import data_folder
from benchmarks.speed.timing import Targets, print_table
from shark_engine.transform.masking import mask
from shark_engine.transform.templates import fit_templates

MIN_MEAN_ACCURACY = 0.88


def grouping_accuracy(labels: pl.Series, groups: pl.Series) -> float:
    """Return the share of rows whose group holds exactly the rows of their label."""
    label_is_whole = pl.col("group").n_unique().over("label") == 1
    group_is_pure = pl.col("label").n_unique().over("group") == 1
    rows = pl.DataFrame({"label": labels, "group": groups})
    return rows.select((label_is_whole & group_is_pure).mean()).item()


def shark_groups(lines: pl.Series) -> pl.Series:
    _, groups = fit_templates(lines)
    return groups


def drain_groups(lines: pl.Series) -> pl.Series:
    """Return each line's group from Drain3's documented interface. Its defaults mask nothing."""
    # The tests use this module, and they run without Drain3.
    from drain3 import TemplateMiner
    from drain3.template_miner_config import TemplateMinerConfig

    miner = TemplateMiner(config=TemplateMinerConfig())
    return pl.Series([miner.add_log_message(line)["cluster_id"] for line in lines])


def main(targets: Targets) -> None:
    rivals = {
        "SHARK": shark_groups,
        "Drain3": drain_groups,
        "Drain3 after our masking": lambda lines: drain_groups(mask(lines)),
    }
    scores = {}
    for path in sorted(data_folder().glob("messages/*.csv")):
        log = pl.read_csv(path, infer_schema=False)
        scores[path.stem] = [
            grouping_accuracy(log["label"], group(log["message"])) for group in rivals.values()
        ]
    scores["Mean"] = np.mean(list(scores.values()), axis=0)
    rows = []
    for name, accuracies in scores.items():
        cells = {rival: f"{accuracy:.3f}" for rival, accuracy in zip(rivals, accuracies, strict=True)}
        rows.append({"Log": name, **cells})
    print_table(rows)
    targets.at_least(scores["Mean"][0], MIN_MEAN_ACCURACY)


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
