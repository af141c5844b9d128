"""Jobs that were submitted together."""

from typing import Any, Self

from shark_client.job import Job
from shark_client.polling import poll
from shark_client.transport import Transport


class Batch:
    """`state` is the batch as the service last described it; `refresh`, `wait` and `cancel` update it."""

    def __init__(self, transport: Transport, state: dict[str, Any]) -> None:
        self._transport = transport
        self.state = state
        self.id: str = state["id"]
        self._path = f"/v1/batches/{self.id}"

    def __repr__(self) -> str:
        return f"<Batch {self.id} {self.counts}>"

    @property
    def counts(self) -> dict[str, int]:
        return dict(self.state["counts"])

    def refresh(self) -> Self:
        self.state = self._transport.json("GET", self._path)
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Return once every job has ended. Some may have failed: see `counts`."""
        for state in poll(self._transport, self._path, self.state, timeout):
            self.state = state
        return self

    def jobs(self) -> list[Job]:
        """Return its jobs as they are now, in the order in which they were given, less any deleted ones."""
        query = {"batch_id": self.id, "limit": len(self.state["job_ids"])}
        newest_first = self._transport.json("GET", "/v1/jobs", params=query)["items"]
        return [Job(self._transport, state | {"result": None}) for state in reversed(newest_first)]

    def cancel(self) -> Self:
        self.state = self._transport.json("POST", f"{self._path}/cancel")
        return self
