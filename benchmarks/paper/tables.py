"""The paper's tables in Markdown, with its figures beside ours."""

import csv
import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks.paper.trials import TRUTH, Configuration, Score, Scores, name_of

PAPER_SETS = 50
_ROUNDING = 0.0005  # the paper prints three decimals
Sources = Sequence[Configuration | Path]


class Published(NamedTuple):
    ari: float
    deviation: float
    seconds: float  # for all of a configuration's data sets


def published(source: Configuration | Path, algorithm: str) -> Published:
    return _published()[name_of(source), algorithm]


def standard_errors(ours: Sequence[float], theirs: Published) -> float:
    """How far our mean is above the paper's, beyond its rounding, in standard errors of the difference."""
    gap = fmean(ours) - theirs.ari
    error = math.sqrt(stdev(ours) ** 2 / len(ours) + theirs.deviation**2 / PAPER_SETS)
    return math.copysign(max(abs(gap) - _ROUNDING, 0), gap) / max(error, 1e-9)


def shark_synthetic(scores: Scores, sources: Sources) -> str:
    rows = []
    for source in sources:
        theirs = published(source, "shark")
        ours, default, truth = (aris(scores, source, "shark", p) for p in ("paper", "default", TRUTH))
        verdict = ""
        if len(ours) > 1:
            z = standard_errors(ours, theirs)
            verdict = f"{'yes' if abs(z) <= 2 else '**no**'} ({round(z, 1) + 0.0:+.1f})"
        spread = f"{theirs.ari:.3f} ± {theirs.deviation:.3f}"
        rows.append([name_of(source), spread, _spread(ours), verdict, _spread(default), _mean(truth)])
    theirs_mean, ours_mean, *others = _means(scores, sources, "shark", ("paper", "default", TRUTH))
    rows.append(["Mean", theirs_mean, ours_mean, "", *others])
    return markdown(["SHARK", "Published", "`paper`", "Within error (z)", "Default", "True centres"], rows)


def shark_real(scores: Scores, sources: Sources) -> str:
    rows = []
    for source in sources:
        theirs = published(source, "shark").ari
        ours, default, truth = (aris(scores, source, "shark", p) for p in ("paper", "default", TRUTH))
        low, high = min(ours, default=math.nan), max(ours, default=math.nan)
        verdict = "yes" if low - _ROUNDING <= theirs <= high + _ROUNDING else "**no**"
        span = f"{verdict} ({low:.3f} to {high:.3f})"
        rows.append([name_of(source), f"{theirs:.3f}", _mean(ours), span, _mean(default), _mean(truth)])
    theirs_mean, ours_mean, *others = _means(scores, sources, "shark", ("paper", "default", TRUTH))
    rows.append(["Mean", theirs_mean, ours_mean, "", *others])
    header = ["SHARK", "Published", "`paper`", "Within our seeds' range", "Default", "True centres"]
    return markdown(header, rows)


def baselines(scores: Scores, sources: Sources, algorithms: Sequence[str]) -> str:
    protocols = ("paper", "default")
    named = [(name_of(source), [source]) for source in sources] + [("Mean", list(sources))]
    rows = [
        [name, *(" / ".join(_means(scores, group, algorithm, protocols)) for algorithm in algorithms)]
        for name, group in named
    ]
    return markdown(["Published / `paper` / default", *(f"`{name}`" for name in algorithms)], rows)


def timing(scores: Scores, sources: Sources, algorithms: Sequence[str]) -> str:
    def seconds(source: Configuration | Path, algorithm: str) -> list[float]:
        ours = (cell(scores, source, algorithm, protocol) for protocol in ("paper", "default"))
        means = (fmean(score["seconds"] for score in found) for found in ours)
        return [published(source, algorithm).seconds, *(PAPER_SETS * mean for mean in means)]

    def shown(group: Sources, algorithm: str) -> str:
        totals = map(sum, zip(*(seconds(source, algorithm) for source in group), strict=True))
        return " / ".join(f"{total:,.{int(total < 10 and i > 0)}f}" for i, total in enumerate(totals))

    named = [(name_of(source), [source]) for source in sources] + [("Total", list(sources))]
    rows = [[name, *(shown(group, algorithm) for algorithm in algorithms)] for name, group in named]
    return markdown(["Seconds: published / `paper` / default", *(f"`{name}`" for name in algorithms)], rows)


def cell(scores: Scores, source: Configuration | Path, algorithm: str, protocol: str) -> list[Score]:
    wanted = (source, algorithm, protocol)
    found = [trial for trial in scores if (trial.source, trial.algorithm, trial.protocol) == wanted]
    return [scores[trial] for trial in sorted(found, key=lambda trial: trial.seed)]


def aris(scores: Scores, source: Configuration | Path, algorithm: str, protocol: str) -> list[float]:
    """Without the data sets on which every run lost a cluster, as in the paper."""
    return [ari for score in cell(scores, source, algorithm, protocol) if (ari := score["ari"]) is not None]


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in [header, *rows])
    return "\n".join([head, "|---" * len(header) + "|", *body])


def _means(scores: Scores, sources: Sources, algorithm: str, protocols: Sequence[str]) -> list[str]:
    """The paper's mean over `sources`, then ours under each protocol."""
    means = [_mean([published(source, algorithm).ari for source in sources])]
    for protocol in protocols:
        cells = [aris(scores, source, algorithm, protocol) for source in sources]
        means.append(_mean([fmean(found) for found in cells] if all(cells) else []))
    return means


def _mean(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f}" if values else "failed"


def _spread(values: Sequence[float]) -> str:
    return _mean(values) + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")


@cache
def _published() -> dict[tuple[str, str], Published]:
    with Path(__file__).with_name("published.csv").open() as file:
        _, *rows = csv.reader(file)
    return {(data, name): Published(*(float(text or "nan") for text in rest)) for data, name, *rest in rows}
