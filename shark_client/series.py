"""A series on a service, and the names and verdicts on what it remembers."""

from typing import Any, Self

from shark_client.forms import json_request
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
        """Return the clusters and novelties that it remembers."""
        return list(self._transport.json("GET", f"{self._path}/clusters"))

    def mark(self, key: str, /, **fields: str | None) -> dict[str, Any]:
        """Set the `name`, `note` or `verdict` of a cluster or novelty. None clears one."""
        path = f"{self._path}/clusters/{segment(key)}"
        return dict(self._transport.json("PATCH", path, **json_request(fields)))

    def delete(self) -> None:
        self._transport.read("DELETE", self._path)
