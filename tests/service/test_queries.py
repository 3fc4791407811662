"""Against a real Prometheus, whose history is written to it."""

import asyncio
import time
from collections import defaultdict

import aiohttp
import numpy as np
import pytest
import requests
from numpy.testing import assert_allclose, assert_array_equal

from monitor.engine.admission import admit
from monitor.engine.catalog import Catalog
from monitor.service.config import Duration, Query
from monitor.service.queries import Poller
from tests import programs
from tests.remote_writing import HEADERS, STALE, body
from tests.serving import Served, wait_until

QUERY = """
[[queries]]
name = "{name}"
url = "{url}"
expr = '{expr}'
interval = "1s"
history = "50m"
"""


def push(url, series):
    requests.post(f"{url}/api/v1/write", body(series), headers=HEADERS, timeout=30).raise_for_status()


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, program):
    """Each service has an old pod and, for the last half hour, a new one. Counters run on past now."""
    program("prometheus")
    folder, now = tmp_path_factory.mktemp("queries"), int(time.time())
    (config := folder / "prometheus.yml").write_text("")
    with programs.prometheus(folder, config, "--web.enable-remote-write-receiver") as url:
        for pod, seconds in (("old", range(now - 3300, now - 1800)), ("new", range(now - 1800, now + 500))):
            for rate, service in enumerate("abcdef", 1):
                samples = [(1000 * second, rate * (second - now)) for second in seconds]
                ends = [(1000 * seconds.stop, STALE)]
                push(url, [({"__name__": "served", "service": service, "pod": pod}, samples + ends)])
        yield url


def caught_up(service, name):
    """A stream's times and values, once it has one from after this call."""
    now = time.time()

    def newest():
        return service.request("GET", service.path(name)).json().get("last_timestamp") or 0

    wait_until(lambda: newest() > now, what=name)
    wait_until(lambda: (service.get(service.path(name, "/scores"), start=-1)["timestamps"] or [0])[0] > now)
    page = service.get(service.path(name, "/scores"))
    return np.array(page["timestamps"]), np.array(page["values"], float)


def test_a_query_warms_up_from_history_and_goes_on_through_a_deploy(serve, prometheus):
    config = QUERY.format(name="load", url=prometheus, expr="sum by (service) (served)")
    service = serve("--detector", "spc", config=config)
    for rate, each in enumerate("abcdef", 1):
        times, values = caught_up(service, name := f'load{{service="{each}"}}')
        assert len(times) > 3000
        assert_array_equal(np.diff(times), 1)
        assert_allclose(np.diff(values), rate)
        assert service.stream(name)["state"] == "scoring"
    assert not service.metric("monitor_samples_late_total")


def test_a_restart_leaves_no_gap_and_sends_nothing_twice(tmp_path, prometheus):
    config = QUERY.format(name="clock_total", url=prometheus, expr="time()")
    for _ in range(2):
        with Served(tmp_path, "--detector", "spc", config=config) as service:
            times, values = caught_up(service, "clock_total")
            assert not service.metric("monitor_samples_skipped_total", reason="repeat")
    assert_array_equal(np.diff(times), 1)
    assert_array_equal(values, times)


def test_a_failing_query_is_told_once_without_its_secrets_and_harms_no_other(tmp_path, prometheus):
    secret = prometheus.replace("//", "//user:hidden@")
    config = QUERY.format(name="typo", url=secret, expr="sum(")
    config += QUERY.format(name="away", url=f"http://user:hidden@{programs.free_address()}", expr="up")
    config += QUERY.format(name="fine", url=secret, expr="1")
    with Served(tmp_path, "--detector", "spc", config=config) as service:
        caught_up(service, "fine")
        failing = [service.metric("monitor_query_failing", query=name) for name in ("typo", "away", "fine")]
    log = service.log.read_text()
    assert (failing, log.count("fails"), "parse error" in log, "hidden" in log) == ([1, 1, 0], 2, True, False)


class Engine:
    """Stands for a node, with a real catalog."""

    def __init__(self):
        self.catalog, self.times = Catalog(), defaultdict(list)

    def holds(self, name):
        return True

    def view(self, name):
        return self

    def describe(self, name):
        return {"last_timestamp": max(self.times[name], default=None)}

    async def write(self, batch):
        admit(self.catalog, batch)
        for run, name in enumerate(batch.names):
            self.times[name] += (batch.times[batch.bounds[run] : batch.bounds[run + 1]] // 10**9).tolist()

    def ended(self, name):
        return bool(self.catalog.row(self.catalog.numbers[name])["ended"])


def test_series_begin_and_end_between_polls_and_an_outage_is_filled(prometheus):
    def during(name, first, last):
        return f'label_replace(vector(time()) >= {first} <= {last}, "k", "{name}", "", "")'

    expr = " or ".join([during("always", 0, 9999), during("brief", 1003, 1004), during("later", 1500, 9999)])
    engine = Engine()

    async def poll():
        async with aiohttp.ClientSession() as session:
            poller = Poller(engine, session, Query("q", prometheus, expr, Duration(1), Duration(900)))
            for now in (1000, 1002, 1003, 1002, 1006, 1800):
                await poller.poll(now + 0.5)

    asyncio.run(poll())
    spans = {"always": range(100, 1801), "brief": range(1003, 1005), "later": range(1500, 1801)}
    assert engine.times == {f'q{{k="{name}"}}': list(span) for name, span in spans.items()}
    assert [engine.ended(f'q{{k="{name}"}}') for name in spans] == [False, True, False]
