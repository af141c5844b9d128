"""Which columns a roll-up derives, chosen from the kinds of the source columns, and their roles."""

from collections.abc import Collection, Mapping

import polars as pl

from shark_engine.columns import kinds
from shark_engine.columns.kinds import Kind, Use
from shark_engine.columns.names import names_a_label
from shark_engine.columns.roles import Roles
from shark_engine.spec import Spec
from shark_engine.tables.typing.vectors import commonest_length
from shark_engine.transform.grouping import TIMING_COLUMNS, Rollup
from shark_engine.transform.time_parts import PARTS
from shark_engine.transform.window_lengths import window_seconds

_TYPE_FIELDS = ("categorical", "numeric", "text", "vector")
#: The suffixes of the columns that are derived from one column of the source rows.
SUFFIXES = ("template", "ip", *PARTS)
ROLE_FIELDS = ("ignore", *_TYPE_FIELDS)
#: What every group may have, even where a source column has the same name.
GROUP_COLUMNS = ("window_start", "events", *TIMING_COLUMNS)
_REASONS = {
    "events": "The events in the group.",
    "span_seconds": "From the group's first event to its last.",
    "gap_seconds": "The median gap between the group's events.",
    "regularity": "0 for chance arrivals or too few events, 1 for clockwork.",
    "sum": "The sum of {!r}.",
    "median": "The median of {!r}.",
    "mean": "The mean vector of {!r}.",
    "distinct": "How many values of {!r} the group has.",
    "top": "The group's commonest {!r}.",
}
#: The suffixes of the columns that a roll-up derives from another.
MEASURES = tuple(name for name in _REASONS if name not in GROUP_COLUMNS)
#: With more distinct ids than this share of its cells, a group's count of them only repeats `events`.
_MAX_DISTINCT_SHARE = 0.9


def may_be_derived(name: str, sources: Collection[str]) -> bool:
    """Return whether a roll-up of these source columns could have a column of this name."""
    source, _, measure = name.rpartition(".")
    stem, _, suffix = source.rpartition(".")
    is_known = source in sources or (suffix in SUFFIXES and stem in sources)
    return name in GROUP_COLUMNS or (measure in MEASURES and is_known)


def source_spec(spec: Spec, sources: Collection[str]) -> Spec:
    """Return what a grouped job's spec says of the source columns."""
    update: dict[str, list[str] | None] = {"features": None}
    for field in ROLE_FIELDS:
        update[field] = [name for name in getattr(spec, field) if name in sources]
    for field in ("id_column", "label_column"):
        if getattr(spec, field) not in sources:
            update[field] = None
    return spec.model_copy(update=update)


def plan_rollup(
    frame: pl.DataFrame, roles: Roles, spec: Spec, time: list[str], actors: Collection[str], zone: str | None
) -> tuple[Rollup, dict[str, Use]]:
    """Return the roll-up, and how the columns that it needs are read. `roles` are the source columns'."""
    uses: dict[str, Use] = {}
    carried = []
    skipped = {*spec.group_by, *time, *spec.ignore}
    features = set(spec.features or ())
    for column in roles.columns:
        name = column.name
        kind = roles.kinds[name]
        if name in skipped or kind.name == "list":
            continue
        is_usable_constant = column.kind == "constant" and kind.use and not names_a_label(name)
        if kind.name == "vector":
            if name in roles.uses:
                uses[name] = "vector"
        elif column.role == "label":
            carried.append(name)
        elif name in roles.uses or is_usable_constant:
            uses[name] = "number" if roles.uses.get(name, kind.use) == "number" else "category"
        elif name in actors or name in features or _values_recur(frame[name], kind):
            uses[name] = "category"
    with_roles = {column.name for column in roles.columns}
    derived_unasked = [name for name in actors if name not in with_roles]
    uses |= dict.fromkeys(derived_unasked, "category")
    rollup = Rollup(
        keys=list(dict.fromkeys(spec.group_by)),
        window=None if spec.window is None else window_seconds(spec.window),
        zone=zone,
        keeps_empty=spec.window is not None and not spec.group_by,
        timed=bool(time),
        eased=True,
        amounts=[name for name, use in uses.items() if use == "number"],
        levels=[name for name, use in uses.items() if use == "category"],
        vectors={name: commonest_length(roles.features[name]) for name in uses if uses[name] == "vector"},
        carried=carried,
    )
    return rollup, uses


def _values_recur(column: pl.Series, kind: Kind) -> bool:
    """Return whether it names things that come up again, so that their count says more than `events`."""
    if kind.name in ("ip_address", "mac_address", "port"):
        return True
    return kind.name in ("identifier", "hash") and column.n_unique() <= _MAX_DISTINCT_SHARE * column.count()


def derived_kinds(rollup: Rollup, source: Roles) -> dict[str, Kind]:
    """Return the kind of each of the groups' columns, given the roles of the source columns."""
    keys = {*rollup.keys, "window_start"}
    with_roles = {column.name for column in source.columns}
    derived = {}
    for name, origin in rollup.sources.items():
        if name in keys:
            derived[name] = Kind(source.kinds.get(name, kinds.TIMESTAMP).name, None, "A key of the groups.")
        elif name in rollup.carried:
            derived[name] = kinds.CATEGORY
        else:
            derived[name] = _measure_kind(name, origin, source, is_asked=origin in with_roles)
    return derived


def _measure_kind(name: str, origin: str | None, source: Roles, *, is_asked: bool) -> Kind:
    """Return the kind of a measure. Its origin `is_asked` unless it is an address that was found in text."""
    measure = name.rpartition(".")[2]
    reason = _REASONS[measure].format(origin)
    if measure == "top" and origin:
        return _top_kind(source.kinds[origin], source.uses.get(origin), reason)
    if origin and not is_asked and source.kinds[origin] == kinds.IP_ADDRESS:
        return Kind("number", None, f"{reason} It is a feature only if it is named.")
    if measure == "mean":
        return kinds.VECTOR._replace(reason=reason)
    if measure == "sum" and origin and source.kinds[origin].name == "age_days":
        return Kind("number", None, "A sum of ages says no more than `events` and their median.")
    if measure == "sum" and origin not in source.uses:
        return Kind("number", None, f"{origin!r} is constant, so its sum repeats `events`.")
    return Kind("number", "number", reason)


def _top_kind(source_kind: Kind, source_use: Use | None, reason: str) -> Kind:
    """Return the kind of a group's commonest value. It is a feature if its source has a few levels."""
    if source_use in ("category", "boolean") or source_kind == kinds.TEMPLATE:
        return Kind(source_kind.name, "category", reason)
    if source_use in kinds.CYCLES:
        return Kind(source_kind.name, source_use, reason)
    if source_use is None:
        reason += f" {source_kind.reason}"
    return Kind(source_kind.name, None, reason)


def group_spec(spec: Spec, sources: Mapping[str, str | None], group_kinds: Mapping[str, Kind]) -> Spec:
    """Return what the spec says of the groups. A source column in `features` stands for its measures."""
    of_groups = source_spec(spec, sources)
    update: dict[str, list[str] | None] = {}
    keys = set(spec.group_by)
    for field in _TYPE_FIELDS:
        update[field] = [name for name in getattr(of_groups, field) if name not in keys]
    if spec.features is not None:
        named = set(spec.features)
        ignored = set(spec.ignore)
        features = []
        for name, origin in sources.items():
            is_implied = origin in named and group_kinds[name].use and name not in ignored
            if name in named or is_implied:
                features.append(name)
        update["features"] = features
    return of_groups.model_copy(update=update)
