"""What stands between a row and a benign verdict: evidence against it, and the verdict's scope."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I64, Flags
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.assessment import Assessment, Expectation
from shark_engine.series.counting.fields import Field, field_id
from shark_engine.series.counting.partners import strangers
from shark_engine.series.counting.tally import Tally
from shark_engine.series.counting.yardstick import JOBS_OF_HALVES
from shark_engine.series.marking import Clearance
from shark_engine.series.past import Past
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of
from shark_engine.transform.recipe import source_of

#: In nats: an item that is too weak to be listed, but by no more than this, still counts against its rows.
#: That takes in what its field brings in one job of two, and no commoner thing.
SUSPECT_MARGIN = 0.35
#: A verdict is bound to the values of a field unless more than this share of a job's rows have new ones.
_STEADY_SHARE = 0.02
#: Templates say what happened, so they bind unless most are new.
_STEADY_TEMPLATE_SHARE = 0.5
#: Being distant counts against a row only in a table where at most this share of the rows are.
_MOST_DISTANT_SHARE = 0.05
#: An actor with this share of the usual rows, such as a gateway, stands for many.
_COMMON_ACTOR_SHARE = 0.25


def benign_conditions(past: Past) -> list[Condition]:
    return [group.where for group in past.groups.values() if group.where and group.verdict == "benign"]


def excuse(where: Condition, assessments: Sequence[Assessment], compared: RowComparison) -> None:
    """Cancel the evidence that a benign condition answers: in its own columns, and on its rows alone."""
    for branch in branches_of(where):
        tested = {*branch, *(f"{name}.template" for name in branch)}
        for assessment in assessments:
            items = assessment.items
            if all(field.column in tested for field in items.fields):
                outside = np.bincount(items.codes[~compared.meets(branch)], minlength=len(items.keys))
                assessment.strengths[outside == 0] = -np.inf


def clearance_of(
    harmless: Sequence[str],
    is_free: Flags,
    assessments: Sequence[Assessment],
    least_strength: float,
    tally: Tally,
    expected: Expectation,
    compared: RowComparison,
    past: Past,
) -> Clearance:
    """Return what the `harmless` groups hold rows to. `is_free` marks those that are in no finding."""
    usual_rows = float(np.mean(past.memory.info.rows or [1]))
    suspect = [_suspect_keys(entry, least_strength, is_free, usual_rows) for entry in assessments]
    binding = _binding_fields(expected, compared, usual_rows)
    acts = [field for field in binding if not _is_template_of_names(field, compared)]
    forgotten = expected.excused[expected.known.values("peak", expected.excused) == 0]
    unseen_pairs = [
        strangers(entry.items, entry.peaks, expected.known, forgotten)
        for entry in assessments
        if any(field in acts for field in entry.items.fields)
    ]
    distant = np.count_nonzero(compared.is_distant_beyond_levels[is_free])
    few_are_distant = distant <= max(1, _MOST_DISTANT_SHARE * np.count_nonzero(is_free))
    return Clearance(
        scopes=_judged_scopes(harmless, past),
        binding=binding,
        suspect=pl.DataFrame({"key": np.concatenate([np.empty(0, np.int64), *suspect])}),
        strangers=pl.DataFrame({"key": np.concatenate([np.empty(0, np.int64), *unseen_pairs])}),
        unseen=_unseen_acts(assessments, tally, expected),
        # Without a baseline, the rows of all other groups are distant too.
        distance_tells=few_are_distant or past.memory.info.expired,
    )


def _unseen_acts(assessments: Sequence[Assessment], tally: Tally, expected: Expectation) -> pl.DataFrame:
    """Return the `key` of each value of the job that says what was done, and that no earlier job had."""
    singles = [entry.items for entry in assessments if not entry.items.parts]
    fields = [items.id for items in singles if not items.fields[0].is_who and not items.is_magnitude]
    keys = tally.items.filter(pl.col("field").is_in(fields))["key"].to_numpy()
    is_unseen = (expected.known.values("peak", keys) == 0) & ~np.isin(keys, expected.excused)
    return pl.DataFrame({"key": keys[is_unseen]})


def _is_template_of_names(field: Field, compared: RowComparison) -> bool:
    """Return whether it is the template of paths or products, whose own values are counted too."""
    return field.is_template and Field(column=source_of(field.column)) in compared.rows.columns.fields


def _suspect_keys(assessment: Assessment, least_strength: float, is_free: Flags, usual_rows: float) -> I64:
    items = assessment.items
    is_suspect = assessment.strengths >= least_strength - SUSPECT_MARGIN
    # A surge that a finding accounts for says nothing against its other rows, unless it is one actor's.
    free_rows = np.bincount(items.codes[is_free], minlength=len(items.keys))
    is_explained = (assessment.ratios > 0) & (free_rows < items.counts / 2)
    if not items.parts and items.fields[0].is_who:
        is_explained &= assessment.usual > _COMMON_ACTOR_SHARE * usual_rows
    return items.keys[is_suspect & ~is_explained]


def _judged_scopes(keys: Sequence[str], past: Past) -> pl.DataFrame:
    """Return what the rows of these groups had been up to their verdicts."""
    until = {}
    for key in keys:
        group = past.groups[key]
        until[key] = (group.judged_after or 0) if group.verdict else past.memory.info.jobs
    last_job = pl.col("group").replace_strict(until, default=-1, return_dtype=pl.Int64)
    return past.memory.counted.scopes.filter(pl.col("job") <= last_job)


def _binding_fields(expected: Expectation, compared: RowComparison, usual_rows: float) -> list[Field]:
    """Return the fields that say what was done, and whose values last from job to job."""
    frame = compared.rows.table.frame
    binding = []
    for name, record in compared.memory.records.fields.items():
        field = record.field
        if field is None or field.is_who:
            continue
        has_cells = field.column in frame and frame[field.column].count() > 0
        if has_cells and field not in compared.rows.columns.fields:  # its column is read in another way now
            continue
        new_rows = expected.yardsticks.get(field_id(name), record.jobs).usual_rows
        is_steady = new_rows <= usual_rows * (_STEADY_TEMPLATE_SHARE if field.is_template else _STEADY_SHARE)
        # An attack in the first job of a new baseline must not loosen the verdicts that were given before.
        was_steady = name in compared.memory.records.steady and record.jobs <= JOBS_OF_HALVES
        if is_steady or was_steady:
            binding.append(field)
    return binding
