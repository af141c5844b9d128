"""The name, note and verdict that a series has for a group now. A result has those of its own day."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from shark_engine.result import Group, Result
from shark_store import series
from shark_store.errors import NotFoundError
from shark_store.rows import GroupRow, JobRow
from shark_store.store import Store

AnyGroup = TypeVar("AnyGroup", bound=Group)


def remembered_groups(store: Store, job: JobRow) -> dict[str, GroupRow]:
    """Return by key the groups of the job's series, or none if there is no such series."""
    if not job.series:
        return {}
    try:
        series_row = series.get(store, job.series, job.owner)
    except NotFoundError:
        return {}
    return {group.key: group for group in series.groups(store, series_row)}


def with_present_marks(group: AnyGroup, remembered: Mapping[str, GroupRow]) -> AnyGroup:
    """Return the group as the series has marked it. One that the series has forgotten stays as it is."""
    marked = remembered.get(group.key)
    if marked is None:
        return group
    return group.model_copy(update={"name": marked.name, "note": marked.note, "verdict": marked.verdict})


def marked_result(result: Result, remembered: Mapping[str, GroupRow]) -> Result:
    """Return the result with the present marks on all its groups."""
    lists: dict[str, Sequence[Group]] = {
        "clusters": result.clusters,
        "novelties": result.novelties,
        "recurring": result.recurring,
    }
    marked = {name: [with_present_marks(one, remembered) for one in groups] for name, groups in lists.items()}
    return result.model_copy(update=marked)
