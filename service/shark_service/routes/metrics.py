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


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Context) -> PlainTextResponse:
    """The queue, recent jobs, the workers and this process's requests, in Prometheus's text format."""
    text = generate_latest(_Shared(service)) + generate_latest(REGISTRY)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Shared:
    service: Service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = list(_gauges(self.service))
        except UnavailableError:
            gauges = []
        yield GaugeMetricFamily("shark_database_up", "1 if the database answers.", int(bool(gauges)))
        yield from gauges


def _gauges(service: Service) -> Iterator[GaugeMetricFamily]:
    now = statistics.read(service.store, RECENT_SECONDS)
    yield GaugeMetricFamily("shark_workers", "Live worker processes.", service.runner.live())
    yield GaugeMetricFamily(
        "shark_queue_age_seconds", "Age of the oldest queued job.", now.oldest_queued_seconds
    )
    yield _by("status", "shark_jobs", "Unfinished jobs.", {name: now.unfinished[name] for name in UNFINISHED})
    yield _by("status", "shark_units", "Their units of work.", {name: now.units[name] for name in UNFINISHED})
    ended = {name: now.ended[name] for name in ("succeeded", "failed", "canceled")}
    yield _by("status", "shark_recent_jobs", f"Jobs that ended {_RECENT}.", ended)
    yield _by("code", "shark_recent_failures", f"Jobs that failed {_RECENT}.", now.failures)
    for name, seconds in (("wait", now.waits), ("run", now.runs)):
        quantiles = {str(q): float(np.quantile(seconds, q)) for q in (0.5, 0.9, 0.99, 1) if seconds}
        meaning = f"The {name} of jobs that succeeded {_RECENT}."
        yield _by("quantile", f"shark_recent_{name}_seconds", meaning, quantiles)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
