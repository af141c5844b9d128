"""A series in this process, with what the store would keep of it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from shark_engine.job.context import Job
from shark_engine.job.outcome import Outcome
from shark_engine.job.run import run_here
from shark_engine.result import Verdict, new_key
from shark_engine.rules.backtest import EarlierJob
from shark_engine.series.expiry import without_baseline
from shark_engine.series.memory import RememberedGroup
from shark_engine.series.past import Past
from shark_engine.spec import Condition, Spec
from shark_engine.tables import Table


class Nights:
    def __init__(self, **fields: Any) -> None:
        self.spec = Spec(**fields)
        self.past = Past()
        self.sent = 0
        self.outcomes: tuple[tuple[str, Outcome], ...] = ()  # of the remembered jobs, with their ids

    def run(self, table: Table) -> Outcome:
        info = self.past.memory.info
        job = Job(
            self.spec,
            id=f"job_{self.sent}",
            past=lambda: replace(self.past, earlier_jobs=self._earlier_jobs),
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
        others = [entry for entry in self.outcomes if entry[0] != outcome.repeats]
        self.outcomes = (*others, (job.id, outcome))[-self.past.jobs_kept :]
        return outcome

    def _earlier_jobs(self, columns: Collection[str], but: str | None) -> Iterator[EarlierJob]:
        for job_id, outcome in reversed(self.outcomes):
            if job_id != but:
                keys = [cluster.key for cluster in outcome.result.clusters]
                yield EarlierJob.of(
                    outcome.kept.table, outcome.labels.lazy(), keys, outcome.result.rows, columns
                )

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

    def expire(self) -> None:
        marked = replace(
            self.past, groups={key: one for key, one in self.past.groups.items() if one.is_marked}
        )
        self.past = replace(marked, memory=without_baseline(marked))
        self.outcomes = ()

    def _remember(self, group: RememberedGroup) -> None:
        judged = group._replace(judged_after=self.past.memory.info.jobs)
        self.past = replace(self.past, groups={**self.past.groups, group.key: judged})
