"""A job on a service, and everything that it can give."""

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Self

from shark_client.errors import JobFailedError
from shark_client.forms import form, json_request, post_form
from shark_client.labels import get_label_rows, get_label_table, label_query
from shark_client.polling import LONGEST_HOLD_SECONDS, poll
from shark_client.tables import Row, Table, table_of
from shark_client.transport import Transport

#: The service records no error for a canceled job, so this stands for one.
_CANCELED = {"status": 409, "code": "job_canceled", "detail": "The job was canceled."}


class Prediction(NamedTuple):
    labels: Table  # row, id, cluster, distance, anomaly, novel, unusual; a series adds more
    warnings: list[dict[str, Any]]


class PredictedRows(NamedTuple):
    labels: list[Row]
    warnings: list[dict[str, Any]]

    def with_table(self) -> Prediction:
        return Prediction(table_of(self.labels), self.warnings)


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
        hold_seconds = 1 if on_progress else LONGEST_HOLD_SECONDS
        for state in poll(self._transport, self._path, self.state, timeout, hold_seconds):
            self.state = state
            if on_progress:
                on_progress(state["progress"]["percent"], state["progress"]["stage"])
        if self.status != "succeeded":
            raise JobFailedError(self.state["error"] or dict(_CANCELED), self.id)
        return self

    def result(self) -> dict[str, Any]:
        if self.state.get("result"):  # a list leaves it out
            return dict(self.state["result"])
        return dict(self._transport.json("GET", f"{self._path}/result"))

    def labels(self, **filters: Any) -> Table:
        """Return a table with a row for each input row or group.

        Filters: `cluster` (an id or a key), `min_anomaly`, `where` (a condition), `sort`, `offset`, `limit`,
        `columns` (a list, or "*"), `unit`, `novelty`, `verdict` and `algorithm`.
        """
        return get_label_table(self._transport, f"{self._path}/labels", filters)

    def label_rows(self, **filters: Any) -> list[Row]:
        """Return what `labels` does as a list of dictionaries, whichever libraries are installed."""
        return get_label_rows(self._transport, f"{self._path}/labels", filters)

    def save_labels(self, path: str | os.PathLike[str], format: str = "csv", **filters: Any) -> None:
        """Write the labels to a file, without holding them in memory. A failed download leaves it alone."""
        query = label_query(filters, format)
        with TemporaryFile() as download:
            self._transport.send("GET", f"{self._path}/labels", download, params=query)
            download.seek(0)
            with Path(path).open("wb") as out:
                shutil.copyfileobj(download, out)

    def weights(self, algorithm: str | None = None) -> Table:
        """Return a table with a row for each column used, most relevant first."""
        query = _without_none({"algorithm": algorithm})
        return table_of(self._transport.json("GET", f"{self._path}/weights", params=query))

    def model(self) -> dict[str, Any]:
        return dict(self._transport.json("GET", f"{self._path}/model"))

    def rules(
        self, format: str = "json", cluster: int | str | None = None, dialect: str | None = None
    ) -> Any:
        """Return a list of `key` and `rule`; or text, for `sql`, `spl`, `kql`, `sigma` and `dsl`."""
        return get_rules(self._transport, self._path, format=format, cluster=cluster, dialect=dialect)

    def findings(self, format: str = "ocsf", index: str | None = None) -> Any:
        """Return a list of OCSF events; or for the formats `bulk` and `hec`, the bytes to send on."""
        query = _without_none({"format": format, "index": index})
        body = self._transport.read("GET", f"{self._path}/findings", params=query)
        return [json.loads(line) for line in body.splitlines()] if format == "ocsf" else body

    def predict(self, data: Any, /, **options: Any) -> Prediction:
        """Return the clusters of new rows, in any form that `submit` takes. The options are the reader's."""
        return self.predict_rows(data, **options).with_table()

    def predict_rows(self, data: Any, /, **options: Any) -> PredictedRows:
        """Return what `predict` does, with the labels as a list of dictionaries."""
        return post_prediction(self._transport, f"{self._path}/predict", data, options)

    def explain(
        self,
        row: int | None = None,
        *,
        record: Mapping[str, Any] | None = None,
        target_cluster: int | None = None,
        immutable: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """Return why an input row, or a new record, is in its cluster, and what would move it to another."""
        cells = None if record is None else dict(record)
        body = _without_none(
            {"row": row, "record": cells, "target_cluster": target_cluster, "immutable": immutable}
        )
        return dict(self._transport.json("POST", f"{self._path}/explain", **json_request(body)))

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report's HTML, and also write it to `path` if that is given."""
        page = self._transport.read("GET", f"{self._path}/report")
        if path is not None:
            Path(path).write_bytes(page)
        return page.decode()

    def open(self, cluster: int | str, /, *, idempotency_key: str | None = None, **options: Any) -> "Job":
        """Cluster the rows of one cluster or novelty again, and return that job once it has succeeded.

        `cluster` is an id or a key. The options are job fields, which override those that it inherits.
        """
        fields = options | {"parent_job_id": self.id, "parent_cluster": cluster}
        state = post_form(self._transport, "/v1/jobs", None, fields, idempotency_key)
        return Job(self._transport, state).wait()

    def cancel(self) -> Self:
        self.state = self._transport.json("POST", f"{self._path}/cancel")
        return self

    def delete(self) -> None:
        self._transport.read("DELETE", self._path)


def get_rules(transport: Transport, path: str, **options: Any) -> Any:
    """Return the rules of the job or series at this path."""
    text = transport.read("GET", f"{path}/rules", params=_without_none(options)).decode()
    return json.loads(text) if options["format"] == "json" else text


def post_prediction(transport: Transport, path: str, data: Any, options: Mapping[str, Any]) -> PredictedRows:
    """Post new rows to a job's or a series' `predict`, and return its answer."""
    with form(data, options) as parts:
        answer = transport.json("POST", path, files=parts)
    return PredictedRows(answer["items"], answer["warnings"])


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
