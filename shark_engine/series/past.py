"""What a job is held against: its series, or the one job that it names as the previous."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shark_engine.problem import Problem
from shark_engine.series.memory import Memory, RememberedGroup


@dataclass(frozen=True)
class Past:
    memory: Memory = field(default_factory=Memory)
    #: What the memory has of any other group is dropped.
    groups: Mapping[str, RememberedGroup] = field(default_factory=dict)
    jobs_kept: int = 30  # a row stays known for so many jobs
    warnings: Sequence[Problem] = ()
