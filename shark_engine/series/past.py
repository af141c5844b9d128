"""What a job is held against: its series, or the one job that it names as the previous."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from shark_engine.problem import Problem
from shark_engine.results.stored import StoredJob
from shark_engine.series.cells import with_vectors
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.memory import Memory, RememberedGroup
from shark_engine.series.radius import radius_of
from shark_engine.series.samples import samples_of, with_latest_samples


@dataclass(frozen=True)
class Past:
    memory: Memory = field(default_factory=Memory)
    #: The samples of any other group are dropped.
    groups: Mapping[str, RememberedGroup] = field(default_factory=dict)
    jobs_kept: int = 30  # a row stays known for so many jobs
    warnings: Sequence[Problem] = ()


def past_of_job(job: StoredJob) -> Past:
    """Return what a series would know if this were its only job."""
    clusters = job.result.clusters
    columns = ComparedColumns.of(job.result, job.model)
    rows = JobRows.of(job.sample().converted_frame, job.sample_labels()["cluster"], columns)
    space = rows.space(Memory())
    memory = Memory().with_known_rows(rows.cells, np.arange(len(rows.labels)), space, radius_of(space), 1)
    sampled = rows.cluster_samples(job.map(), len(clusters))
    samples = samples_of(rows.cells, {cluster.key: sampled[cluster.id] for cluster in clusters})
    memory = with_latest_samples(memory, clusters, [], [samples])
    info = memory.info.model_copy(update={"keeps_spellings": job.model.format_version >= 3})
    return Past(
        Memory(info, with_vectors(memory.known), with_vectors(memory.samples)),
        {cluster.key: RememberedGroup(cluster.key, cluster.summary, "") for cluster in clusters},
    )
