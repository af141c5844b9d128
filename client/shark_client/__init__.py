"""A Python client for the SHARK service."""

from shark_client.batch import Batch
from shark_client.client import Client
from shark_client.errors import ClientError, JobFailedError, ProblemError, UnreachableError, WaitTimeoutError
from shark_client.job import Job, PredictedRows, Prediction
from shark_client.series import Series

__all__ = [
    "Batch",
    "Client",
    "ClientError",
    "Job",
    "JobFailedError",
    "PredictedRows",
    "Prediction",
    "ProblemError",
    "Series",
    "UnreachableError",
    "WaitTimeoutError",
]
