"""Rows with all their cells, as the API gives them, for a table."""

import json
from typing import Any

from shark_engine.result import Cluster, Group
from shark_engine.results.export import LabelOptions, write_labels
from shark_engine.results.stored import StoredJob
from shark_service.report.view import JobView

Label = dict[str, Any]

#: A finding is read row by row. Of a cluster, a few rows are enough.
_ROWS_OF_FINDING = 100
_ROWS_OF_CLUSTER = 20


def read_rows(stored: StoredJob, options: LabelOptions) -> list[Label]:
    labels: list[Label] = json.loads(b"".join(write_labels(stored.labels(), options)))
    return labels


class SomeRows:
    """The first rows of each group, for the report."""

    def __init__(self, job: JobView) -> None:
        self._job = job

    def of(self, group: Group) -> list[Label]:
        job = self._job
        if job.result.sharding:  # to find a rare group's rows, every shard would have to be fetched
            return []
        if isinstance(group, Cluster):
            limit = min(_ROWS_OF_CLUSTER, job.rows_for_each_group)
            options = LabelOptions(cluster=group.id, columns=["*"], limit=limit)
        elif group.key in job.stored.layout.novelty_keys:
            limit = min(_ROWS_OF_FINDING, job.rows_for_each_group)
            options = LabelOptions(novelty=group.key, columns=["*"], limit=limit)
        else:
            return []
        is_no_more_than_typical = limit <= len(group.examples) < group.size
        return [] if is_no_more_than_typical else read_rows(job.stored, options)
