"""Messages about a job, its results and its series."""

from shark_engine.problem import warning


@warning("not_previewed")
def not_previewed() -> str:
    return "The file's first part takes more memory than a request may, so only a job will check it."


@warning("ignored_parameter")
def ignored_parameter(*, count: int, first: str) -> str:
    return f"The query parameter {first!r} was ignored. Reader options go in the form or body."


@warning("verdict_uncertain")
def verdict_uncertain(*, key: str, lacking: list[str]) -> str:
    names = ", ".join(repr(name[:100]) for name in lacking[:3])
    if len(lacking) > 3:
        names += " and others"
    return f"{key} was recognised without comparing {names}. Its verdict may cover other rows too."


@warning("not_tracked")
def not_tracked(*, cause: str) -> str:
    return f"{cause} All keys are new."


@warning("not_tracked")
def previous_job_deleted() -> str:
    return "The previous job has been deleted. All keys are new."
