import pytest

from tests.chaos.trial import HARMS, trial


@pytest.mark.parametrize("runner", ["embedded", "celery"])
def test_every_job_ends_once_with_the_same_labels_whatever_dies(tmp_path, runner):
    counts = trial(runner, tmp_path, jobs=12, outage_seconds=0.5, seeds=1)
    assert {harm: counts[harm] for harm in HARMS} == dict.fromkeys(HARMS, 0)
    assert counts["ended"] == 12 + counts["nights"] + counts["no_room"]
    assert counts["fitted"] and counts["requeued"]
    assert counts["verdicts"] and counts["conditions"] and counts["forgotten"]
