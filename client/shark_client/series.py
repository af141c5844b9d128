"""A series on a service, and the names and verdicts on what it remembers."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from shark_client.forms import json_request
from shark_client.job import PredictedRows, Prediction, get_rules, post_prediction
from shark_client.transport import Transport, segment


class Series:
    """`state` is the series as the service last described it."""

    def __init__(self, transport: Transport, state: dict[str, Any]) -> None:
        self._transport = transport
        self.state = state
        self.name: str = state["name"]
        self._path = f"/v1/series/{self.name}"

    def __repr__(self) -> str:
        return f"<Series {self.name}>"

    def refresh(self) -> Self:
        self.state = self._transport.json("GET", self._path)
        return self

    def jobs(self) -> list[dict[str, Any]]:
        """Return its jobs, newest first and without their results."""
        return self._transport.pages("/v1/jobs", series=self.name)

    def clusters(self) -> list[dict[str, Any]]:
        """Return the clusters, novelties and judged conditions that it remembers."""
        return list(self._transport.json("GET", f"{self._path}/clusters"))

    def mark(self, key: str, /, **fields: str | None) -> dict[str, Any]:
        """Set the `name`, `note` or `verdict` of a cluster, novelty or condition. None clears one."""
        path = f"{self._path}/clusters/{segment(key)}"
        return dict(self._transport.json("PATCH", path, **json_request(fields)))

    def judge(
        self,
        where: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        verdict: str,
        *,
        name: str | None = None,
        note: str | None = None,
    ) -> dict[str, Any]:
        """Give a verdict to the rows of later jobs that meet a condition, and return it with its `key`."""
        branches = dict(where) if isinstance(where, Mapping) else where
        given = {"where": branches, "verdict": verdict, "name": name, "note": note}
        body = {field: value for field, value in given.items() if value is not None}
        return dict(self._transport.json("POST", f"{self._path}/clusters", **json_request(body)))

    def rules(
        self,
        format: str = "json",
        cluster: str | None = None,
        dialect: str | None = None,
        verdict: str | Sequence[str] | None = None,
    ) -> Any:
        """Return what `Job.rules` does, for all that it remembers or for the groups with some verdicts."""
        return get_rules(
            self._transport, self._path, format=format, cluster=cluster, dialect=dialect, verdict=verdict
        )

    def forget(self, key: str) -> None:
        """Forget one cluster, novelty or condition, with its name, note and verdict."""
        self._transport.read("DELETE", f"{self._path}/clusters/{segment(key)}")

    def predict(self, data: Any, /, **options: Any) -> Prediction:
        """Return what `Job.predict` does, with each row's `key`, `name`, `novelty` and `verdict`."""
        return self.predict_rows(data, **options).with_table()

    def predict_rows(self, data: Any, /, **options: Any) -> PredictedRows:
        """Return what `predict` does, with the labels as a list of dictionaries."""
        return post_prediction(self._transport, f"{self._path}/predict", data, options)

    def delete(self) -> None:
        self._transport.read("DELETE", self._path)
