"""Figures for Prometheus."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily

from shark_service.context import Context, Service
from shark_store import statistics
from shark_store.errors import UnavailableError
from shark_store.schema import UNFINISHED

router = APIRouter(tags=["health"])
RECENT_SECONDS = 900
_RECENT = f"in the last {RECENT_SECONDS // 60} minutes"
_QUANTILES = (0.5, 0.9, 0.99, 1)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Context) -> PlainTextResponse:
    """The queue, recent jobs, the workers and this process's requests, in Prometheus's text format."""
    text = generate_latest(_SharedCollector(service)) + generate_latest(REGISTRY)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _SharedCollector:
    """The figures that come from the database and the runner, and not from this process."""

    service: Service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = list(_gauges(self.service))
        except UnavailableError:
            gauges = []
        yield GaugeMetricFamily("shark_database_up", "1 if the database answers.", 1 if gauges else 0)
        yield from gauges


def _gauges(service: Service) -> Iterator[GaugeMetricFamily]:
    figures = statistics.read(service.store, RECENT_SECONDS)
    jobs = {status: figures.unfinished[status] for status in UNFINISHED}
    units = {status: figures.units[status] for status in UNFINISHED}
    ended = {status: figures.ended[status] for status in ("succeeded", "failed", "canceled")}
    yield GaugeMetricFamily("shark_workers", "Live worker processes.", service.runner.live())
    yield GaugeMetricFamily(
        "shark_queue_age_seconds", "Age of the oldest queued job.", figures.oldest_queued_seconds
    )
    yield _gauge_by("status", "shark_jobs", "Unfinished jobs.", jobs)
    yield _gauge_by("status", "shark_units", "Their units of work.", units)
    yield _gauge_by("status", "shark_recent_jobs", f"Jobs that ended {_RECENT}.", ended)
    yield _gauge_by("code", "shark_recent_failures", f"Jobs that failed {_RECENT}.", figures.failures)
    for phase, seconds in (("wait", figures.waits), ("run", figures.runs)):
        quantiles = {}
        if seconds:
            quantiles = {str(level): float(np.quantile(seconds, level)) for level in _QUANTILES}
        meaning = f"The {phase} of jobs that succeeded {_RECENT}."
        yield _gauge_by("quantile", f"shark_recent_{phase}_seconds", meaning, quantiles)


def _gauge_by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
