"""A job in the command's own process."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from shark_cli.outputs import Outputs
from shark_cli.progress import progress_bar
from shark_cli.settings import settings_from
from shark_engine.progress import Progress
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions
from shark_store.settings import check_limits
from shark_worker.environment import gc_paused

if TYPE_CHECKING:
    from shark_engine.job.outcome import Outcome


def run_here(
    files: list[Path], skipped: list[str], scratch: Path, spec: Spec, options: ReadOptions, outputs: Outputs
) -> dict[str, Any]:
    """Return the job's result as the service gives it, once the outputs are written."""
    limits = settings_from().limits
    check_limits(spec, limits)
    with progress_bar("reading") as listener:
        with gc_paused():  # the engine takes long enough to load for the bar to be welcome
            from shark_cli.joining import one_file
            from shark_engine.columns.roles import text_columns
            from shark_engine.job import run
            from shark_engine.tables import read_table
            from shark_engine.tables.io.skipped import with_skipped

        table = read_table(one_file(files, scratch, limits), options, limits, keep_text=text_columns(spec))
        outcome = run.cluster(with_skipped(table, skipped), spec, Progress(listener))
        listener(1, "writing")
        if outputs.labels:
            _write_labels(outcome, outputs.labels, outputs.label_options)
        if outputs.report:
            _write_report(outcome, outputs.report, files)
        if outputs.rules:
            _write_rules(outcome, outputs.rules, outputs.rule_format)
        if outputs.model:
            outcome.model.save(outputs.model)
    return outcome.result.model_dump(mode="json", by_alias=True)


def _write_labels(outcome: "Outcome", path: Path, options: dict[str, Any]) -> None:
    from shark_engine.results.export import LabelOptions, write_labels

    pieces = write_labels(outcome.job_labels(), parse_options(LabelOptions, options))
    with path.open("wb") as out:
        out.writelines(pieces)


def _write_report(outcome: "Outcome", path: Path, files: list[Path]) -> None:
    from shark_engine.results.stored import StoredJob
    from shark_service.report.offline import render_report
    from shark_service.report.view import JobView

    title = files[0].name if len(files) == 1 else f"{files[0].name} and {len(files) - 1} more"
    with TemporaryDirectory() as folder:
        outcome.save(Path(folder))
        page = render_report(JobView(StoredJob(Path(folder).joinpath), title))
    path.write_text(page, encoding="utf-8")


def _write_rules(outcome: "Outcome", path: Path, rule_format: str) -> None:
    from shark_engine.results.rule_files import RuleOptions, write_rules
    from shark_engine.results.rule_source import source_of_rows

    source = partial(source_of_rows, outcome.kept, outcome.model.recipe)
    options = parse_options(RuleOptions, {"format": rule_format})
    path.write_text(write_rules(outcome.result, source, options), encoding="utf-8")
