"""Measuring a process's memory."""

import os
import subprocess
import sys

import pytest

from shark_store.machine import private_memory


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells mapped files from other memory.")
def test_a_process_has_memory_until_it_has_gone():
    assert private_memory(os.getpid()) > 0
    with subprocess.Popen(["true"]) as process:
        pass
    assert private_memory(process.pid) == 0
