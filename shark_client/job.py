"""A job on a service, and everything that it can give."""

import io
import math
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Self

import polars as pl

from shark_client.errors import JobFailedError, WaitTimeoutError
from shark_client.forms import form, to_json
from shark_client.transport import Transport

_LONGEST_HOLD = 30  # seconds; proxies tend to drop a connection that is silent for 60
_LEAST_POLL = 0.2


class Prediction(NamedTuple):
    labels: pl.DataFrame  # row, id, cluster, distance, anomaly, novel, unusual
    warnings: list[dict[str, Any]]


class Job:
    """`state` is the job as the service last described it; `refresh` and `wait` update it."""

    def __init__(self, transport: Transport, state: dict[str, Any]) -> None:
        self._transport = transport
        self.state = state
        self.id: str = state["id"]
        self._path = f"/v1/jobs/{self.id}"

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.status}>"

    @property
    def status(self) -> str:
        return str(self.state["status"])

    def refresh(self) -> Self:
        self.state = self._transport.json("GET", self._path)
        return self

    def wait(
        self, timeout: float | None = None, on_progress: Callable[[float, str], None] | None = None
    ) -> Self:
        """Return once the job has succeeded. `on_progress` gets the percent and the stage every second."""
        longest = 1 if on_progress else _LONGEST_HOLD
        for state in polled(self._transport, self._path, self.state, timeout, longest):
            self.state = state
            if on_progress:
                on_progress(state["progress"]["percent"], state["progress"]["stage"])
        if self.status != "succeeded":
            canceled = {"status": 409, "code": "job_canceled", "detail": "The job was canceled."}
            raise JobFailedError(self.state["error"] or canceled, self.id)
        return self

    def result(self) -> dict[str, Any]:
        return dict(self.state["result"] or self._transport.json("GET", f"{self._path}/result"))

    def labels(self, **filters: Any) -> pl.DataFrame:
        """A row for each input row or group.

        Filters: `cluster` (an id or a key), `min_anomaly`, `where` (a condition), `sort`, `offset`, `limit`,
        `columns` (a list, or "*"), `unit`, `novelty`, `verdict` and `algorithm`.
        """
        query = _label_query(filters, "parquet")
        return pl.read_parquet(io.BytesIO(self._transport.read("GET", f"{self._path}/labels", params=query)))

    def save_labels(self, path: str | os.PathLike[str], format: str = "csv", **filters: Any) -> None:
        """Write the labels to a file, without holding them in memory. A failure leaves the file as it was."""
        query = _label_query(filters, format)
        with TemporaryFile() as whole:
            self._transport.send("GET", f"{self._path}/labels", whole, params=query)
            whole.seek(0)
            with Path(path).open("wb") as out:
                shutil.copyfileobj(whole, out)

    def weights(self, algorithm: str | None = None) -> pl.DataFrame:
        """A row for each column used, most relevant first."""
        query = _given({"algorithm": algorithm})
        return _frame(self._transport.json("GET", f"{self._path}/weights", params=query))

    def model(self) -> dict[str, Any]:
        return dict(self._transport.json("GET", f"{self._path}/model"))

    def rules(self, format: str = "json", cluster: int | str | None = None) -> Any:
        """A list of `key` and `rule`; or text, as `sql`, `spl`, `kql` or `sigma`."""
        query = _given({"format": format, "cluster": cluster})
        if format == "json":
            return self._transport.json("GET", f"{self._path}/rules", params=query)
        return self._transport.read("GET", f"{self._path}/rules", params=query).decode()

    def predict(self, data: Any, /, **options: Any) -> Prediction:
        """The clusters of new rows, in any form that `submit` takes. The options are the reader's."""
        with form(data, options) as parts:
            answer = self._transport.json("POST", f"{self._path}/predict", files=parts)
        return Prediction(_frame(answer["items"]), answer["warnings"])

    def explain(
        self,
        row: int | None = None,
        *,
        record: Mapping[str, Any] | None = None,
        target_cluster: int | None = None,
        immutable: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """Why an input row, or a new record, is in its cluster, and what would move it to another."""
        cells = None if record is None else dict(record)
        body = _given({"row": row, "record": cells, "target_cluster": target_cluster, "immutable": immutable})
        request = {"content": to_json(body), "headers": {"Content-Type": "application/json"}}
        return dict(self._transport.json("POST", f"{self._path}/explain", **request))

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report's HTML, which is also written to `path` if that is given."""
        page = self._transport.read("GET", f"{self._path}/report")
        if path is not None:
            Path(path).write_bytes(page)
        return page.decode()

    def open(self, cluster: int | str, /, *, idempotency_key: str | None = None, **options: Any) -> "Job":
        """Cluster the rows of one cluster or novelty again, and return that job once it has succeeded.

        `cluster` is an id or a key. The options are job fields, which override those that it inherits.
        """
        fields = options | {"parent_job_id": self.id, "parent_cluster": cluster}
        return Job(self._transport, create(self._transport, "/v1/jobs", None, fields, idempotency_key)).wait()

    def cancel(self) -> Self:
        self.state = self._transport.json("POST", f"{self._path}/cancel")
        return self

    def delete(self) -> None:
        self._transport.read("DELETE", self._path)


def create(
    transport: Transport, path: str, data: Any, options: Mapping[str, Any], key: str | None
) -> dict[str, Any]:
    """Post a form under an idempotency key, and return the job or dataset that it made."""
    headers = {"Idempotency-Key": key or str(uuid.uuid4())}
    with form(data, options) as parts:
        return dict(transport.json("POST", path, files=parts, headers=headers))


def polled(
    transport: Transport,
    path: str,
    state: dict[str, Any],
    timeout: float | None,
    longest: float = _LONGEST_HOLD,
) -> Iterator[dict[str, Any]]:
    """Each later state of a job or batch, until it is done."""
    give_up = time.monotonic() + (math.inf if timeout is None else timeout)
    longest = min(longest, (transport.http.timeout.read or 0) / 2)
    while not state["done"]:
        asked = time.monotonic()
        hold = int(max(0, min(longest, give_up - asked)))
        state = transport.json("GET", path, headers={"Prefer": f"wait={hold}"})
        yield state
        if not state["done"]:
            if time.monotonic() >= give_up:
                raise WaitTimeoutError(state["id"])
            time.sleep(max(0, asked + _LEAST_POLL - time.monotonic()))


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _label_query(filters: Mapping[str, Any], format: str) -> dict[str, Any]:
    query = _given(filters) | {"format": format}
    if not isinstance(query.get("where", ""), str):
        query["where"] = to_json(query["where"])
    return query


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None)
