"""Storing an unfinished job, and the version of what it stores.

Checkpoints are never migrated. A worker drops one of another version, and starts its job again.
"""

import hashlib
from dataclasses import fields
from functools import cache

from shark_engine.algorithms.run import Run
from shark_engine.job.context import Job, Storage
from shark_engine.job.prepare import Description
from shark_engine.job.state import Checkpoint
from shark_engine.matrix import Matrix
from shark_engine.result import ENGINE_VERSION

#: Raise it when the files, the tasks' reports or their meaning change. A new field of a round, a run or a
#: matrix changes the version by itself.
_LAYOUT = 4


def save_checkpoint(job: Job, checkpoint: Checkpoint) -> str:
    """Write the checkpoint and the values that its round refers to, and return its key."""
    job.store_held()
    path, key = job.storage.work_folder().file(_file_name())
    path.write_text(checkpoint.model_dump_json(), encoding="utf-8")
    return key


def load_checkpoint(storage: Storage, key: str) -> Checkpoint | None:
    """Return the checkpoint, or None if another version of SHARK wrote it."""
    if not key.endswith(f"/{_file_name()}"):
        return None
    return Checkpoint.model_validate_json(storage.fetch(key).read_bytes())


@cache
def _file_name() -> str:
    schemas = [model.model_json_schema() for model in (Checkpoint, Description)]
    names = [field.name for stored in (Run, Matrix) for field in fields(stored)]
    digest = hashlib.sha256(repr((schemas, names)).encode()).hexdigest()[:8]
    return f"checkpoint-{_LAYOUT}.{ENGINE_VERSION}.{digest}.json"
