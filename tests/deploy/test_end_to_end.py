"""Exporter, Prometheus, remote write, the service, its scrape, Alertmanager, a webhook: the shipped files."""

import json
import random
import re
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
import requests
import yaml
from playwright.sync_api import expect, sync_playwright

from tests import programs
from tests.serving import Served, wait_until

SERIES = 50
SCRAPE = 0.25  # seconds
GROUP_WAIT = 5  # seconds


def grafana_queries(source, stream):
    """Those of the dashboard's panels, with its variables filled in."""
    panels = json.loads((programs.DEPLOY / "grafana/sigmawatch.json").read_text())["panels"]
    queries = (target["expr"] for panel in panels for target in panel["targets"])
    values = {"$__rate_interval": "1m", "$source": source, "${stream:raw}": stream, "${channel:raw}": ""}
    return [
        re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], each) for each in queries
    ]


class Exporter:
    """Fifty series of a service, which all move once it is `slow`."""

    def __init__(self, service):
        self.service, self.slow, self.rng = service, False, random.Random(service)

    def __call__(self, _):
        values = (self.rng.uniform(59, 61) + 50 * self.slow for _ in range(SERIES))
        return "".join(f'latency{{path="/{k}",service="{self.service}"}} {v}\n' for k, v in enumerate(values))


def backfill(service, name, values):
    times = time.time() - SCRAPE * np.arange(len(values))[::-1]
    assert service.post(name, values, timestamps=times.tolist()).ok


@pytest.fixture(scope="module")
def site(tmp_path_factory, program):
    """The shipped files, with only their ports and intervals changed, and two more exporters."""
    program("prometheus"), program("prometheus-alertmanager")
    folder = tmp_path_factory.mktemp("site")
    site = SimpleNamespace(pages=[], checkout=Exporter("checkout"), cart=Exporter("cart"), host=ExitStack())
    with ExitStack() as stack:
        start = stack.enter_context
        config = (programs.DEPLOY / "monitor.toml").read_text()
        site.service = service = start(Served(folder, "--detector", "spc", "--train", 100, config=config))
        site.exporter = start(programs.answering(site.checkout))
        others = {
            "cart": start(programs.answering(site.cart)),
            "host": start(site.host).enter_context(programs.answering(lambda _: "")),
        }
        pager = start(programs.answering(lambda body: site.pages.append(json.loads(body))))
        routing = programs.shipped("alertmanager.yml", folder, {5001: pager}, group_wait=f"{GROUP_WAIT}s")
        site.alertmanager = start(programs.alertmanager(folder, routing))
        ports = {8750: service.url, 9100: site.exporter, 9093: site.alertmanager}
        quick = {"scrape_interval": "250ms", "evaluation_interval": "1s", "batch_send_deadline": "200ms"}
        programs.shipped("rules.yml", folder)
        path = programs.shipped("prometheus.yml", folder, ports, **quick)
        config = yaml.safe_load(path.read_text())
        config["scrape_configs"][0]["scrape_interval"] = "1s"
        config["scrape_configs"] += [
            {"job_name": job, "static_configs": [{"targets": [url.removeprefix("http://")]}]}
            for job, url in others.items()
        ]
        path.write_text(yaml.safe_dump(config))
        site.up = f'up{{instance="{others["host"].removeprefix("http://")}",job="host"}}'
        backfill(service, site.up, np.ones(400))
        for job, url, name in (("node", site.exporter, "checkout"), ("cart", others["cart"], "cart")):
            for k in range(SERIES):
                labels = f'instance="{url.removeprefix("http://")}",job="{job}",path="/{k}",service="{name}"'
                backfill(service, f"latency{{{labels}}}", np.tile([59, 61], 1500))
        site.prometheus = start(programs.prometheus(folder, path))
        wait_until(lambda: time.sleep(0.5) or service.stream(site.up)["samples"] > 410, what="remote write")
        yield site


def paged(site, **labels):
    """The notifications that hold an alert with these labels."""
    return [page for page in site.pages if any(labels.items() <= a["labels"].items() for a in page["alerts"])]


def answer(site, query):
    return requests.get(f"{site.prometheus}/api/v1/query", {"query": query}, timeout=30).json()["data"][
        "result"
    ]


def test_a_fault_in_fifty_series_is_one_notification_whose_link_opens_the_incident(site, program):
    assert not paged(site, service="checkout")
    site.checkout.slow = True
    wait_until(lambda: paged(site, service="checkout"), 120, "the page")
    (incident,) = site.service.get("/v1/incidents", search='service="checkout"', severity="critical")[
        "incidents"
    ]
    (page,) = paged(site, service="checkout")
    assert page["groupLabels"] == {"incident": incident["id"]}
    assert sum(alert["labels"].get("service") == "checkout" for alert in page["alerts"]) == SERIES
    assert ", where " in page["commonAnnotations"]["description"]

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu"]) as browser,
    ):
        tab = browser.new_page()
        tab.goto(page["commonAnnotations"]["link"])
        expect(tab.locator("#incident-facts")).to_contain_text(
            re.compile(r"critical.*5\d streams"), timeout=60_000
        )
    assert len(paged(site, service="checkout")) == 1


def test_a_silence_on_the_sources_label_stops_its_page(site):
    matcher = {"name": "service", "value": "cart", "isRegex": False}
    times = {"startsAt": "2000-01-01T00:00:00Z", "endsAt": "2100-01-01T00:00:00Z"}
    silence = {"matchers": [matcher], **times, "createdBy": "test", "comment": "planned"}
    assert requests.post(f"{site.alertmanager}/api/v2/silences", json=silence, timeout=30).ok
    site.cart.slow = True

    def silenced():
        query = {"filter": ['service="cart"', 'severity="critical"']}
        alerts = requests.get(f"{site.alertmanager}/api/v2/alerts", query, timeout=30).json()
        return sum(alert["status"]["state"] == "suppressed" for alert in alerts)

    wait_until(lambda: time.sleep(0.5) or silenced() >= SERIES, 120, "the silenced alerts")
    time.sleep(GROUP_WAIT + 1)
    assert not paged(site, service="cart")


def test_a_dead_exporters_page_goes_on_firing(site):
    site.host.close()
    wait_until(lambda: paged(site, stream=site.up), 120, "the page")
    # The rule lets a page lapse five minutes after the time in this metric.
    later = time.time() + 2
    query = f'monitor_alert_last_timestamp_seconds{{stream=`{site.up}`,severity="critical"}} > {later}'
    wait_until(lambda: time.sleep(0.5) or answer(site, query), 60, "a later time")
    assert site.service.get("/v1/incidents", search=site.up, active="true")["total"] == 1


def test_each_of_grafanas_queries_has_data(site):
    instance = site.exporter.removeprefix("http://")
    stream = f'latency{{instance="{instance}",job="node",path="/0",service="checkout"}}'
    site.checkout.slow = True
    for query in grafana_queries(instance, stream):  # a scrape that fails leaves a moment without data
        wait_until(lambda query=query: answer(site, query), what=query)
    assert not site.service.get("/v1/streams", search='job="sigmawatch"')["total"]
