"""What a job is held against: its series, or the one job that it names as the previous."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from shark_engine.problem import Problem
from shark_engine.rules.backtest import EarlierJob, first_jobs
from shark_engine.series.memory import Memory, RememberedGroup
from shark_engine.series.records import MOST_LISTINGS

#: Reads some columns of the series' jobs that still exist, the latest first, but for the one with an id.
JobReader = Callable[[Collection[str], str | None], Iterable[EarlierJob]]


@dataclass(frozen=True)
class Past:
    memory: Memory = field(default_factory=Memory)
    #: What the memory has of any other group is dropped.
    groups: Mapping[str, RememberedGroup] = field(default_factory=dict)
    jobs_kept: int = 30  # a row stays known for so many jobs
    warnings: Sequence[Problem] = ()
    earlier_jobs: JobReader | None = None  # None outside a series

    @property
    def bad_keys(self) -> list[str]:
        return [key for key, group in self.groups.items() if group.is_bad]

    @property
    def open_keys(self) -> list[str]:
        """Those of the findings that nobody has judged, and that the series has not yet taken as ordinary."""
        findings = self.memory.records.findings
        unjudged = [key for key, group in self.groups.items() if key in findings and not group.verdict]
        return [key for key in unjudged if findings[key].listings < MOST_LISTINGS]

    def latest_jobs(
        self, columns: Collection[str], enough_rows: int, but: str | None = None
    ) -> list[EarlierJob]:
        """Return some columns of the series' latest jobs, `but` for one."""
        return first_jobs(self.earlier_jobs(columns, but), enough_rows) if self.earlier_jobs else []
