"""The paper's tables in Markdown, with its figures beside ours."""

import csv
import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks.paper.trials import PROTOCOLS, TRUTH, Configuration, Score, Scores, name_of

PAPER_SETS = 50
_ROUNDING = 0.0005  # the paper prints three decimals
#: Our mean agrees with the paper's if it is within this many standard errors.
_MAX_STANDARD_ERRORS = 2
_SHARK_PROTOCOLS = (*PROTOCOLS, TRUTH)
Sources = Sequence[Configuration | Path]


class Published(NamedTuple):
    ari: float
    deviation: float
    seconds: float  # for all of a configuration's data sets


def published(source: Configuration | Path, algorithm: str) -> Published:
    return _published()[name_of(source), algorithm]


def standard_errors(ours: Sequence[float], theirs: Published) -> float:
    """Return how far our mean is above the paper's, beyond rounding, in standard errors of the difference."""
    gap = fmean(ours) - theirs.ari
    beyond_rounding = math.copysign(max(abs(gap) - _ROUNDING, 0), gap)
    error = math.sqrt(stdev(ours) ** 2 / len(ours) + theirs.deviation**2 / PAPER_SETS)
    return beyond_rounding / max(error, 1e-9)


def shark_synthetic(scores: Scores, sources: Sources) -> str:
    rows = []
    for source in sources:
        theirs = published(source, "shark")
        ours, default, truth = (aris(scores, source, "shark", protocol) for protocol in _SHARK_PROTOCOLS)
        verdict = ""
        if len(ours) > 1:
            z = standard_errors(ours, theirs)
            verdict = f"{_yes_or_no(abs(z) <= _MAX_STANDARD_ERRORS)} ({z:+z.1f})"
        spread = f"{theirs.ari:.3f} ± {theirs.deviation:.3f}"
        rows.append([name_of(source), spread, _spread(ours), verdict, _spread(default), _mean(truth)])
    rows.append(_row_of_shark_means(scores, sources))
    return markdown(["SHARK", "Published", "`paper`", "Within error (z)", "Default", "True centres"], rows)


def shark_real(scores: Scores, sources: Sources) -> str:
    rows = []
    for source in sources:
        theirs = published(source, "shark").ari
        ours, default, truth = (aris(scores, source, "shark", protocol) for protocol in _SHARK_PROTOCOLS)
        low = min(ours, default=math.nan)
        high = max(ours, default=math.nan)
        is_within = low - _ROUNDING <= theirs <= high + _ROUNDING
        verdict = f"{_yes_or_no(is_within)} ({low:.3f} to {high:.3f})"
        rows.append([name_of(source), f"{theirs:.3f}", _mean(ours), verdict, _mean(default), _mean(truth)])
    rows.append(_row_of_shark_means(scores, sources))
    header = ["SHARK", "Published", "`paper`", "Within our seeds' range", "Default", "True centres"]
    return markdown(header, rows)


def baselines(scores: Scores, sources: Sources, algorithms: Sequence[str]) -> str:
    rows = []
    for name, group in _each_then_all(sources, "Mean"):
        cells = [" / ".join(_means(scores, group, algorithm, PROTOCOLS)) for algorithm in algorithms]
        rows.append([name, *cells])
    return markdown(["Published / `paper` / default", *(f"`{name}`" for name in algorithms)], rows)


def timing(scores: Scores, sources: Sources, algorithms: Sequence[str]) -> str:
    rows = []
    for name, group in _each_then_all(sources, "Total"):
        cells = [_total_seconds(scores, group, algorithm) for algorithm in algorithms]
        rows.append([name, *cells])
    return markdown(["Seconds: published / `paper` / default", *(f"`{name}`" for name in algorithms)], rows)


def scores_by_seed(
    scores: Scores, source: Configuration | Path, algorithm: str, protocol: str
) -> list[Score]:
    wanted = (source, algorithm, protocol)
    trials = [trial for trial in scores if (trial.source, trial.algorithm, trial.protocol) == wanted]
    return [scores[trial] for trial in sorted(trials, key=lambda trial: trial.seed)]


def aris(scores: Scores, source: Configuration | Path, algorithm: str, protocol: str) -> list[float]:
    """Return each data set's ARI. As in the paper, those on which every run lost a cluster are left out."""
    by_seed = scores_by_seed(scores, source, algorithm, protocol)
    return [score["ari"] for score in by_seed if score["ari"] is not None]


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in [header, *rows])
    return "\n".join([head, "|---" * len(header) + "|", *body])


def _each_then_all(sources: Sources, name_of_all: str) -> list[tuple[str, Sources]]:
    """Return the name and the sources of each row of a table."""
    groups: list[tuple[str, Sources]] = [(name_of(source), [source]) for source in sources]
    return [*groups, (name_of_all, sources)]


def _total_seconds(scores: Scores, sources: Sources, algorithm: str) -> str:
    """Return the paper's seconds, then ours under each protocol for as many data sets as the paper has."""
    theirs = sum(published(source, algorithm).seconds for source in sources)
    totals = [f"{theirs:,.0f}"]
    for protocol in PROTOCOLS:
        ours = 0.0
        for source in sources:
            by_seed = scores_by_seed(scores, source, algorithm, protocol)
            ours += PAPER_SETS * fmean(score["seconds"] for score in by_seed)
        totals.append(f"{ours:.1f}" if ours < 10 else f"{ours:,.0f}")
    return " / ".join(totals)


def _row_of_shark_means(scores: Scores, sources: Sources) -> list[str]:
    theirs, ours, default, truth = _means(scores, sources, "shark", _SHARK_PROTOCOLS)
    return ["Mean", theirs, ours, "", default, truth]


def _means(scores: Scores, sources: Sources, algorithm: str, protocols: Sequence[str]) -> list[str]:
    """Return the paper's mean over `sources`, then ours under each protocol."""
    means = [_mean([published(source, algorithm).ari for source in sources])]
    for protocol in protocols:
        by_source = [aris(scores, source, algorithm, protocol) for source in sources]
        if all(by_source):
            means.append(_mean([fmean(values) for values in by_source]))
        else:
            means.append("failed")
    return means


def _yes_or_no(agrees: bool) -> str:
    return "yes" if agrees else "**no**"


def _mean(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f}" if values else "failed"


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return _mean(values)
    return f"{_mean(values)} ± {stdev(values):.3f}"


@cache
def _published() -> dict[tuple[str, str], Published]:
    with Path(__file__).with_name("published.csv").open() as file:
        _, *rows = csv.reader(file)
    figures = {}
    for source, algorithm, *cells in rows:
        numbers = [float(cell) if cell else math.nan for cell in cells]
        figures[source, algorithm] = Published(*numbers)
    return figures
