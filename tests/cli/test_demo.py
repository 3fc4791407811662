import os
import re
import subprocess
import sys

import pytest
import requests

COMMAND = [sys.executable, "-m", "monitor", "demo"]


@pytest.fixture
def place(tmp_path):
    """Where the demo runs: its temporary folders can be seen, and the user has a real service's settings."""
    (tmp_path / "tmp").mkdir()
    settings = {"TMPDIR": str(tmp_path / "tmp"), "MONITOR_CONFIG": "absent.toml", "PYTHONUNBUFFERED": "1"}
    return {"cwd": tmp_path, "env": os.environ | settings, "text": True, "stdout": subprocess.PIPE}


def test_the_demo_catches_every_fault_writes_the_report_and_cleans_up(place, tmp_path):
    printed = subprocess.run(COMMAND, check=True, **place).stdout
    assert re.findall(r"caught (\d) of (\d) labelled", printed) == [("2", "2"), *[("1", "1")] * 4, ("0", "0")]
    assert "monitor_samples_scored_total 72000" in printed
    assert "press/force" in (tmp_path / "demo-report.html").read_text()
    assert not list((tmp_path / "tmp").iterdir())


def test_with_keep_the_service_stays_until_the_demo_is_stopped(place, tmp_path):
    with subprocess.Popen([*COMMAND, "--keep"], **place) as demo:
        try:
            last = next(line for line in demo.stdout if "Ctrl-C" in line)
            url = re.search(r"http://127\.0\.0\.1:\d+", last)[0]
            assert requests.get(f"{url}/v1/streams", timeout=30).json()["total"] == 6
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not list((tmp_path / "tmp").iterdir())
