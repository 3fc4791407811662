import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import requests

from monitor.service.reports import QUEUE
from tests.serving import Served, wait_until


def test_a_report_is_made_for_a_stream_of_any_node_in_the_zone_asked_for(service, name):
    values = np.random.default_rng(0).uniform(-1, 1, 600)
    service.post(name, values, timestamps=(1.7e9 + 60 * np.arange(600)).tolist())
    service.settled(name)
    page = service.request("GET", service.path(name, "/report"), params={"timezone": "Asia/Tokyo"})
    assert page.ok, page.text
    assert name in page.text
    assert "Asia/Tokyo" in page.text


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="it finds the report's process in /proc")
def test_reports_that_hang_hold_up_no_sample_or_scrape_and_their_queue_is_bounded(tmp_path):
    hang = "import os, signal; os.kill(os.getpid(), signal.SIGSTOP)"
    prelude = f"from monitor.service import reports; reports.COMMAND[1:] = '-c', {hang!r}"
    with (
        Served(tmp_path, "--detector", "spc", prelude=prelude) as service,
        ThreadPoolExecutor(QUEUE + 1) as pool,
    ):
        service.post("a", [1])
        url = service.url + service.path("a", "/report")
        asked = [pool.submit(requests.get, url, timeout=120) for _ in range(QUEUE + 1)]
        (refused,) = wait_until(lambda: [each.result() for each in asked if each.done()])
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert service.post("a", [2]).ok
        assert service.metric("monitor_samples_total") == 2

        children = Path(f"/proc/{service.process.pid}/task/{service.process.pid}/children")
        for left in range(QUEUE, 0, -1):
            wait_until(lambda left=left: sum(not each.done() for each in asked) == left)
            (child,) = wait_until(lambda: children.read_text().split())
            os.kill(int(child), signal.SIGKILL)  # as when memory runs out
        assert sorted(each.result().status_code for each in asked) == [500] * QUEUE + [503]
