"""Which columns hold known classes, and so must not be features."""

import re
from collections.abc import Mapping

import polars as pl

from shark_engine.columns import kinds
from shark_engine.columns.names import LABEL_NAMES, ends_in_label, may_name_a_label, names_a_label
from shark_engine.columns.profiling import ColumnProfile
from shark_engine.messages import in_columns
from shark_engine.problem import Problem

_KINDS_WITHOUT_CLASSES = {
    "empty",
    "list",
    "vector",
    "nested",
    "ip_address",
    "mac_address",
    "timestamp",
    "hash",
}
_ACTORS = re.compile(r"(?i)(source|src|actor|subject|origin|initiator|caller|user|action)\b")
#: Objects, addresses, accounts, paths, hosts and Windows' security identifiers.
_THINGS = r"(?i)^[\[{/\\]|://|\w[@\\]\w|^[\w-]+(\.[\w-]+)+\.[a-z]{2,}$|^S-1-\d"
_JUDGEMENTS = r"(?i)benign|^normal|malicious|attack|anomal|malware|botnet|d?dos\b|phish|spam|fraud|legit"
#: How many distinct values are matched against `_THINGS`.
_SAMPLED_LEVELS = 1000


def find_label(
    unclaimed: Mapping[str, ColumnProfile],
    has_actor: bool,
    settled: Mapping[str, bool],
    warnings: list[Problem],
) -> str | None:
    """Return the label among the columns that the caller gave no role.

    Of some columns, a series has `settled` whether they are the label.
    """
    candidates = [
        name
        for name, profile in unclaimed.items()
        if name.lower() in LABEL_NAMES and settled.get(name, _are_classes(profile, has_actor))
    ]
    if not candidates:
        return None
    label = min(candidates, key=lambda name: (name not in settled, LABEL_NAMES.index(name.lower())))
    warnings.append(in_columns.label_held_out(column=label))
    return label


def is_held_out(
    profile: ColumnProfile,
    truth: pl.Series | None,
    has_actor: bool,
    settled: bool | None,
    warnings: list[Problem],
) -> bool:
    """Return whether a column is a second label: by its name, or by a doubtful name and by its values.

    A series may have `settled` that already.
    """
    name = profile.values.name
    if not settled and not (
        profile.kind.use and is_named_like_a_label(name) and _are_classes(profile, has_actor)
    ):
        return False
    is_label = settled
    if is_label is None:
        is_label = names_a_label(name) or _values_show_a_label(profile.values, truth)
    if is_label:
        warnings.append(in_columns.label_left_out(column=name))
        return True
    if profile.kind.use == "category":
        warnings.append(in_columns.label_as_feature(column=name))
    return False


def names_an_actor(name: str) -> bool:
    """Return whether a column says who acted, so that a `target` beside it is what they acted on."""
    return _ACTORS.fullmatch(name.partition(".")[0]) is not None


def is_named_like_a_label(name: str) -> bool:
    return names_a_label(name) or ends_in_label(name) or may_name_a_label(name)


def _values_show_a_label(values: pl.Series, truth: pl.Series | None) -> bool:
    """Return whether a column with a doubtful name follows the known classes, or looks like classes."""
    has_label_suffix = ends_in_label(values.name)
    if truth is not None and truth.n_unique() > 1:
        levels = values.n_unique()
        pairs = pl.DataFrame({"value": values, "class": truth}).n_unique()
        determines_class = pairs == levels and levels <= len(values) / 2
        follows_from_class = pairs == truth.n_unique()
        if determines_class or (has_label_suffix and follows_from_class):
            return True
    if not has_label_suffix:
        return False
    if values.dtype == pl.String:
        return _has_judgements(values)
    return _counts_from_zero(values)


def _are_classes(profile: ColumnProfile, has_actor: bool) -> bool:
    """Return whether the values could be classes, and are not the things that events acted on."""
    values = profile.values
    if profile.kind.name in _KINDS_WITHOUT_CLASSES:
        return False
    if values.dtype != pl.String or _has_judgements(values):
        return True
    levels = values.drop_nulls().unique().sort().head(_SAMPLED_LEVELS)
    if levels.str.contains(_THINGS).sum() > len(levels) / 2:
        return False
    if not values.name.lower().startswith("target"):
        return True
    # In a log, a `target` is what an event acted on. It has many values, or stands beside an actor.
    has_many_values = profile.kind in (kinds.DISTINCT, kinds.NAMES, kinds.TEXT)
    return not (has_many_values or has_actor)


def _has_judgements(text: pl.Series) -> bool:
    return text.unique().str.contains(_JUDGEMENTS).any()


def _counts_from_zero(values: pl.Series) -> bool:
    """Return whether the values count up from about zero, as encoded classes do."""
    levels = values.drop_nulls().unique().cast(pl.Float64)
    return levels.is_in([float(level) for level in range(-1, len(levels) + 1)]).all()
