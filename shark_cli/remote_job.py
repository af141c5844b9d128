"""A job that the command starts on a server, or waits for."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from shark_cli.outputs import Outputs
from shark_cli.printing import print_note
from shark_cli.progress import progress_bar
from shark_cli.remote import connected
from shark_client import ClientError, Job


def run_on_server(url: str, files: list[Path], fields: dict[str, Any], outputs: Outputs) -> dict[str, Any]:
    """Return the job's result with its `job_id`, once the outputs are written. Ctrl-C cancels the job."""
    with connected(url) as client:
        with progress_bar("uploading" if files else "listing"):
            job = client.submit(files or None, **fields)
        try:
            print_note(f"Job {job.id}")
            wait_for(job)
        except KeyboardInterrupt:
            with suppress(ClientError):
                job.cancel()
            raise
        with progress_bar("downloading"):
            _save(job, outputs)
            return {"job_id": job.id, **job.result()}


def wait_for(job: Job) -> None:
    """Return once the job has succeeded, and show its progress meanwhile."""
    with progress_bar("waiting") as listener:
        job.wait(on_progress=lambda percent, stage: listener(percent / 100, stage))


def _save(job: Job, outputs: Outputs) -> None:
    if outputs.labels:
        job.save_labels(outputs.labels, **outputs.label_options)
    if outputs.report:
        job.report(outputs.report)
    if outputs.rules:
        rules = job.rules(outputs.rule_format)
        outputs.rules.write_text(rules if isinstance(rules, str) else json.dumps(rules), encoding="utf-8")
    if outputs.model:
        outputs.model.write_text(json.dumps(job.model()), encoding="utf-8")
