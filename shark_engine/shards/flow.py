"""The rounds of a sharded job. In each, every shard is a unit; between two, a lead step joins their reports.

cut, read and draw give typed shards and a sample. A grouped job then divides and rolls its events, and draws
again from the groups. The sample is prepared and searched as any small table is. sum, label and, for a
series, mark take the model back to the shards. Reports are joined in the shards' order, so workers and
retries change nothing. A child job has the round open in place of cut and read.
"""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shark_engine.shards import concluding, fitting, labelling, loading, marking, opening, rolling, sampling
from shark_engine.shards.marking import Done
from shark_engine.shards.state import Round, Stage, State, Step

STATE_FILE = "state.json"
_SECONDS_FILE = "seconds"


class _Stage(NamedTuple):
    unit: Callable[[Step, State, int], None]
    after: Callable[[Step, State, Sequence[str]], Round | Done]
    shown: str  # as the job's stage
    span: tuple[float, float]  # of its progress


STAGES: dict[Stage, _Stage] = {
    "open": _Stage(opening.copy_shard, opening.after_copying, "reading", (0, 0.35)),
    "cut": _Stage(loading.cut_files, loading.after_cutting, "reading", (0, 0.02)),
    "read": _Stage(loading.read_shard, loading.after_reading, "reading", (0.02, 0.35)),
    "draw": _Stage(sampling.draw, fitting.after_drawing, "preparing", (0.35, 0.4)),
    "divide": _Stage(rolling.divide, rolling.after_dividing, "preparing", (0.4, 0.5)),
    "roll": _Stage(rolling.roll, rolling.after_rolling, "preparing", (0.5, 0.6)),
    "sum": _Stage(fitting.add_up, fitting.after_adding, "fitting", (0.4, 0.65)),
    "label": _Stage(labelling.label, concluding.after_labelling, "finishing", (0.65, 0.93)),
    "mark": _Stage(marking.mark, marking.after_marking, "finishing", (0.93, 0.98)),
}


def lead(step: Step, state: State, outputs: Sequence[str] | None) -> Done | None:
    """End the job, or write the `state` of its next round. `outputs` are the last round's, if any."""
    began = time.perf_counter()
    for output in outputs or ():
        with step.files.open(f"{output}/{_SECONDS_FILE}") as file:
            state.seconds += float(file.read())
    begin = opening.begin if step.opened else loading.begin
    found = begin(step, state) if outputs is None else STAGES[state.stage].after(step, state, outputs)
    state.seconds += time.perf_counter() - began
    if isinstance(found, Done):
        found.outcome.result.seconds = state.seconds
        return found
    state.stage, state.tasks = found.stage, list(found.tasks)
    (step.folder / STATE_FILE).write_text(state.model_dump_json(), encoding="utf-8")
    return None


def run_unit(step: Step, state: State, task: int) -> None:
    began = time.perf_counter()
    step.progress()
    STAGES[state.stage].unit(step, state, task)
    (step.folder / _SECONDS_FILE).write_text(str(time.perf_counter() - began))
