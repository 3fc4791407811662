"""The score log's bytes a sample, on this host's node exporter, with default settings.

    python -m benchmarks.log_size [--scrapes 2000] [--interval 1] [--recording FILE]

The scrapes go to a service by remote write. Only the files written after the warm-up count, since earlier
rows have neither scores nor bands.
"""

import json
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click
import pyarrow.parquet as pq
import requests
from prometheus_client.parser import text_string_to_metric_families

from monitor.detectors.warmup import TRAIN
from tests import programs
from tests.remote_writing import HEADERS, body
from tests.serving import Served, wait_until

AT_ONCE = 100  # scrapes in a request


def _record(folder: Path, recording: Path, scrapes: int, interval: float) -> None:
    with programs.node_exporter(folder) as url, recording.open("w") as sink:
        for _ in range(scrapes):
            time.sleep(interval - time.time() % interval)
            now = time.time_ns() // 1_000_000
            print(json.dumps([now, requests.get(f"{url}/metrics", timeout=60).text]), file=sink, flush=True)


def _send(service: Served, scrapes: list[str]) -> None:
    for start in range(0, len(scrapes), AT_ONCE):
        series: dict[Any, list[tuple[int, float]]] = {}
        types = {}
        for now, text in map(json.loads, scrapes[start : start + AT_ONCE]):
            for family in text_string_to_metric_families(text):
                for name, labels, value, *_ in family.samples:
                    series.setdefault((("__name__", name), *labels.items()), []).append((now, value))
                    types |= {name: family.type} if family.type in ("counter", "gauge") else {}
        target = {"instance": "localhost:9100", "job": "node"}
        sent = body([(dict(labels) | target, samples) for labels, samples in series.items()], types.items())
        service.request("POST", "/api/v1/write", data=sent, headers=HEADERS).raise_for_status()
    wait_until(lambda: service.metric("monitor_backlog_values") == 0, 600)
    service.stop()


def _show(files: set[Path]) -> None:
    columns: Counter[str] = Counter()
    footers = [pq.read_metadata(file).to_dict() for file in files]
    for chunk in (c for footer in footers for group in footer["row_groups"] for c in group["columns"]):
        columns[chunk["path_in_schema"]] += chunk["total_compressed_size"]
    rows = sum(footer["num_rows"] for footer in footers)
    print(f"{rows:,} samples\n\n| Column | Bytes a sample |\n|---|---|")
    for name, size in (*columns.most_common(), ("Whole files", sum(file.stat().st_size for file in files))):
        print(f"| {name} | {size / rows:.2f} |")


@click.command()
@click.option("--scrapes", default=2 * TRAIN, help="The warm-up's included.")
@click.option("--interval", default=1.0, help="Seconds.")
@click.option("--recording", type=Path, help="A file that keeps the scrapes for the next run.")
def main(scrapes: int, interval: float, recording: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        recording = recording or Path(folder, "scrapes.jsonl")
        if not recording.exists():
            _record(Path(folder), recording, scrapes, interval)
        lines = recording.read_text().splitlines()[:scrapes]
        with Served(folder) as service:
            _send(service, lines[: TRAIN + 1])
            warm_up = set(service.data_dir.rglob("*.parquet"))
            _send(service.start(), lines[TRAIN + 1 :])
        _show(set(service.data_dir.rglob("*.parquet")) - warm_up)


if __name__ == "__main__":
    main()
