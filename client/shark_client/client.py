"""The connection to a service, and the creation of jobs, batches and datasets."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any, Self

import httpx

from shark_client.batch import Batch
from shark_client.forms import form, idempotency_header, json_request, post_form
from shark_client.job import Job
from shark_client.series import Series
from shark_client.transport import Transport, segment

#: A service that is up accepts a connection at once, however long its answer then takes.
_CONNECT_SECONDS = 10


class Client:
    """A SHARK service at `url`.

    A request that gets no answer in `timeout` seconds, or a 429, 502, 503 or 504, is repeated up to
    `retries` times. Whatever creates something carries an idempotency key, so a repeat creates nothing.
    """

    def __init__(
        self, url: str, api_key: str | None = None, *, timeout: float = 120, retries: int = 5
    ) -> None:
        address = _parse_address(url)
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The API key holds characters that no key has. Copy it again.")
        if retries < 0 or timeout <= 0:
            raise ValueError("retries must be 0 or more, and timeout more than 0.")
        http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
        )
        self._transport = Transport(http, retries)

    def cluster(self, data: Any = None, /, **options: Any) -> Job:
        """Submit a job, and wait until it has succeeded."""
        return self.submit(data, **options).wait()

    def submit(self, data: Any = None, /, *, idempotency_key: str | None = None, **options: Any) -> Job:
        """Start a job on `data`, `dataset_id`, `source` or `parent_job_id`, with the API's job fields.

        `data` is a path, a folder, a list of paths, a file's bytes, a pandas or Polars DataFrame, an array
        or a list of rows.
        """
        return Job(self._transport, self._create("/v1/jobs", data, options, idempotency_key))

    def dry_run(self, data: Any = None, /, **options: Any) -> dict[str, Any]:
        """Return the column roles and the memory that `submit` would need, without storing anything."""
        _require_table(data, options)
        with form(data, options) as parts:
            return dict(self._transport.json("POST", "/v1/jobs", files=parts, params={"dry_run": True}))

    def upload(self, data: Any, /, *, idempotency_key: str | None = None, **options: Any) -> dict[str, Any]:
        """Store a table for several jobs, with its reader options. Pass its `id` as `dataset_id`."""
        return self._create("/v1/datasets", data, options, idempotency_key)

    def job(self, job_id: str) -> Job:
        """Return a job that was submitted earlier."""
        return Job(self._transport, self._transport.json("GET", f"/v1/jobs/{segment(job_id)}"))

    def jobs(self, *, limit: int | None = None, **filters: str | date | None) -> list[Job]:
        """Return the caller's jobs, newest first, and at most `limit`. The filters are the API's."""
        return [Job(self._transport, state) for state in self._list("/v1/jobs", limit, filters)]

    def submit_batch(
        self, jobs: Iterable[Mapping[str, Any]], /, *, idempotency_key: str | None = None, **options: Any
    ) -> Batch:
        """Start all of `jobs` or none. Each has job fields, with `dataset_id`, `source` or rows as `data`.

        The options are the batch's own `metadata` and `webhook`.
        """
        body = {"jobs": [dict(job) for job in jobs], **options}
        request = json_request(body, idempotency_header(idempotency_key))
        return Batch(self._transport, self._transport.json("POST", "/v1/batches", **request))

    def batch(self, batch_id: str) -> Batch:
        """Return a batch that was submitted earlier."""
        return Batch(self._transport, self._transport.json("GET", f"/v1/batches/{segment(batch_id)}"))

    def series(self, name: str) -> Series:
        """Return a series that a job with `series=name` has made."""
        return Series(self._transport, self._transport.json("GET", f"/v1/series/{segment(name)}"))

    def all_series(self, *, limit: int | None = None, **filters: str | date | None) -> list[Series]:
        """Return the caller's series, newest first. The filters are `search`, `since` and `until`."""
        return [Series(self._transport, state) for state in self._list("/v1/series", limit, filters)]

    def dataset(self, dataset_id: str) -> dict[str, Any]:
        """Return what `upload` returned for a dataset."""
        return dict(self._transport.json("GET", f"/v1/datasets/{segment(dataset_id)}"))

    def datasets(self, *, limit: int | None = None) -> list[dict[str, Any]]:
        """Return the caller's datasets, newest first."""
        return self._transport.pages("/v1/datasets", limit)

    def delete_dataset(self, dataset_id: str) -> None:
        self._transport.read("DELETE", f"/v1/datasets/{segment(dataset_id)}")

    def algorithms(self) -> list[dict[str, Any]]:
        """Return each algorithm, with its parameters and their defaults."""
        return list(self._transport.json("GET", "/v1/algorithms")["items"])

    def health(self) -> dict[str, Any]:
        """Return the `status` of a service whose process answers."""
        return dict(self._transport.json("GET", "/healthz"))

    def readiness(self) -> dict[str, Any]:
        """Return the `status` of a service that can run a job. If it cannot, a `ProblemError` says why."""
        return dict(self._transport.json("GET", "/readyz"))

    def metrics(self) -> str:
        """Return the service's metrics, in Prometheus's text format."""
        return self._transport.read("GET", "/metrics").decode()

    def sign_in(self) -> dict[str, str]:
        """Return the cookies that stand for the API key in a browser. A service without keys sets none."""
        self._transport.read("POST", "/v1/session")
        return dict(self._transport.http.cookies)

    def sign_out(self) -> None:
        """Drop the cookies that `sign_in` gave this client."""
        self._transport.read("DELETE", "/v1/session")

    def close(self) -> None:
        self._transport.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _list(
        self, path: str, limit: int | None, filters: Mapping[str, str | date | None]
    ) -> list[dict[str, Any]]:
        given = {name: str(value) for name, value in filters.items() if value is not None}
        return self._transport.pages(path, limit, **given)

    def _create(self, path: str, data: Any, options: dict[str, Any], key: str | None) -> dict[str, Any]:
        _require_table(data, options)
        return post_form(self._transport, path, data, options, key)


def _require_table(data: Any, options: Mapping[str, Any]) -> None:
    if data is None and not any(options.get(name) for name in ("dataset_id", "source", "parent_job_id")):
        raise TypeError(
            "There is no table. Give it first, or give a job a dataset_id, a source or a parent_job_id."
        )


def _parse_address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host:
            return address
    raise ValueError("The service's address must be a URL such as http://localhost:8000.")
