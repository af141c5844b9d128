"""The role of every column: feature, id, label or ignored, and why."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from shark_engine.columns import kinds
from shark_engine.columns.checks import check_columns
from shark_engine.columns.conversion import convert
from shark_engine.columns.kinds import Kind, Use
from shark_engine.columns.labels import find_label, is_held_out, is_named_like_a_label, names_an_actor
from shark_engine.columns.profiling import ColumnProfile, pooled_profiles, profile_columns
from shark_engine.columns.prose import repeats_others
from shark_engine.columns.readings import (
    Reading,
    Readings,
    Trait,
    Traits,
    kind_of,
    readings_that_hold,
    with_readings,
)
from shark_engine.columns.spelling import unify_spellings
from shark_engine.errors import InputError
from shark_engine.messages import in_columns
from shark_engine.problem import Problem
from shark_engine.result import Column, Role
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.tables.typing.meanings import with_meanings
from shark_engine.tables.typing.name_words import names_an_id

#: Each text column is compared with the others, so a wide table needs a bound on both.
_MAX_COMPARED_COLUMNS = 100
#: How many columns' reasons are given when there is no feature.
_SHOWN_REASONS = 5
SECOND_LABEL = "It looks like another label."
NAMED_IN_IGNORE = "Named in `ignore`."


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
    readings: Readings  # in a series: its own, with those of these columns


class _Claims(NamedTuple):
    """What the spec and the table as a whole say of the columns, before each is given its role."""

    has_actor: bool  # a column beside which a `target` is no label
    requested: set[str]  # as features
    ignored: set[str]
    unclaimed: dict[str, ColumnProfile]  # neither named in the spec nor the label
    id_column: str | None
    label: str | None
    truth: pl.Series | None
    redundant: set[str]  # text that only repeats other columns
    second_labels: dict[str, bool]  # as far as a series has settled them


def text_columns(spec: Spec) -> list[str]:
    """Return the columns to read exactly as sent, which the reader takes as `keep_text`."""
    named = (spec.id_column, spec.label_column, *spec.categorical, *spec.text)
    return list(dict.fromkeys(name for name in named if name is not None))


def resolve_columns(
    table: Table,
    spec: Spec,
    declared: Mapping[str, Kind] | None = None,
    *,
    required: bool = True,
    known: Readings | None = None,
) -> Roles:
    """Return every column's kind, role and reason, and the features, of which one may be `required`.

    Derived columns have their kinds `declared`. In a series, the readings that are `known` hold.
    """
    check_columns(table, spec)
    typed = with_meanings(table)
    warnings: list[Problem] = []
    declared = declared or {}
    profiles = profile_columns(typed, spec, declared, warnings)
    held = readings_that_hold(known or {}, profiles, declared)
    for name, reading in held.items():
        if not profiles[name].is_uniform:
            profiles[name] = profiles[name]._replace(kind=kind_of(reading))
    claims = _find_claims(typed, spec, profiles, declared, held, warnings)
    columns = []
    features = []
    uses = {}
    categorical = set(spec.categorical)
    for name, profile in pooled_profiles(profiles):
        role, reason = _choose_role(name, profile, spec, claims, warnings)
        if role == "feature":
            uses[name] = profile.kind.use or _use_on_request(profile)
            feature = _as_feature(name, profile, uses[name], typed, warnings)
            is_unified = uses[name] == "category" and name not in categorical
            features.append(unify_spellings(feature) if is_unified else feature)
        kind = profile.kind.name
        columns.append(Column(name=name, kind=kind, role=role, reason=reason, missing=profile.missing))
    if required and not features:
        varied = [name for name, profile in claims.unclaimed.items() if profile.kind == kinds.DISTINCT]
        if varied and spec.features is None:  # with nothing else to go by, even bare names are text
            as_text_spec = spec.model_copy(update={"text": [*spec.text, *varied]})
            roles = resolve_columns(table, as_text_spec, declared, known=known)
            if known is None:
                return roles
            texts = {name: profiles[name]._replace(kind=kinds.TEXT) for name in varied}
            return replace(roles, readings=with_readings(roles.readings, held, texts, {}))
        raise _no_features(columns, typed, warnings)
    id_column = claims.id_column if claims.id_column in profiles else None
    value_kinds = {name: profile.kind_of_values() for name, profile in pooled_profiles(profiles)}
    value_kinds |= {name: kind_of(reading) for name, reading in held.items()}
    readings = {}
    if known is not None:
        judged = {name: profile for name, profile in profiles.items() if name not in declared}
        readings = with_readings(known, held, judged, _traits(columns, profiles, spec, claims))
    return Roles(
        columns=columns,
        features=pl.DataFrame(features),
        uses=uses,
        kinds=value_kinds,
        id_column=id_column,
        ids=None if id_column is None else as_text(table.frame[id_column], typed.format),
        truth=claims.truth,
        warnings=warnings,
        readings=readings,
    )


def _traits(
    columns: list[Column], profiles: Mapping[str, ColumnProfile], spec: Spec, claims: _Claims
) -> Traits:
    """Return what was found of the columns' roles, without anything that the spec decided."""
    traits: Traits = {}
    for column in columns:
        name = column.name
        kind = profiles[name].kind
        is_found_label = name == claims.label and spec.label_column is None
        if name not in claims.unclaimed and not is_found_label:
            continue
        found = traits.setdefault(name, {})
        if spec.id_column is None and _may_be_id(kind):
            found["id"] = name == claims.id_column
        if spec.label_column is None and is_named_like_a_label(name):
            found["label"] = is_found_label
            if spec.features is None and not is_found_label:
                found["second_label"] = column.reason == SECOND_LABEL
        if spec.features is None and kind.use == "text":
            found["repeats"] = name in claims.redundant
    return traits


