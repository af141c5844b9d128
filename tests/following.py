from shark_engine.job.context import Job
from shark_engine.job.run import run_here
from shark_engine.results.stored import StoredJob
from shark_engine.series.previous import past_of_job
from shark_engine.spec import Spec
from shark_engine.tables import from_frame


def following(past, table, **fields):
    """The outcome of a job that is held against this past."""
    return run_here(Job(Spec(**fields), id="job", past=lambda: past), table)


def after(folder, frame, **fields):
    """A job that has the one saved in `folder` as its previous job."""
    return following(past_of_job(StoredJob(folder.joinpath)), from_frame(frame), **fields)
