"""The role of every column: feature, id, label or ignored, and why."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import polars as pl

from shark_engine.columns import kinds as kind_of
from shark_engine.columns.conversion import convert, present, require_numbers
from shark_engine.columns.kinds import Kind, Use, classify, picked_at_random
from shark_engine.columns.labels import find_label, is_held_out
from shark_engine.columns.prose import repeats_others
from shark_engine.columns.spelling import one_spelling
from shark_engine.columns.vectors import are_all_equal, require_vectors, vector_kind, why_left_out
from shark_engine.errors import InputError, suggestion
from shark_engine.messages import in_columns
from shark_engine.problem import Problem
from shark_engine.result import Column, Role
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.typing.meanings import with_meanings, without_markers
from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.tables.typing.native import as_text

_MOST_COMPARED = 100  # columns
_COMPATIBLE = (
    {"features", "categorical"},
    {"features", "numeric"},
    {"features", "text"},
    {"features", "vector"},
    {"id_column", "text"},
    {"label_column", "categorical"},
    {"label_column", "ignore"},
    {"id_column", "ignore"},
)


@dataclass(frozen=True, eq=False)
class Roles:
    columns: list[Column]
    features: pl.DataFrame  # numeric, Boolean or String; a missing cell is null, NaN or infinite
    uses: dict[str, Use]  # of the features
    kinds: dict[str, Kind]  # of every column; for a constant one, the kind of its value
    id_column: str | None
    ids: pl.Series | None
    truth: pl.Series | None
    warnings: list[Problem]


class _Profile(NamedTuple):
    values: pl.Series  # converted, if the spec or the file says to what
    kind: Kind
    missing: int
    faults: Sequence[Problem] = ()  # of its vectors, which matter only if they are to be a feature


def text_columns(spec: Spec) -> list[str]:
    """The columns to read exactly as sent: pass them to the reader as `keep_text`."""
    named = (spec.id_column, spec.label_column, *spec.categorical, *spec.text)
    return list(dict.fromkeys(name for name in named if name is not None))


def check_columns(table: Table, spec: Spec) -> None:
    """Refuse overrides that contradict each other or name no column. Safe on a preview."""
    fields = {
        "id_column": [] if spec.id_column is None else [spec.id_column],
        "label_column": [] if spec.label_column is None else [spec.label_column],
        "features": spec.features or [],
        "ignore": spec.ignore,
        "categorical": spec.categorical,
        "numeric": spec.numeric,
        "text": spec.text,
        "vector": spec.vector,
    }
    for one, other in combinations(fields, 2):
        if {one, other} not in _COMPATIBLE and (both := sorted(set(fields[one]) & set(fields[other]))):
            raise InputError(
                "conflicting_roles",
                f"Column {both[0]!r} is named in both `{one}` and `{other}`. Take it out of one.",
                column=both[0],
            )
    if spec.features == []:
        raise InputError("no_features", "`features` is empty. Name at least one column, or leave it out.")
    if table.columns_final:
        check_names(table.frame.columns, fields)


def check_names(columns: Sequence[str], fields: Mapping[str, Sequence[str]]) -> None:
    known = set(columns)
    for field, names in fields.items():
        for name in names:
            if name not in known:
                detail = f"`{field}` names {name[:100]!r}, which is not a column.{_nearest(name, columns)}"
                raise InputError("unknown_column", detail, column=name)


def resolve_columns(
    table: Table, spec: Spec, declared: Mapping[str, Kind] | None = None, *, required: bool = True
) -> Roles:
    """Give every column a kind, a role and a reason, and collect the features, of which one is `required`.

    Derived columns have their kinds `declared`.
    """
    check_columns(table, spec)
    sent = table
    table = with_meanings(table)
    warnings: list[Problem] = []
    forced: dict[str, Use] = dict.fromkeys([*table.categories, *spec.categorical], "category")
    forced |= dict.fromkeys(spec.numeric, "number")
    forced |= dict.fromkeys(spec.text, "text")
    forced |= dict.fromkeys(spec.vector, "vector")
    typed = {*spec.numeric, *spec.categorical, *spec.text, *spec.vector}
    chosen = typed if spec.features is None else set(spec.features)
    names = table.frame.columns
    unnamed = names[0] == "column_1" and "column_2" not in names and len(names) > 1
    profiles = {
        column.name: _profile(column, forced.get(column.name), table, spec, warnings, index == 0, unnamed)
        for index, column in enumerate(table.frame)
    }
    for name, kind in {**_in_context(table, profiles), **(declared or {})}.items():
        if name not in forced and profiles[name].kind.name not in ("constant", "empty"):
            profiles[name] = profiles[name]._replace(kind=kind)
    whole = tuple(
        f"{name}." for name in spec.ignore if name in profiles and profiles[name].kind == kind_of.NESTED
    )
    ignored = {*spec.ignore, *(name for name in names if name.startswith(whole) and name not in chosen)}
    claimed = chosen | ignored | {spec.id_column, spec.label_column}
    free = {name: profile for name, profile in profiles.items() if name not in claimed}
    label = spec.label_column or find_label({name: one[:2] for name, one in free.items()}, names, warnings)
    id_column = spec.id_column or _find_id(free, label)
    truth = convert(profiles[label].values, "category", table.options)[0] if label in profiles else None
    truth = None if truth is None else one_spelling(truth)

    free_id = spec.id_column is None or id_column in spec.text
    vectors = [name for name, profile in profiles.items() if profile.kind.name == "vector"]
    repeats = _repeats(table, {name: free[name].kind for name in free if name != label}, label, vectors)
    columns, features, uses = [], [], {}
    for name, (values, kind, missing, faults) in profiles.items():
        role: Role = "ignored"
        if name == id_column and not (free_id and kind.use == "text" and spec.features is None):
            role, reason = "id", "Named in `id_column`." if spec.id_column else "A unique id for each row."
        elif name == label:
            role, reason = "label", "Named in `label_column`." if spec.label_column else "Named like a label."
        elif name in ignored:
            reason = "Named in `ignore`."
        elif spec.features is not None and name not in chosen:
            reason = "Not named in `features`."
        elif kind.name in ("constant", "empty"):
            reason = kind.reason
            warnings += faults
            if name in chosen:
                warnings.append(in_columns.constant_feature(column=name, reason=reason))
        elif kind.name == "vector":
            reason = kind.reason
            warnings += faults
            if kind.use:
                role = "feature"
                uses[name] = kind.use
                features.append(values)
        elif name not in chosen and is_held_out(values, kind, truth, names, warnings):
            reason = "It looks like another label."
        elif name in repeats:
            reason = "It only repeats the other columns."
        elif kind.use or name in chosen:
            role, reason = "feature", kind.reason if kind.use else "Named in `features`."
            uses[name] = kind.use or _use_on_request(values, kind)
            feature, cut = convert(
                table.frame[name] if uses[name] == "list" else values, uses[name], table.options
            )
            exact = uses[name] != "category" or name in spec.categorical
            features.append(feature if exact else one_spelling(feature))
            warnings += [notice for notice in cut if notice.code == "text_cut" and notice not in warnings]
        else:
            reason = kind.reason
        columns.append(Column(name=name, kind=kind.name, role=role, reason=reason, missing=missing))
    if required and not features:
        varied = [name for name in free if free[name].kind == kind_of.DISTINCT and name != label]
        if varied and spec.features is None:  # with nothing else to go by, even bare names are text
            return resolve_columns(sent, spec.model_copy(update={"text": [*spec.text, *varied]}), declared)
        raise _no_features(columns, table, warnings)
    ids = as_text(sent.frame[id_column], table.format) if id_column in profiles else None
    kinds = {name: _kind_of_values(profile) for name, profile in profiles.items()}
    return Roles(
        columns,
        pl.DataFrame(features),
        uses,
        kinds,
        id_column if id_column in profiles else None,
        ids,
        truth,
        warnings,
    )


def match_columns(
    table: Table, kinds: Mapping[str, Use], lengths: Mapping[str, int] | None = None
) -> tuple[pl.DataFrame, list[Problem]]:
    """A fitted model's columns from new rows. Read the rows with its categories as `keep_text`.

    `lengths` are those of its vectors.
    """
    sent = {column.name: column for column in with_meanings(table).frame}
    require_columns(table, kinds)
    columns, warnings = [], []
    for name, use in kinds.items():
        if name not in sent:
            sent[name] = pl.repeat(None, table.frame.height, dtype=pl.Float64, eager=True).alias(name)
            warnings.append(in_columns.absent_from_records(column=name, count=len(sent[name])))
        cells = sent[name] if use in ("list", "vector") else _scalars(sent[name], table)
        column, unreadable = convert(cells, use, table.options, (lengths or {}).get(name))
        columns.append(column)
        warnings += unreadable
    return pl.DataFrame(columns), warnings


def with_numbers(table: Table, kinds: Mapping[str, Use]) -> tuple[Table, list[Problem]]:
    """The one conversion that cannot go piece by piece: all of a column's text decides its decimal mark."""
    table = with_meanings(table)
    columns, warnings = [], []
    for column in table.frame:
        if kinds.get(column.name) == "number" and column.dtype in (pl.String, pl.List):
            numbers, unreadable = convert(_scalars(column, table), "number", table.options)
            columns.append(numbers)
            warnings += unreadable
    return replace(table, frame=table.frame.with_columns(columns)), warnings


