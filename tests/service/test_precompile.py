import os
import subprocess
import sys

import numpy as np

from monitor.detectors import DETECTORS
from tests.remote_writing import HEADERS, HEADERS_2, body
from tests.serving import Served

# Numba announces each kernel that it compiles or loads from its cache.
SPY = """
import sys
from numba.core.dispatcher import Dispatcher

compile = Dispatcher.compile
Dispatcher.compile = lambda self, types: print(self, file=sys.stderr) or compile(self, types)
"""


def test_no_request_waits_for_the_compiler(tmp_path):
    rng = np.random.default_rng(0)
    with Served(tmp_path, "--train", 200, prelude=SPY) as service:
        at_start = service.log.read_text()
        assert "admit" in at_start
        for name in DETECTORS:
            for channels in (1, 3):
                service.put(f"{name}{channels}", detector=name)
                for rows in (1, 300, 1):
                    values = rng.normal(size=(rows, channels))
                    assert service.post(f"{name}{channels}", values, scores=True).ok
        assert service.post("timed", [1, 2], timestamps=[2, 1]).ok
        assert service.post("timed", [3], offset=2).ok
        assert service.request("POST", "/write", data="cpu,host=a idle=1,user=2i 5\ncpu,host=a idle=2 4").ok
        for version, headers in ((1, HEADERS), (1, HEADERS), (2, HEADERS_2)):
            series = body([("up", [(1000, 1), (2000, 0)]), ("sent_total", [(1000, 5)])], version=version)
            assert service.request("POST", "/api/v1/write", data=series, headers=headers).ok
        assert service.log.read_text() == at_start


def test_kernels_run_with_nowhere_to_keep_them(tmp_path):
    (tmp_path / "file").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "file" / "folder"))
    program = "from monitor.alerts.policy import room; print(room(0), room.stats.cache_path)"
    result = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | nowhere, capture_output=True, text=True
    )
    assert result.stdout == "1 None\n", result.stderr


SECOND_COMPILER = """
import sys
from contextlib import closing
from pathlib import Path
from numba.core import event
from monitor.alerts.policy import room
from monitor.service.precompile import SecondCompiler
from tests.serving import wait_until

with closing(SecondCompiler()) as second, event.install_listener("numba:compile", second):
    room(0)
    if second.process:
        wait_until(lambda: len(list(Path(sys.argv[1]).rglob("*.nbi"))) > 1)
print("helped" if second.process and second.process.returncode else "alone")
"""


def test_a_second_process_fills_the_cache_only_if_there_is_one_and_it_lacks_kernels(tmp_path):
    command = [sys.executable, "-c", SECOND_COMPILER, tmp_path]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output(command, env=environment, text=True) == "helped\n"
    assert subprocess.check_output(command, env=environment, text=True) == "alone\n"
    (tmp_path / "file").touch()
    nowhere = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "folder")}
    assert subprocess.check_output(command, env=nowhere, text=True) == "alone\n"
