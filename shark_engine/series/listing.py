"""The groups that have rows in a job, as its result lists them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shark_engine.result import BAD_VERDICTS, Novelty
from shark_engine.series.findings import summary_now
from shark_engine.series.follow import Followed
from shark_engine.series.marking import Rank, Watch
from shark_engine.series.memory import RememberedGroup
from shark_engine.series.past import Past
from shark_engine.series.records import JobRecord
from shark_engine.series.wording import seen_again


class Listing(NamedTuple):
    novelties: list[Novelty]
    recurring: list[Novelty]
    unlisted: list[Novelty]  # harmless groups, whose rows carry their keys


def watched_novelties(followed: Followed, past: Past) -> list[Novelty]:
    """Return each watched group whose rows get its key, as yet without any figures."""
    record = followed.record
    novelties = []
    for place, watched in enumerate(followed.watch.groups):
        key = watched.key
        if key in record.omitted or not watched.gives_key:
            continue
        finding = followed.memory.records.findings.get(key)
        group = past.groups.get(key, RememberedGroup(key, "", record.id))
        summary = group.summary
        if finding:
            summary = summary_now(finding, np.flatnonzero(followed.marks.places == place), followed.compared)
        if key in record.seen_before:
            summary = seen_again(summary)
        novelty = Novelty(
            key=key,
            size=0,
            score=finding.score if finding else 0,
            summary=summary,
            evidence=[entry.model_copy() for entry in finding.evidence] if finding else [],
            examples=[],
            first_job_id=group.first_job_id,
            name=group.name,
            note=group.note,
            verdict=group.verdict,
        )
        novelties.append(novelty)
    return novelties


def listing_of(groups: Sequence[Novelty], watch: Watch, record: JobRecord) -> Listing:
    """Return the groups that have rows. The bad come first, the malicious and the large before others."""
    ranks = {group.key: group.rank for group in watch.groups}
    bad = []
    listing = Listing([], [], [])
    for group in sorted(groups, key=lambda group: (-group.score, group.key)):
        if not group.size:
            continue
        if group.verdict in BAD_VERDICTS:
            bad.append(group)
        elif ranks[group.key] == Rank.HARMLESS:
            listing.unlisted.append(group)
        elif group.key in record.recurring:
            listing.recurring.append(group)
        else:
            listing.novelties.append(group)
    bad.sort(key=lambda group: (group.verdict, -group.size))
    return listing._replace(novelties=bad + listing.novelties)
