"""The files that a command is asked to write."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from shark_cli import messages

LabelFormat = Literal["json", "ndjson", "csv", "parquet"]
_LABEL_FORMATS: dict[str, LabelFormat] = {
    ".json": "json",
    ".ndjson": "ndjson",
    ".jsonl": "ndjson",
    ".parquet": "parquet",
}
_RULE_FORMATS = {
    ".json": "json",
    ".sql": "sql",
    ".spl": "spl",
    ".kql": "kql",
    ".dsl": "dsl",
    ".sigma": "sigma",
    ".yml": "sigma",
    ".yaml": "sigma",
}


class Outputs(NamedTuple):
    """What `shark cluster` writes."""

    labels: Path | None
    label_options: dict[str, Any]
    report: Path | None
    rules: Path | None
    rule_format: str
    model: Path | None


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


def label_options(path: Path | None, columns: list[str] | None, unit: str | None) -> dict[str, Any]:
    """Return the API's parameters for the labels' file."""
    given = {name: value for name, value in {"columns": columns, "unit": unit}.items() if value}
    if path is None:
        if given:
            raise messages.label_flag_needs_file(option=min(given))
        return {}
    return given | {"format": label_format(path)}


def label_format(path: Path) -> LabelFormat:
    """Return the format that the suffix names, or else CSV."""
    return _LABEL_FORMATS.get(path.suffix.lower(), "csv")


def rule_format(path: Path | None) -> str:
    suffix = path.suffix.lower() if path else ".json"
    if suffix not in _RULE_FORMATS:
        raise messages.rules_suffix_unknown()
    return _RULE_FORMATS[suffix]


def _is_same_file(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()
