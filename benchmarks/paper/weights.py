"""What noise features do to the weights of the informative ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.paper import plots
from benchmarks.paper.tables import markdown, scores_by_seed
from benchmarks.paper.trials import PROTOCOLS, Configuration, Scores
from shark_engine.kernels.arrays import F64

#: The configurations that the paper's text discusses.
ANALYSED = [Configuration(1000, 10, 10), Configuration(2000, 30, 20), Configuration(5000, 50, 50)]


def report(scores: Scores, configurations: Sequence[Configuration], images: Path) -> str:
    """Plot each configuration's first data set, and return a table of medians over all of them."""
    rows = []
    panels = {}
    for configuration in configurations:
        for protocol in PROTOCOLS:
            clean = _weights_by_seed(scores, configuration, protocol)
            noisy = _weights_by_seed(scores, configuration.noisy, protocol)
            medians = np.median([_compare(*pair) for pair in zip(clean, noisy, strict=True)], axis=0)
            rows.append([str(configuration), protocol, *(f"{median:.3f}" for median in medians)])
            if protocol == "paper":
                panels[str(configuration)] = (clean[0], noisy[0])
    plots.weights(panels, images / "paper-weights.png")
    header = ["Weights", "Protocol", "Cosine", "Pearson", "Share on noise", "Top noise / least informative"]
    return markdown(header, rows)


def _weights_by_seed(scores: Scores, configuration: Configuration, protocol: str) -> F64:
    return np.array([score["weights"] for score in scores_by_seed(scores, configuration, "shark", protocol)])


def _compare(clean: F64, noisy: F64) -> list[float]:
    """Return the table's four figures for one data set."""
    informative, noise = np.split(noisy, [len(clean)])
    cosine = clean @ informative / np.linalg.norm(clean) / np.linalg.norm(informative)
    pearson = np.corrcoef(clean, informative)[0, 1]
    return [cosine, pearson, noise.sum(), noise.max() / informative.min()]