def require_columns(table: Table, names: Collection[str]) -> None:
    """New rows must have all the columns that a model needs. Records, which may omit some, must have one."""
    sent = set(table.frame.columns)
    absent = [name for name in names if name not in sent]
    if absent and (not table.records or len(absent) == len(names)):
        others = f" {len(absent) - 1} more of its columns are absent too." if absent[1:] else ""
        detail = f"The data lacks the model's column {absent[0]!r}.{others}"
        raise InputError(
            "missing_column", detail + _nearest(absent[0], table.frame.columns), column=absent[0]
        )


def _scalars(column: pl.Series, table: Table) -> pl.Series:
    """A list is judged and encoded as one value, by its spelling."""
    return as_text(column, table.format) if column.dtype == pl.List else column


def _nearest(name: str, names: Sequence[str]) -> str:
    listed = ", ".join(repr(known[:60]) for known in names[:10]) + (" and more" if names[10:] else "")
    return suggestion(name[:100], names) or f" The columns are {listed}."


def _profile(
    column: pl.Series,
    use: Use | None,
    table: Table,
    spec: Spec,
    warnings: list[Problem],
    first: bool,
    unnamed: bool,
) -> _Profile:
    if use == "vector":
        require_vectors(column)
        return _vector_profile(column, kind_of.VECTOR._replace(reason="Named in `vector`."), table)
    detected = None if use or column.name in (spec.id_column, spec.label_column) else vector_kind(column)
    if detected:
        return _vector_profile(column, detected, table)
    values = column = _scalars(column, table)
    if use or (column.dtype == pl.String and (names_an_id(column.name) or column.name == spec.label_column)):
        values, unreadable = convert(column, use or "category", table.options)
        warnings += unreadable
        if use == "number":
            require_numbers(column, values)
    else:
        values = without_markers(column)
    found = present(values)
    missing = len(values) - len(found)
    if found.is_empty():
        kind = kind_of.EMPTY
    elif _is_constant(found) and not (missing and spec.missing == "zero" and found[0]):
        kind = kind_of.CONSTANT
        if missing:
            advice = " Set `missing` to zero to tell them apart." if found[0] else ""
            kind = kind._replace(reason=f"It has one value, and missing cells.{advice}")
    elif use == "number":
        kind = kind_of.NUMBER._replace(reason="Named in `numeric`.")
    elif use == "text":
        kind = kind_of.TEXT._replace(reason="Taken as text.")
    elif use:
        kind = kind_of.CATEGORY._replace(reason="Declared to be a category.")
    else:
        kind = classify(found, first=first, unnamed=unnamed)
    return _Profile(values, kind, missing)


