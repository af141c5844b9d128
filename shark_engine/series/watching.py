"""The groups whose rows a series looks for one by one in every job: those that people have judged."""

from collections.abc import Mapping, Sequence

import polars as pl

from shark_engine.kernels.arrays import I32
from shark_engine.messages import in_jobs
from shark_engine.problem import Problem
from shark_engine.result import Novelty
from shark_engine.series.cells import plain_name
from shark_engine.series.memory import RememberedGroup
from shark_engine.series.past import Past
from shark_engine.series.recognition import UNMATCHED, recognised
from shark_engine.series.samples import is_novelty_key
from shark_engine.series.space import Space
from shark_engine.series.wording import when_known


def watched_groups(past: Past) -> list[RememberedGroup]:
    return [group for group in past.groups.values() if _is_watched(group, past)]


def _is_watched(group: RememberedGroup, past: Past) -> bool:
    if is_novelty_key(group.key):
        return bool(group.name or group.note or group.verdict)
    # The rows of the previous job's clusters are known anyway, so a benign one of those needs no watching.
    in_previous_job = group.key in past.memory.info.sizes
    return group.is_bad or (group.verdict == "benign" and not in_previous_job)


def recognise(space: Space, samples: pl.DataFrame, watched: Sequence[RememberedGroup], radius: float) -> I32:
    """Return each new row's place among the `watched`, whose `samples` are the space's last old rows."""
    keys = [group.key for group in watched]
    owners = samples["key"].replace_strict(keys, range(len(keys)), return_dtype=pl.Int32).cast(pl.Int32)
    return recognised(space, len(space.old) - samples.height, owners.to_numpy(), watched, radius)


def with_bad_clusters(
    places: I32, labels: I32, cluster_keys: Sequence[str], watched: Sequence[RememberedGroup]
) -> I32:
    """Return the places with every row of each cluster that was judged bad, like its sample or not."""
    places = places.copy()
    bad_places = {group.key: place for place, group in enumerate(watched) if group.is_bad}
    for cluster, key in enumerate(cluster_keys):
        if key in bad_places:
            places[(labels == cluster) & (places == UNMATCHED)] = bad_places[key]
    return places


def occurring_again(group: RememberedGroup, size: int) -> Novelty:
    fields = group._replace(summary=when_known(group.summary))._asdict()
    return Novelty(**fields, size=size, score=0, examples=[])


def listed_and_recurring(found: Sequence[Novelty], job_id: str) -> tuple[list[Novelty], list[Novelty]]:
    """Return the groups that a result lists, in its order, and the others that have rows.

    It lists those that were judged bad, the malicious and the large first, and then this job's new ones.
    """
    present = [group for group in found if group.size]
    bad = [group for group in present if group.verdict in ("suspicious", "malicious")]
    bad.sort(key=lambda group: (group.verdict, -group.size))
    listed = bad + [group for group in present if group.first_job_id == job_id]
    keys = {group.key for group in listed}
    return listed, [group for group in present if group.key not in keys]


def lacking_columns(samples: pl.DataFrame, cells: pl.DataFrame) -> dict[str, list[str]]:
    """Return, by key, the columns that a group's first row had and that these cells cannot compare."""
    lacking_by_key = {}
    for row in samples.filter(pl.col("key").is_first_distinct()).iter_rows(named=True):
        had = [name for name, cell in row.items() if ":" in name and cell is not None]
        compared = {plain_name(name) for name in had if name in cells}
        lacking = [name for name in dict.fromkeys(map(plain_name, had)) if name not in compared]
        if lacking:
            lacking_by_key[row["key"]] = lacking
    return lacking_by_key


def uncertain_verdicts(lacking: Mapping[str, list[str]], matched: Sequence[str], past: Past) -> list[Problem]:
    """Return a warning for each judged group among those `matched` that lacked some of its columns."""
    return [
        in_jobs.verdict_uncertain(key=key, lacking=columns)
        for key, columns in lacking.items()
        if key in matched and past.groups[key].verdict
    ]
