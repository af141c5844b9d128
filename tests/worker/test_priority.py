import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
from shark_worker import priority

def show(unit):
    while unit._nice is None:  # Linux may refuse a change that comes too soon after another
        unit.update()
    print(priority._AUTOGROUP.read_text().split()[-1])

show(priority.Priority(may_be_short=False))
priority._SHORT_SECONDS = 60
show(priority.Priority(may_be_short=True))
priority._SHORT_SECONDS = 0
show(priority.Priority(may_be_short=True))
"""


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="needs Linux's autogroups")
def test_long_work_gives_way_and_the_next_short_job_does_not():
    shown = subprocess.check_output([sys.executable, "-c", SCRIPT], start_new_session=True, timeout=30)
    assert shown.split() == [b"5", b"0", b"5"]
