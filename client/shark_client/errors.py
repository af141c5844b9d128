"""What the client raises."""

from typing import Any


class ClientError(Exception):
    """The base of the client's errors."""


class ProblemError(ClientError):
    """The service answered with a problem. Compare `code`; `detail` gives the cause and the remedy."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.row: int | None = problem.get("row")
        self.column: str | None = problem.get("column")

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class JobFailedError(ProblemError):
    """A job ended without a result: it failed, or it was canceled."""

    def __init__(self, problem: dict[str, Any], job_id: str) -> None:
        super().__init__(problem)
        self.args = (problem, job_id)
        self.job_id = job_id


class UnreachableError(ClientError, ConnectionError):
    """No answer came, or the answer was not a SHARK service's."""


class WaitTimeoutError(ClientError, TimeoutError):
    """The job or batch did not end in the time given. It goes on."""

    def __init__(self, job_id: str) -> None:
        super().__init__(job_id)
        self.job_id = job_id

    def __str__(self) -> str:
        return f"{self.job_id} has not ended yet. Wait again, or cancel it."
