"""A series in this process, with what the store would keep of it."""

from dataclasses import replace
from typing import Any

from shark_engine.job.context import Job
from shark_engine.job.outcome import Outcome
from shark_engine.job.run import run_here
from shark_engine.result import Verdict, new_key
from shark_engine.series.memory import RememberedGroup
from shark_engine.series.past import Past
from shark_engine.spec import Condition, Spec
from shark_engine.tables import Table


class Nights:
    def __init__(self, **fields: Any) -> None:
        self.spec = Spec(**fields)
        self.past = Past()
        self.sent = 0

    def run(self, table: Table) -> Outcome:
        info = self.past.memory.info
        job = Job(
            self.spec,
            id=f"job_{self.sent}",
            past=lambda: self.past,
            usual_k=lambda: len(info.sizes) or None,
            settled=lambda: info.settled if info.jobs else None,
        )
        outcome = run_here(job, table)
        assert outcome.memory
        result = outcome.result
        groups = {
            group.key: RememberedGroup(group.key, group.summary, job.id)
            for group in (*result.clusters, *result.novelties, *result.recurring)
        }
        self.past = Past(outcome.memory, {**groups, **self.past.groups}, self.past.jobs_kept)
        self.sent += 1
        return outcome

    def judge(self, key: str, verdict: Verdict | None) -> None:
        self._remember(self.past.groups[key]._replace(verdict=verdict))

    def judge_condition(self, where: Condition, verdict: Verdict) -> str:
        """Return the key that the condition gets."""
        key = new_key(where, kind="w")
        self._remember(RememberedGroup(key, "", "", verdict=verdict, where=where))
        return key

    def forget(self, key: str) -> None:
        groups = {other: group for other, group in self.past.groups.items() if other != key}
        self.past = replace(self.past, groups=groups)

    def _remember(self, group: RememberedGroup) -> None:
        judged = group._replace(judged_after=self.past.memory.info.jobs)
        self.past = replace(self.past, groups={**self.past.groups, group.key: judged})