def _settled(held: Mapping[str, Reading], trait: Trait) -> dict[str, bool]:
    """Return whether each column has this trait, where its series has settled that."""
    return {name: reading.traits[trait] for name, reading in held.items() if trait in reading.traits}


def _find_claims(
    table: Table,
    spec: Spec,
    profiles: Mapping[str, ColumnProfile],
    declared: Mapping[str, Kind],
    held: Mapping[str, Reading],
    warnings: list[Problem],
) -> _Claims:
    names = table.frame.columns
    if spec.features is None:
        requested = {*spec.numeric, *spec.categorical, *spec.text, *spec.vector}
    else:
        requested = set(spec.features)
    # To ignore a nested column is to ignore its fields.
    nested = [name for name in spec.ignore if name in profiles and profiles[name].kind == kinds.NESTED]
    prefixes = tuple(f"{name}." for name in nested)
    ignored = set(spec.ignore)
    ignored.update(name for name in names if name.startswith(prefixes) and name not in requested)
    claimed = requested | ignored | {spec.id_column, spec.label_column}
    unclaimed = {name: profile for name, profile in profiles.items() if name not in claimed}
    has_actor = any(map(names_an_actor, names))
    label = spec.label_column or find_label(unclaimed, has_actor, _settled(held, "label"), warnings)
    truth = None
    if label is not None and label in profiles:
        unclaimed.pop(label, None)
        classes, _ = convert(profiles[label].values, "category", table.options)
        truth = unify_spellings(classes)
    id_column = spec.id_column or _find_id(unclaimed, _settled(held, "id"))
    # A text does not repeat the address that was taken from it.
    addresses = [name for name, kind in declared.items() if kind == kinds.IP_ADDRESS]
    redundant = _redundant_texts(table, profiles, unclaimed, [label, *addresses], _settled(held, "repeats"))
    second_labels = _settled(held, "second_label")
    return _Claims(
        has_actor, requested, ignored, unclaimed, id_column, label, truth, redundant, second_labels
    )


def _choose_role(
    name: str, profile: ColumnProfile, spec: Spec, claims: _Claims, warnings: list[Problem]
) -> tuple[Role, str]:
    """Return a column's role and the reason for it, and add to `warnings`. The first rule to fit wins."""
    kind = profile.kind
    is_requested = name in claims.requested
    if name == claims.id_column and not _id_is_also_feature(name, kind, spec):
        return "id", "Named in `id_column`." if spec.id_column else "A unique id for each row."
    if name == claims.label:
        return "label", "Named in `label_column`." if spec.label_column else "Named like a label."
    if name in claims.ignored:
        return "ignored", NAMED_IN_IGNORE
    if spec.features is not None and not is_requested:
        return "ignored", "Not named in `features`."
    if profile.is_uniform:
        warnings += profile.vector_warnings
        if is_requested:
            warnings.append(in_columns.constant_feature(column=name, reason=kind.reason))
        return "ignored", kind.reason
    if kind.name == "vector":
        warnings += profile.vector_warnings
        return "feature" if kind.use else "ignored", kind.reason
    settled = claims.second_labels.get(name)
    if not is_requested and is_held_out(profile, claims.truth, claims.has_actor, settled, warnings):
        return "ignored", SECOND_LABEL
    if name in claims.redundant:
        return "ignored", "It only repeats the other columns."
    if kind.use:
        return "feature", kind.reason
    if is_requested:
        return "feature", "Named in `features`."
    return "ignored", kind.reason


