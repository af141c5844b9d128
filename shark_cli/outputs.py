"""The files that `shark cluster` is asked to write."""

from pathlib import Path
from typing import NamedTuple, get_args

from shark_cli import messages
from shark_engine.results.export import LabelFormat, LabelOptions
from shark_engine.results.rule_files import RuleFormat, RuleOptions
from shark_engine.spec import parse_options


class Outputs(NamedTuple):
    labels: Path | None
    label_options: LabelOptions
    report: Path | None
    rules: Path | None
    rule_options: RuleOptions


def check_paths(inputs: list[Path], **outputs: Path | None) -> None:
    """Refuse now what would otherwise fail, or destroy a file, after the work is done."""
    taken = [("input", file) for file in inputs]
    for flag, path in outputs.items():
        if path is None:
            continue
        if not path.parent.is_dir():
            raise messages.output_folder_missing(flag=flag, folder=str(path.parent))
        for name, other in taken:
            if _is_same_file(path, other):
                raise messages.output_would_overwrite(flag=flag, other=name)
        taken.append((flag, path))


def label_options(path: Path | None, columns: list[str] | None, unit: str | None) -> LabelOptions:
    """Return the options for the labels' file, whose format follows its suffix and is otherwise CSV."""
    given = {name: value for name, value in {"columns": columns, "unit": unit}.items() if value}
    if path is None:
        if given:
            raise messages.label_flag_needs_file(option=min(given))
        return LabelOptions()
    suffix = _suffix(path).replace("jsonl", "ndjson")
    label_format = suffix if suffix in get_args(LabelFormat) else "csv"
    return parse_options(LabelOptions, given | {"format": label_format})


def rule_options(path: Path | None) -> RuleOptions:
    suffix = _suffix(path) if path else "json"
    language = "sigma" if suffix in ("yml", "yaml") else suffix
    if language not in get_args(RuleFormat):
        raise messages.rules_suffix_unknown()
    return parse_options(RuleOptions, {"format": language})


def _suffix(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _is_same_file(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()
