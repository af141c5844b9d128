"""Regenerate the paper's tables and figures. Tables go to standard output, as Markdown."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from benchmarks.paper import case_study, tables, weights
from benchmarks.paper.trials import (
    CLEAN,
    ESTIMATORS,
    TRUTH,
    Configuration,
    Scores,
    Trial,
    measure,
    remember,
    remembered,
)
from shark_engine.result import ENGINE_VERSION

PARTS = ["clean", "noisy", "diagonal", "real", "timing", "weights", "case"]
REAL = ["blood", "glass", "iris", "new_thyroid", "telugu_vowels", "wine", "yeast"]
#: Data sets for each synthetic configuration. A real table gets as many seeds, and at least FEWEST_SEEDS.
SETS = {"kmeans": 10, "fwsa": 8, "lwkmeans": 8, "kmtd": 1, "shark": tables.PAPER_SETS}
FEWEST_SEEDS, K_MAX = 10, 20
QUICK_SETS, QUICK_K_MAX = 2, 4


def main(arguments: list[str] | None = None) -> None:
    options = _parse(arguments)
    options.cache.mkdir(parents=True, exist_ok=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    for part in options.parts:
        with threadpool_limits(1), progress:
            task = progress.add_task(part)
            if part == "case":
                k_max = options.k_max or (QUICK_K_MAX if options.quick else K_MAX)
                sweeps = {
                    protocol: case_study.sweep(
                        options.data / case_study.TABLE, protocol, k_max, options.cache
                    )
                    for protocol in progress.track(case_study.PROTOCOLS, task_id=task)
                }
                sections = [case_study.report(sweeps, options.images)]
            else:
                journal, trials = options.cache / "trials.jsonl", list(_trials(part, options))
                scores = remembered(trials, journal)
                for trial in progress.track([trial for trial in trials if trial not in scores], task_id=task):
                    scores[trial] = measure(trial)
                    remember(trial, scores[trial], journal)
                sections = list(_sections(part, scores, options))
            progress.remove_task(task)
        print(f"## {part}", *sections, sep="\n\n", end="\n\n", flush=True)


def _sources(part: str, options: argparse.Namespace) -> list[Configuration] | list[Path]:
    if part == "real":
        return [options.data / "general" / f"{name}.csv" for name in REAL]
    clean = weights.ANALYSED if part == "weights" else CLEAN
    clean = [source for source in clean if not options.quick or source.rows == CLEAN[0].rows]
    if part in ("clean", "noisy"):
        return clean if part == "clean" else [source.noisy for source in clean]
    both = [each for source in clean for each in (source, source.noisy)]
    return [source._replace(spherical=part != "diagonal") for source in both]


def _trials(part: str, options: argparse.Namespace) -> Iterator[Trial]:
    for source in _sources(part, options):
        for algorithm in ["shark"] if part in ("weights", "diagonal") else options.algorithms:
            sets = max(SETS[algorithm], FEWEST_SEEDS) if part == "real" else SETS[algorithm]
            for seed in range(options.sets or (min(sets, QUICK_SETS) if options.quick else sets)):
                for protocol in ["paper", "default"] + [TRUTH] * (algorithm == "shark"):
                    yield Trial(source, seed, algorithm, protocol)


def _sections(part: str, scores: Scores, options: argparse.Namespace) -> Iterator[str]:
    sources = _sources(part, options)
    if part == "weights":
        yield weights.report(scores, [c for c in weights.ANALYSED if c in sources], options.images)
    elif part == "diagonal":
        yield tables.shark_synthetic(scores, sources)
    elif part == "timing":
        yield tables.timing(scores, sources, options.algorithms)
    else:
        if "shark" in options.algorithms:
            yield (tables.shark_real if part == "real" else tables.shark_synthetic)(scores, sources)
        if others := [name for name in options.algorithms if name != "shark"]:
            yield tables.baselines(scores, sources, others)
        if failed := [trial.key for trial, score in scores.items() if score["ari"] is None]:
            yield f"Left out, as every run lost a cluster: {', '.join(failed)}."


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, help="default: all; real and case need SHARK_TEST_DATA")
    add("--algorithms", nargs="+", choices=list(ESTIMATORS), default=list(ESTIMATORS))
    add(
        "--quick",
        action="store_true",
        help="only the 1,000-row configurations, and at most two data sets of each",
    )
    add("--sets", type=int, help=f"data sets per configuration and seeds per real table; default: {SETS}")
    add("--k-max", type=int, help=f"where the case study's sweep ends; default: {K_MAX}")
    add("--cache", type=Path, default=caches / f"shark/paper-{ENGINE_VERSION}", help="default: %(default)s")
    add("--images", type=Path, help="where plots go; default: docs/img, or the cache with --quick")
    options = parser.parse_args(arguments)
    for flag, value, least in (("--sets", options.sets, 1), ("--k-max", options.k_max, 3)):
        if value is not None and value < least:
            parser.error(f"{flag} is {value}, but must be at least {least}.")
    options.images = options.images or (
        options.cache if options.quick else Path(__file__).parents[2] / "docs/img"
    )
    options.data = Path(folder) if (folder := os.environ.get("SHARK_TEST_DATA")) else None
    needs = {"real": [f"general/{name}.csv" for name in REAL], "case": [case_study.TABLE]}
    if not options.parts:
        options.parts = [part for part in PARTS if options.data or part not in needs]
        if not options.data:
            Console(stderr=True).print("SHARK_TEST_DATA is not set: skipping the parts real and case.")
    for part in options.parts:
        for name in needs.get(part, []):
            if not (options.data and (options.data / name).is_file()):
                parser.error(
                    f"The part {part} needs {name}. Set SHARK_TEST_DATA to the folder that holds it."
                )
    return options


if __name__ == "__main__":
    main()
