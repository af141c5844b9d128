"""The past of a job that names a previous job, and no series."""

from dataclasses import replace

import numpy as np

from shark_engine.results.stored import StoredJob
from shark_engine.series.cells import with_vectors
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.tally import Tally
from shark_engine.series.first_counts import first_counts
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.memory import Memory, RememberedGroup
from shark_engine.series.past import Past
from shark_engine.series.samples import samples_of, with_latest_samples


def past_of_job(job: StoredJob) -> Past:
    """Return what a series would know if this were its only job."""
    clusters = job.result.clusters
    kept = job.sample()
    rows = JobRows.of(
        kept, job.sample_labels()["cluster"], ComparedColumns.of(job.result, job.model, kept.frame)
    )
    compared = RowComparison(rows, Memory(), Memory().samples)
    memory = Memory().with_known_rows(
        rows.cells, np.arange(compared.height), compared.space, compared.radius, 1
    )
    sampled = rows.cluster_samples(job.map(), len(clusters))
    samples = samples_of(rows.cells, {cluster.key: sampled[cluster.id] for cluster in clusters})
    memory = with_latest_samples(memory, clusters, [], [samples])
    memory = replace(memory, known=with_vectors(memory.known), samples=with_vectors(memory.samples))
    memory.info.keeps_spellings = job.model.format_version >= 3
    if memory.info.keeps_spellings:  # otherwise its counts are taken from its known rows, as a series' are
        tally = Tally.of(compared.items, rows.table)
        clustered = sum(cluster.size for cluster in clusters)
        tally.items = tally.items.with_columns(tally.items["count"] * round(clustered / compared.height))
        memory = first_counts(memory, compared.items, tally, compared.paired)
        memory.info.rows = [clustered]
    return Past(
        memory, {cluster.key: RememberedGroup(cluster.key, cluster.summary, "") for cluster in clusters}
    )
