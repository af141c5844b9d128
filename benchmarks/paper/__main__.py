"""Regenerate the paper's tables and figures. Tables go to standard output, as Markdown."""

import argparse
import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID
from threadpoolctl import threadpool_limits

from benchmarks.paper import case_study, tables, weights
from benchmarks.paper.trials import (
    CLEAN,
    ESTIMATORS,
    PROTOCOLS,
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
FEWEST_SEEDS = 10
K_MAX = 20
QUICK_SETS = 2
QUICK_K_MAX = 4
#: The files below SHARK_TEST_DATA that a part reads.
NEEDED_FILES = {"real": [f"general/{name}.csv" for name in REAL], "case": [case_study.TABLE]}


def main(arguments: list[str] | None = None) -> None:
    options = _parse(arguments)
    options.cache.mkdir(parents=True, exist_ok=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    for part in options.parts:
        with threadpool_limits(1), progress:
            task = progress.add_task(part)
            if part == "case":
                sections = [_run_case_study(options, progress, task)]
            else:
                scores = _run_trials(part, options, progress, task)
                sections = list(_sections(part, scores, options))
            progress.remove_task(task)
        print(f"## {part}", *sections, sep="\n\n", end="\n\n", flush=True)


def _run_case_study(options: argparse.Namespace, progress: Progress, task: TaskID) -> str:
    default_k_max = QUICK_K_MAX if options.quick else K_MAX
    k_max = options.k_max or default_k_max
    sweeps = {}
    for protocol in progress.track(PROTOCOLS, task_id=task):
        sweeps[protocol] = case_study.sweep(options.data / case_study.TABLE, protocol, k_max, options.cache)
    return case_study.report(sweeps, options.images)


def _run_trials(part: str, options: argparse.Namespace, progress: Progress, task: TaskID) -> Scores:
    """Return the scores of a part's trials. Only those that the journal lacks are run."""
    journal = options.cache / "trials.jsonl"
    trials = list(_trials(part, options))
    scores = remembered(trials, journal)
    missing = [trial for trial in trials if trial not in scores]
    for trial in progress.track(missing, task_id=task):
        scores[trial] = measure(trial)
        remember(trial, scores[trial], journal)
    return scores


def _sources(part: str, options: argparse.Namespace) -> list[Configuration] | list[Path]:
    if part == "real":
        return [options.data / "general" / f"{name}.csv" for name in REAL]
    clean = weights.ANALYSED if part == "weights" else CLEAN
    if options.quick:
        clean = [source for source in clean if source.rows == CLEAN[0].rows]
    if part == "clean":
        return clean
    if part == "noisy":
        return [source.noisy for source in clean]
    both = []
    for source in clean:
        both += [source, source.noisy]
    if part == "diagonal":
        return [source._replace(spherical=False) for source in both]
    return both


def _seed_count(part: str, algorithm: str, options: argparse.Namespace) -> int:
    if options.sets:
        return options.sets
    count = SETS[algorithm]
    if part == "real":
        count = max(count, FEWEST_SEEDS)
    if options.quick:
        count = min(count, QUICK_SETS)
    return count


def _trials(part: str, options: argparse.Namespace) -> Iterator[Trial]:
    algorithms = ["shark"] if part in ("weights", "diagonal") else options.algorithms
    for source, algorithm in product(_sources(part, options), algorithms):
        protocols = (*PROTOCOLS, TRUTH) if algorithm == "shark" else PROTOCOLS
        for seed in range(_seed_count(part, algorithm, options)):
            for protocol in protocols:
                yield Trial(source, seed, algorithm, protocol)


def _sections(part: str, scores: Scores, options: argparse.Namespace) -> Iterator[str]:
    sources = _sources(part, options)
    if part == "weights":
        analysed = [configuration for configuration in weights.ANALYSED if configuration in sources]
        yield weights.report(scores, analysed, options.images)
    elif part == "diagonal":
        yield tables.shark_synthetic(scores, sources)
    elif part == "timing":
        yield tables.timing(scores, sources, options.algorithms)
    else:
        if "shark" in options.algorithms:
            shark_table = tables.shark_real if part == "real" else tables.shark_synthetic
            yield shark_table(scores, sources)
        baselines = [name for name in options.algorithms if name != "shark"]
        if baselines:
            yield tables.baselines(scores, sources, baselines)
        failed = [trial.key for trial, score in scores.items() if score["ari"] is None]
        if failed:
            yield f"Left out, as every run lost a cluster: {', '.join(failed)}."


def _parser() -> argparse.ArgumentParser:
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
    return parser


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    """Return the checked options, with every default filled in and with `data`, the folder of tables."""
    parser = _parser()
    options = parser.parse_args(arguments)
    for flag, value, least in (("--sets", options.sets, 1), ("--k-max", options.k_max, 3)):
        if value is not None and value < least:
            parser.error(f"{flag} is {value}, but must be at least {least}.")
    if not options.images:
        options.images = options.cache if options.quick else Path(__file__).parents[2] / "docs/img"
    folder = os.environ.get("SHARK_TEST_DATA")
    options.data = Path(folder) if folder else None
    if not options.parts:
        options.parts = PARTS
        if not options.data:
            options.parts = [part for part in PARTS if part not in NEEDED_FILES]
            Console(stderr=True).print("SHARK_TEST_DATA is not set: skipping the parts real and case.")
    for part in options.parts:
        for name in NEEDED_FILES.get(part, []):
            if not options.data or not (options.data / name).is_file():
                parser.error(
                    f"The part {part} needs {name}. Set SHARK_TEST_DATA to the folder that holds it."
                )
    return options


if __name__ == "__main__":
    main()
