"""Exporter, Prometheus, remote write, the service, its scrape, Alertmanager, a webhook: the shipped files."""

import json
import random
import re
import threading
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

import requests

from tests import programs
from tests.serving import Served, wait_until

TRAIN = 200


def grafana_queries(source, stream):
    """Those of the dashboard's panels, with its variables filled in."""
    panels = json.loads((programs.DEPLOY / "grafana/sigmawatch.json").read_text())["panels"]
    queries = (target["expr"] for panel in panels for target in panel["targets"])
    values = {"$__rate_interval": "1m", "$source": source, "${stream:raw}": stream, "${channel:raw}": ""}
    return [
        re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], each) for each in queries
    ]


def test_a_fault_in_an_exporter_pages_with_a_link_and_shows_in_grafanas_queries(tmp_path, program):
    program("prometheus"), program("prometheus-alertmanager")
    broken, rng, pages = threading.Event(), random.Random(0), []

    def expose(_):
        return f"heat {rng.gauss(60, 1) + 50 * broken.is_set()}\nflow {rng.gauss(5, 1)}\n"

    def paged():
        return [
            (page, alert) for page in pages for alert in page["alerts"] if "heat" in alert["labels"]["stream"]
        ]

    with ExitStack() as stack:
        start = stack.enter_context
        service = start(
            Served(tmp_path, "--train", TRAIN, config=(programs.DEPLOY / "monitor.toml").read_text())
        )
        exporter = start(programs.answering(expose))
        pager = start(programs.answering(lambda body: pages.append(json.loads(body))))
        routing = programs.shipped(
            "alertmanager.yml", tmp_path, {5001: pager}, group_wait="0s", group_interval="1s"
        )
        ports = {8750: service.url, 9100: exporter, 9093: start(programs.alertmanager(tmp_path, routing))}
        quick = {"scrape_interval": "25ms", "evaluation_interval": "200ms", "batch_send_deadline": "100ms"}
        programs.shipped("rules.yml", tmp_path)
        config = programs.shipped("prometheus.yml", tmp_path, ports, **quick)
        prometheus = start(programs.prometheus(tmp_path, config))

        instance = exporter.removeprefix("http://")
        heat = f'heat{{instance="{instance}",job="node"}}'
        wait_until(lambda: service.get("/v1/streams", search=heat)["total"], what="remote write")
        wait_until(lambda: service.stream(heat)["scored"] > TRAIN + 50, 120, "the warm-up")
        assert not paged()
        broken.set()
        page, alert = wait_until(paged, 120, "the page")[0]

        assert page["groupLabels"] == {"source_instance": instance}
        assert (
            alert["labels"].items() >= {"stream": heat, "severity": "critical", "source_job": "node"}.items()
        )
        link = alert["annotations"]["link"]
        assert link.startswith(service.url)
        assert parse_qs(urlsplit(link).query)["stream"] == [heat]
        assert requests.get(link, timeout=30).ok
        assert {stream["labels"]["job"] for stream in service.get("/v1/streams")["streams"]} == {"node"}
        assert not [page for page in pages for alert in page["alerts"] if "flow" in alert["labels"]["stream"]]

        def answer(query):
            return requests.get(f"{prometheus}/api/v1/query", {"query": query}, timeout=30).json()["data"]

        for query in grafana_queries(instance, heat):  # a scrape that fails leaves a moment without data
            wait_until(lambda query=query: answer(query)["result"], what=query)
