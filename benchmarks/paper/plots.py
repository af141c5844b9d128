"""The paper's figures, as small PNG files."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from shark_engine.kernels.arrays import F64


def weights(panels: dict[str, tuple[F64, F64]], path: Path) -> None:
    """Draw a panel for each pair of weight vectors: without the noise features, and with them at the end."""
    figure = Figure((8, 2.1 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False)[:, 0]
    for axes, (title, (clean, noisy)) in zip(grid, panels.items(), strict=True):
        informative = len(clean)
        features = np.arange(1, len(noisy) + 1)
        axes.bar(features[:informative] - 0.2, clean, 0.4, label="informative, before adding noise")
        axes.bar(features[:informative] + 0.2, noisy[:informative], 0.4, label="informative, after")
        axes.bar(features[informative:], noisy[informative:], 0.4, color="grey", label="noise")
        axes.set(title=title, ylabel="weight", xlim=(0.3, len(noisy) + 0.7))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    grid[-1].set_xlabel("feature")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    _save(figure, path)


def curves(ks: Sequence[int], panels: dict[str, dict[str, list[float]]], label: str, path: Path) -> None:
    """Draw a panel of named lines against k for each title."""
    figure = Figure((8, 3.2), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for axes, (title, lines) in zip(grid, panels.items(), strict=True):
        for name, values in lines.items():
            axes.plot(ks, values, marker=".", label=name)
        axes.set(title=title, xlabel="k")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    grid[0].set_ylabel(label)
    grid[-1].legend(loc="lower left", frameon=False)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    raw = BytesIO()
    figure.savefig(raw, format="png", dpi=100)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.open(raw).convert("RGB").quantize(64).save(path, optimize=True)
