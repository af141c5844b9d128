"""Finds what is new in a job, and settles what its rows are marked by. Nothing is learnt here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shark_engine.kernels.arrays import I32, I64
from shark_engine.series import clearing, watching
from shark_engine.series.actors import Actors
from shark_engine.series.comparison import RowComparison
from shark_engine.series.conduct import changes_of_conduct
from shark_engine.series.counting.assessment import LEAST_SURGE_RATIO, LISTED, Assessment, Expectation, assess
from shark_engine.series.counting.clue import Clue
from shark_engine.series.counting.clues import clues_of
from shark_engine.series.counting.fields import field_id
from shark_engine.series.counting.scopes import ANY
from shark_engine.series.counting.tally import Tally
from shark_engine.series.distance.recognition import UNMATCHED
from shark_engine.series.distant.clues import distant_clues
from shark_engine.series.distant.groups import DISTANCE, distant_groups
from shark_engine.series.expecting import expectation_of
from shark_engine.series.incidents import Incident, incidents_of
from shark_engine.series.joining import joined
from shark_engine.series.marking import Rank, Watch, Watched, claimed_by_harmless, mark
from shark_engine.series.past import Past
from shark_engine.series.records import Finding
from shark_engine.series.related import STRONG, related_clues
from shark_engine.transform.recipe import Recipe

#: A log may have so many fields that bring new items in every job before more is asked of each.
_RESTLESS_FIELDS = 10


@dataclass(frozen=True)
class Detector:
    compared: RowComparison
    past: Past
    tally: Tally  # of all the job's rows
    watched: Sequence[Watched]
    cluster_keys: list[str]
    recipe: Recipe

    @cached_property
    def expected(self) -> Expectation:
        return expectation_of(self.past, self.compared.rows.columns.fields, self.recipe)

    @cached_property
    def assessments(self) -> list[Assessment]:
        assessments = assess(self.compared.items, self.tally, self.expected)
        for where in clearing.benign_conditions(self.past):
            clearing.excuse(where, assessments, self.compared)
        return assessments

    @cached_property
    def least_strength(self) -> float:
        """That a clue needs to be listed. Each restless field may raise a false alert, so many raise it."""
        restless = sum(self.expected.yardstick(entry.items).restlessness for entry in self.assessments)
        return LISTED + float(np.log(max(1, restless / _RESTLESS_FIELDS)))

    def watch(self, groups: Sequence[Watched], findings: Mapping[str, Finding]) -> Watch:
        ordered = watching.with_triggers(groups, findings, self.tally, self.compared)
        reported = [group for group in ordered if group.rank != Rank.HARMLESS]
        harmless = [group.key for group in ordered if group.rank == Rank.HARMLESS]
        watch = Watch(groups=reported, cluster_keys=self.cluster_keys)
        if not harmless:
            return watch
        is_free = mark(watch, self.compared).places == UNMATCHED
        clearance = clearing.clearance_of(
            harmless,
            is_free,
            self.assessments,
            self.least_strength,
            self.tally,
            self.expected,
            self.compared,
            self.past,
        )
        return Watch(groups=ordered, cluster_keys=self.cluster_keys, clearance=clearance)

    @cached_property
    def _remembered(self) -> Watch:
        """The groups of earlier jobs that are reported whenever they occur."""
        reported = [group for group in self.watched if group.rank != Rank.HARMLESS]
        return self.watch(reported, self.past.memory.records.findings)

    @cached_property
    def _taken(self) -> I32:
        """Each row's place among those."""
        return mark(self._remembered, self.compared).places

    @cached_property
    def distant(self) -> list[I64]:
        """The distant groups among the other rows, the largest first."""
        is_free = self._taken == UNMATCHED
        for where in clearing.benign_conditions(self.past):
            is_free &= ~self.compared.meets(where)
        findings = self.past.memory.records.findings
        for group in self.watched:
            if group.rank == Rank.HARMLESS and group.was_distant:
                is_free &= ~self.compared.meets(findings[group.key].distant_condition)
        return sorted(distant_groups(self.compared, is_free), key=len, reverse=True)

    @cached_property
    def undecided(self) -> I64:
        """The keys of the new values that are evidence, whether or not they are listed. They stay new."""
        keys = [np.empty(0, np.int64)]
        for assessment in self.assessments:
            is_strong = assessment.strengths >= self.least_strength - clearing.SUSPECT_MARGIN
            if not assessment.items.parts:
                keys.append(assessment.items.keys[assessment.is_new & is_strong])
        if self.past.memory.info.has_partial_counts:
            return np.intersect1d(np.concatenate(keys), self._only_in_harmless_groups())
        return np.concatenate(keys)

    def _only_in_harmless_groups(self) -> I64:
        """Return the keys of the values of which an expired series can still tell whether they are new.

        No row outside its harmless groups has them, and it knows all the values that those groups had.
        """
        memory = self.past.memory
        is_claimed = claimed_by_harmless(self.watch(self.watched, memory.records.findings), self.compared)
        scopes = memory.counted.scopes
        partly_known = set(scopes["field"].filter(scopes["key"] == ANY))
        keys = [np.empty(0, np.int64)]
        for items in self.compared.singles:
            if items.id not in partly_known:
                keys.append(items.keys[np.bincount(items.codes[~is_claimed], minlength=len(items.keys)) == 0])
        return np.concatenate(keys)

    def incidents(self) -> list[Incident]:
        """Return what no remembered group accounts for, the strongest first."""
        incidents = incidents_of(self._clues(), self._taken, self._is_news)
        if not incidents:
            return []
        is_free = self._taken == UNMATCHED
        is_free[np.concatenate([incident.rows for incident in incidents])] = False
        actors = Actors(self.compared.singles, is_free)
        strong = [incident for incident in incidents if incident.strength >= self.least_strength + STRONG]
        related = related_clues(strong, self.assessments, actors, is_free)
        incidents += incidents_of(related, self._taken, self._is_news)
        return sorted(joined(incidents, self.compared.rows, actors), key=lambda incident: -incident.strength)

    def _clues(self) -> list[Clue]:
        jobs = max(1, len(self.past.memory.info.rows))
        yardstick = self.expected.yardsticks.get(field_id(DISTANCE), jobs)
        clues = distant_clues(self.distant, yardstick, self.least_strength, self.compared)
        clues += changes_of_conduct(self.assessments, self.past, self.least_strength)
        for assessment in self.assessments:
            for clue in clues_of(assessment, self.expected, self.least_strength):
                # What the rows of an open finding go on to do needs no more strength in a wide log.
                if clue.strength >= self.least_strength or (self._taken[clue.rows] != UNMATCHED).all():
                    clues.append(clue)
        return clues

    def _is_news(self, place: int, clue: Clue) -> bool:
        """Return whether a remembered group that is not bad has never had nearly so many of a clue's rows."""
        group = self._remembered.groups[place]
        scopes = self.past.memory.counted.scopes
        earlier = scopes["count"].filter((scopes["key"] == clue.keys[0]) & (scopes["group"] == group.key))
        return not group.is_bad and clue.count >= LEAST_SURGE_RATIO * earlier.sum()
