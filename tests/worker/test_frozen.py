import os

import psutil

from shark_worker import frozen
from tests.servers import alive, eventually, running


def test_only_a_silent_process_is_ended_and_not_one_that_has_its_id_now(store):
    with (
        running(["sleep", "60"]) as silent,
        running(["sleep", "60"]) as pulsing,
        running(["sleep", "60"]) as other,
    ):
        folder = frozen._folder(store)
        folder.mkdir()
        (folder / frozen._file_name(psutil.Process(silent.pid))).touch()
        (folder / f"{other.pid}-0.01").touch()
        pulse = folder / frozen._file_name(psutil.Process(pulsing.pid))
        pulse.touch()
        silences = {}
        for look in range(7 * frozen.PULSES_PER_LEASE):
            os.utime(pulse, (look, look))
            silences = frozen._look(store, silences)
            if look == 2 * frozen.PULSES_PER_LEASE:  # nobody waits for it yet
                assert alive(silent)
        eventually(lambda: not alive(silent), 5)
        assert alive(pulsing) and alive(other)
        assert list(folder.iterdir()) == [pulse]
