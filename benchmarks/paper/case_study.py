"""The paper's sweep over k, on a public table of Windows executables."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.paper import plots
from benchmarks.paper.tables import markdown
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import read_table

TABLE = "security/ClaMP_Integrated-5184.csv"
Sweep = list[dict[str, Any]]


def sweep(table: Path, protocol: str, k_max: int, cache: Path) -> Sweep:
    """Return the job's `k_search`, from the cache if it is there."""
    stored = cache / f"case-{protocol}-{k_max}.json"
    if not stored.exists():
        spec = Spec(k="auto", k_min=2, k_max=k_max, protocol=protocol, label_column="class")
        k_search = cluster(read_table(table), spec).result.k_search
        partial = stored.with_suffix(".partial")
        partial.write_text(json.dumps([entry.model_dump() for entry in k_search]))
        partial.replace(stored)
    entries: Sweep = json.loads(stored.read_text())
    return entries


def report(sweeps: dict[str, Sweep], images: Path) -> str:
    """Draw the two plots, and return a table of the first, middle and last k."""
    ks = [entry["k"] for entry in sweeps["paper"]]
    _plot_objectives(ks, sweeps, images / "paper-case-objective.png")
    _plot_stability(ks, sweeps, images / "paper-case-stability.png")
    fields = ["objective", "kmeans_objective", "weight_stability"]
    rows = []
    for protocol, entries in sweeps.items():
        for index in sorted({0, len(ks) // 2, len(ks) - 1}):
            cells = [f"{_curve(entries, field)[index]:.3g}" for field in fields]
            rows.append([protocol, str(ks[index]), *cells])
    return markdown(["Protocol", "k", *(f"`{field}`" for field in fields)], rows)


def _curve(entries: Sweep, field: str, transform: Callable[[float], float] = float) -> list[float]:
    """Return a field's value at each k, or NaN where it is missing or zero."""
    return [transform(entry[field]) if entry[field] else math.nan for entry in entries]


def _plot_objectives(ks: list[int], sweeps: dict[str, Sweep], path: Path) -> None:
    panels = {}
    for protocol, entries in sweeps.items():
        panels[f"protocol: {protocol}"] = {
            "k-means, divided by m": _curve(entries, "kmeans_objective", math.log10),
            "SHARK": _curve(entries, "objective", math.log10),
        }
    plots.curves(ks, panels, "log₁₀ objective", path)


def _plot_stability(ks: list[int], sweeps: dict[str, Sweep], path: Path) -> None:
    lines = {
        f"protocol: {protocol}": _curve(entries, "weight_stability") for protocol, entries in sweeps.items()
    }
    plots.curves(ks, {"Agreement of the weights between restarts": lines}, "median cosine similarity", path)