def _vector_profile(column: pl.Series, kind: Kind, table: Table) -> _Profile:
    if not kind.use:
        return _Profile(column, kind, column.null_count(), [why_left_out(column, kind)])
    values, faults = convert(column, "vector", table.options)
    if not values.count():
        kind = kind_of.EMPTY
    elif are_all_equal(values):
        kind = kind_of.CONSTANT
    return _Profile(values, kind, values.null_count(), faults)


def _in_context(table: Table, profiles: Mapping[str, _Profile]) -> dict[str, Kind]:
    """The kinds that only the other columns show."""
    found = dict.fromkeys(table.derived, kind_of.SOURCE_FILE) | dict.fromkeys(
        table.counters, kind_of.ROW_NUMBER
    )
    parents = {name[:at] for name in profiles for at, sign in enumerate(name) if sign == "."}
    has_port = any(profile.kind == kind_of.PORT for profile in profiles.values())
    for name, (values, kind, *_) in profiles.items():
        if name in parents and values.dtype == pl.String:
            if 2 * values.str.contains(r"^\s*(\[\s*)?\{").sum() > values.count():
                found[name] = kind_of.NESTED
        elif has_port and kind == kind_of.NUMBER and picked_at_random(present(values)):
            found[name] = kind_of.EPHEMERAL_PORT
    short = {name.lower(): name for name in profiles}
    for pair in (("sp", "dp"), ("srcp", "dstp"), ("sprt", "dprt")):
        ends = [short[name] for name in pair if name in short]
        if len(ends) == 2 and kind_of.are_ports(*(present(profiles[name].values) for name in ends)):
            found |= {ends[0]: kind_of.SOURCE_PORT, ends[1]: kind_of.PORT}
    return found


