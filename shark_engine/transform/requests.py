"""Which columns a spec names, and which of those must first be derived from the table's own."""

from collections.abc import Collection, Iterable

from shark_engine.spec import Spec
from shark_engine.transform.conditions import condition_columns
from shark_engine.transform.derived import MEASURES, ROLE_FIELDS


def is_grouped(spec: Spec) -> bool:
    return bool(spec.group_by) or spec.window is not None


def named_columns(spec: Spec) -> dict[str, list[str]]:
    """Return the columns in each field that may name derived ones too, apart from `group_by`."""
    named = {field: condition_columns(getattr(spec, field) or {}) for field in ("where", "exclude")}
    named |= {field: getattr(spec, field) or [] for field in ("features", *ROLE_FIELDS)}
    for field in ("id_column", "label_column"):
        if getattr(spec, field):
            named[field] = [getattr(spec, field)]
    return named


def requested_derived(spec: Spec, sent: Collection[str], suffixes: Collection[str]) -> list[str]:
    """Return the derived columns with these suffixes that the spec names anywhere."""
    names = list(spec.group_by)
    for named in named_columns(spec).values():
        names += named
    return derived_among(names, sent, suffixes)


def derived_among(names: Iterable[str], sent: Collection[str], suffixes: Collection[str]) -> list[str]:
    """Return each `SOURCE.SUFFIX` that is named, alone or in a column of groups, and was not sent."""
    sent = set(sent)
    requested = []
    for name in names:
        stem, _, measure = name.rpartition(".")
        derived = stem if measure in MEASURES else name
        source, _, suffix = derived.rpartition(".")
        if suffix in suffixes and source in sent and derived not in sent and name not in sent:
            requested.append(derived)
    return list(dict.fromkeys(requested))
