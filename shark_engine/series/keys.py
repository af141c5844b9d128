"""Gives a job's clusters the keys, names and verdicts that they had in earlier jobs."""

from collections.abc import Sequence

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_jobs
from shark_engine.model import Model
from shark_engine.problem import Problem
from shark_engine.result import Changes, Result
from shark_engine.series.cells import to_features
from shark_engine.series.past import Past
from shark_engine.series.samples import cluster_samples
from shark_engine.series.tracking import carry_keys


def inherit_keys(
    result: Result, model: Model, samples: Sequence[pl.DataFrame], past: Past, job_id: str
) -> list[Problem]:
    """Change the clusters of the result and the model, and return any warning. Each has its `samples`."""
    warnings = []
    if past.memory.info.sizes or cluster_samples(past.memory.samples, past.groups).height:
        try:
            result.changes = _track(result, model, samples, past, job_id)
        except InputError as error:  # a clustering is worth having even with nothing to compare it with
            warnings.append(in_jobs.not_tracked(cause=error.detail))
    for in_model in model.clusters:
        cluster = result.clusters[in_model.id]
        in_model.key = cluster.key
        known = past.groups.get(cluster.key)
        if known:
            cluster.name = known.name
            cluster.note = known.note
            cluster.verdict = known.verdict
    return warnings


def _track(result: Result, model: Model, samples: Sequence[pl.DataFrame], past: Past, job_id: str) -> Changes:
    sizes = past.memory.info.sizes
    remembered = cluster_samples(past.memory.samples, [*past.groups, *sizes])
    features = to_features(remembered, model.uses)
    keys = remembered["key"].to_numpy()
    before = {}
    for key in dict.fromkeys(keys):
        before[key] = features.filter(keys == key) if features.width else features
    now = [to_features(cells, model.uses) for cells in samples]
    encoders = [encoder for encoder in model.features if encoder.name in now[0]]
    return carry_keys(result.clusters, now, encoders, before, sizes, job_id)