def _kind_of_values(profile: _Profile) -> Kind:
    if profile.kind.name != "constant":
        return profile.kind
    if profile.values.dtype == pl.List:
        return kind_of.VECTOR
    return classify(present(profile.values).head(3), first=False, unnamed=False)


def _is_constant(values: pl.Series) -> bool:
    values = values.to_physical()  # a time may lie beyond Python's years
    return bool(values[0] == values[-1] and values.min() == values.max())


def _use_on_request(values: pl.Series, kind: Kind) -> Use:
    """How a column serves when the caller asks for one that would have been ignored."""
    if kind in (kind_of.TIMESTAMP, kind_of.ROW_NUMBER) and values.dtype != pl.String:
        return "number"
    return "category"


def _repeats(table: Table, free: Mapping[str, Kind], label: str | None, vectors: Collection[str]) -> set[str]:
    """The text columns that say no more than shorter ones do, of which one at least is a feature."""
    texts = [name for name, kind in free.items() if kind.use == "text"][:_MOST_COMPARED]
    lengths = {
        name: table.frame[name].str.len_bytes().sum()
        for name in texts
        if table.frame[name].dtype == pl.String
    }
    found: set[str] = set()
    for name in sorted(lengths, key=lengths.__getitem__)[::-1]:
        others = [one for one in table.frame.columns[:_MOST_COMPARED] if one not in (name, label, *found)]
        others = [one for one in others if one not in vectors]
        others = [one for one in others if lengths.get(one, 0) <= lengths[name]]
        if any(one not in free or free[one].use for one in others) and repeats_others(
            table.frame, name, others
        ):
            found.add(name)
    return found


def _find_id(free: dict[str, _Profile], label: str | None) -> str | None:
    """The column that has a different identifier in every row, preferring one named so."""
    kinds = {name: profile.kind for name, profile in free.items() if name != label}
    candidates = [
        name for name, kind in kinds.items() if kind.name in ("identifier", "hash") or kind == kind_of.NAMES
    ]
    for name in sorted(candidates, key=lambda name: (name.lower() != "id", not names_an_id(name))):
        values = free[name].values
        if not free[name].missing and values.n_unique() == len(values):
            return name
    return None


def _no_features(columns: list[Column], table: Table, warnings: list[Problem]) -> InputError:
    if table.frame.height == 1:
        return InputError("too_few_rows", "The data has only 1 row. Clustering needs at least 2.")
    shown = " ".join(f"{column.name[:60]!r}: {column.reason}" for column in columns[:5])
    shown += "".join(f" {one.message}" for one in warnings if one.code == "unusable_vectors")
    counts = Counter(column.kind for column in columns)
    summary = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
    same = " There is only 1 distinct row." if set(counts) <= {"constant", "empty"} else ""
    return InputError(
        "no_features",
        f"No column is usable as a feature ({summary}).{same} {shown} "
        "Send columns that vary, or name some in `features`, `numeric` or `categorical`.",
    )
