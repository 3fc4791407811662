"""What alerts on this host: a real node exporter, through Prometheus with the shipped configuration.

    python -m benchmarks.node_exporter [--minutes 10] [--keep FOLDER]

It scrapes five times a second, into a service with default settings. Nothing is injected, so every alert is
either noise or something that really happened on the host.
"""

import json
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from monitor.alerts.episode import SEVERITIES
from monitor.client.http import Client
from tests import programs
from tests.serving import Served

INTERVAL = 0.2  # seconds
REFUSALS = ("invalid", "future", "limit")


def _run(folder: Path, service: Served, minutes: float) -> list[Any]:
    """Scrape for the warm-up and so many minutes more. Returns the pages."""
    pages: list[Any] = []
    with ExitStack() as stack:
        pager = stack.enter_context(programs.answering(lambda body: pages.append(json.loads(body))))
        routing = programs.shipped("alertmanager.yml", folder, {5001: pager})
        ports = {
            8750: service.url,
            9100: stack.enter_context(programs.node_exporter(folder)),
            9093: stack.enter_context(programs.alertmanager(folder, routing)),
        }
        programs.shipped("rules.yml", folder)
        config = programs.shipped("prometheus.yml", folder, ports)
        fast = f"job_name: node\n    scrape_interval: {INTERVAL * 1000:.0f}ms"
        config.write_text(config.read_text().replace("job_name: node", fast))
        stack.enter_context(programs.prometheus(folder, config))
        while _warming(service):
            time.sleep(1)
        time.sleep(60 * minutes)
    return [page for page in pages if page["status"] == "firing"]


def _warming(service: Served) -> bool:
    found = service.get("/v1/streams", search="node_load1{")["streams"]
    return not found or found[0]["samples"] < found[0]["train"]


def _show(streams: list[Any], alerts: list[Any], pages: list[Any], minutes: float) -> None:
    scored = sum(max(s["scored"] - s["generation_start"] - s["train"], 0) for s in streams)
    print(f"{len(streams):,} series, {dict(Counter(stream['state'] for stream in streams))}")
    print(f"{scored:,} samples past the warm-up; load average {os.getloadavg()[2]:.1f}; {len(pages)} pages\n")
    print("| Severity | Alerts | Series | A minute | Per 100,000 samples |\n|---|---|---|---|---|")
    for severity in SEVERITIES:
        some = [alert["stream"] for alert in alerts if alert["severity"] == severity]
        rates = f"{len(some) / minutes:.1f} | {1e5 * len(some) / scored:.2f}"
        print(f"| {severity} | {len(some)} | {len(set(some))} | {rates} |")
    for severity in reversed(SEVERITIES):
        metrics = Counter(a["stream"].partition("{")[0] for a in alerts if a["severity"] == severity)
        print(f"\n{severity}:", ", ".join(f"{metric} ({count})" for metric, count in metrics.most_common(15)))


@click.command()
@click.option("--minutes", default=10.0, help="After the warm-up.")
@click.option("--keep", type=click.Path(exists=False, path_type=Path), help="A new folder for the data.")
def main(minutes: float, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as temporary, Served(keep or temporary) as service:
        pages = _run(service.folder, service, minutes)
        with Client(service.url) as client:
            alerts = client.alerts()
        _show(service.get("/v1/streams", limit=100_000)["streams"], alerts, pages, minutes)
        refused = {why: service.metric("monitor_samples_skipped_total", reason=why) for why in REFUSALS}
        print(f"\nrefused samples: {refused}")


if __name__ == "__main__":
    main()
