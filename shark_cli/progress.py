"""A bar on standard error that shows how far the work has come."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from shark_engine.escapes import visible
from shark_engine.progress import Listener


@contextmanager
def progress_bar(stage: str) -> Iterator[Listener]:
    """Show a bar if standard error is a terminal, and yield the function that moves it.

    Until it is first moved, the bar shows only that time passes. It is erased at the end.
    """
    if not sys.stderr.isatty():
        yield lambda share, stage: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(stage, total=None)
    with bar:
        yield lambda share, stage: bar.update(task, total=1, completed=share, description=visible(stage))