def _id_is_also_feature(name: str, kind: Kind, spec: Spec) -> bool:
    """Return whether the id is text worth clustering on, such as a list of domains, and may be used so."""
    is_allowed = spec.id_column is None or name in spec.text
    return is_allowed and kind.use == "text" and spec.features is None


def _use_on_request(profile: ColumnProfile) -> Use:
    """Return how a column serves when the caller asks for one that would have been ignored."""
    if profile.kind in (kinds.TIMESTAMP, kinds.ROW_NUMBER) and profile.values.dtype != pl.String:
        return "number"
    return "category"


def _as_feature(
    name: str, profile: ColumnProfile, use: Use, table: Table, warnings: list[Problem]
) -> pl.Series:
    """Return the column converted for its use, and add a warning if its cells are too long."""
    if profile.kind.name == "vector":
        return profile.values
    cells = table.frame[name] if use == "list" else profile.values
    feature, problems = convert(cells, use, table.options)
    warnings += [
        problem for problem in problems if problem.is_a(in_columns.text_cut) and problem not in warnings
    ]
    return feature


def _redundant_texts(
    table: Table,
    profiles: Mapping[str, ColumnProfile],
    unclaimed: Mapping[str, ColumnProfile],
    not_compared: Collection[str | None],
    settled: Mapping[str, bool],
) -> set[str]:
    """Return the text columns that say no more than shorter ones do, of which at least one is a feature."""
    frame = table.frame
    texts = [name for name, profile in unclaimed.items() if profile.kind.use == "text"]
    lengths = {}
    for name in texts[:_MAX_COMPARED_COLUMNS]:
        if frame[name].dtype == pl.String:
            lengths[name] = frame[name].str.len_bytes().sum()
    comparable = [
        name
        for name in frame.columns[:_MAX_COMPARED_COLUMNS]
        if name not in not_compared and profiles[name].kind.name != "vector"
    ]
    redundant = {name for name in texts if settled.get(name)}
    shortest_first = sorted(lengths, key=lengths.__getitem__)
    for name in reversed(shortest_first):
        if name in settled:
            continue
        others = [other for other in comparable if other != name and other not in redundant]
        shorter = [other for other in others if lengths.get(other, 0) <= lengths[name]]
        has_feature = any(other not in unclaimed or unclaimed[other].kind.use for other in shorter)
        if has_feature and repeats_others(frame, name, shorter):
            redundant.add(name)
    return redundant


def _find_id(unclaimed: Mapping[str, ColumnProfile], settled: Mapping[str, bool]) -> str | None:
    """Return the column that has a different identifier in every row, preferring one that is named so."""
    for name, is_id in settled.items():
        if is_id and name in unclaimed:
            return name
    candidates = [
        name for name, profile in unclaimed.items() if _may_be_id(profile.kind) and name not in settled
    ]
    candidates.sort(key=lambda name: (name.lower() != "id", not names_an_id(name)))
    for name in candidates:
        profile = unclaimed[name]
        if not profile.missing and profile.values.n_unique() == len(profile.values):
            return name
    return None


def _may_be_id(kind: Kind) -> bool:
    return kind.name in ("identifier", "hash") or kind == kinds.NAMES


def _no_features(columns: list[Column], table: Table, warnings: list[Problem]) -> InputError:
    if table.frame.height == 1:
        return in_columns.single_row_table()
    return in_columns.no_column_is_a_feature(
        kinds=dict(Counter(column.kind for column in columns).most_common()),
        reasons={column.name: column.reason for column in columns[:_SHOWN_REASONS]},
        vector_warnings=[warning.message for warning in warnings if warning.code == "unusable_vectors"],
    )
