"""Which columns hold known classes, and so must not be features."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from shark_engine.columns import kinds as kind_of
from shark_engine.columns.kinds import Kind
from shark_engine.columns.names import LABEL_NAMES, ends_in_label, may_name_a_label, names_a_label
from shark_engine.messages import in_columns
from shark_engine.problem import Problem

_NO_CLASSES = {"empty", "list", "vector", "nested", "ip_address", "mac_address", "timestamp", "hash"}
_ACTORS = re.compile(r"(?i)(source|src|actor|subject|origin|initiator|caller|user|action)\b")
#: Objects, addresses, accounts, paths, hosts and Windows' security identifiers.
_THINGS = r"(?i)^[\[{/\\]|://|\w[@\\]\w|^[\w-]+(\.[\w-]+)+\.[a-z]{2,}$|^S-1-\d"
_JUDGEMENTS = r"(?i)benign|^normal|malicious|attack|anomal|malware|botnet|d?dos\b|phish|spam|fraud|legit"


def find_label(
    columns: Mapping[str, tuple[pl.Series, Kind]], names: Collection[str], warnings: list[Problem]
) -> str | None:
    """Among the `columns` that the caller gave no role. `names` are all of the table's."""
    found = [name for name in columns if name.lower() in LABEL_NAMES and _are_classes(*columns[name], names)]
    if not found:
        return None
    name = min(found, key=lambda name: LABEL_NAMES.index(name.lower()))
    warnings.append(in_columns.label_held_out(column=name))
    return name


def is_held_out(
    values: pl.Series, kind: Kind, truth: pl.Series | None, names: Collection[str], warnings: list[Problem]
) -> bool:
    """Whether a column is a second label: by its name, or by a doubtful name and by its values."""
    name = values.name
    held_out, qualified = names_a_label(name), ends_in_label(name)
    if not kind.use or not (held_out or qualified or may_name_a_label(name)):
        return False
    if not _are_classes(values, kind, names):
        return False
    if not held_out and truth is not None and truth.n_unique() > 1:
        levels, pairs = values.n_unique(), pl.DataFrame({"a": values, "b": truth}).n_unique()
        held_out = pairs == levels <= len(values) / 2 or (qualified and pairs == truth.n_unique())
    if not held_out and qualified:
        held_out = _judges(values) or (values.dtype != pl.String and _counts_from_zero(values))
    if not held_out and kind.use != "category":
        return False
    warnings.append(
        in_columns.label_left_out(column=name) if held_out else in_columns.label_as_feature(column=name)
    )
    return held_out


def _are_classes(values: pl.Series, kind: Kind, names: Collection[str]) -> bool:
    """In a log, a `target` is what an event acted on."""
    if kind.name in _NO_CLASSES:
        return False
    if values.dtype != pl.String or _judges(values):
        return True
    levels = values.drop_nulls().unique().sort().head(1000)
    if 2 * levels.str.contains(_THINGS).sum() > len(levels):
        return False
    acted_on = values.name.lower().startswith("target") and (
        kind in (kind_of.DISTINCT, kind_of.NAMES, kind_of.TEXT)
        or any(_ACTORS.fullmatch(name.partition(".")[0]) for name in names)
    )
    return not acted_on


def _judges(values: pl.Series) -> bool:
    return values.dtype == pl.String and values.unique().str.contains(_JUDGEMENTS).any()


def _counts_from_zero(values: pl.Series) -> bool:
    """As encoded classes do."""
    levels = values.drop_nulls().unique().cast(pl.Float64)
    return levels.is_in([float(level) for level in range(-1, len(levels) + 1)]).all()
