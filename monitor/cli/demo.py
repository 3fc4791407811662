"""`monitor demo`: the whole loop on simulated sensors."""

from __future__ import annotations

import contextlib
import signal
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from monitor.cli._output import a_page
from monitor.cli._playing import play

if TYPE_CHECKING:
    from offline_eval.series import Series

METRICS = ("monitor_samples_total", "monitor_samples_scored_total", "monitor_alerts_total")


@click.command()
@click.option(
    "--out",
    default="demo-report.html",
    type=click.Path(dir_okay=False, writable=True),
    callback=a_page,
    help="Where the report goes.",
)
@click.option("--keep", is_flag=True, help="Leave the service and its dashboard up until Ctrl-C.")
def demo(out: str, keep: bool) -> None:
    """Show the whole loop on simulated sensors.

    Starts a service with a temporary data folder, replays sensors with known faults, prints the alerts and
    metrics, and writes the calibration report.
    """
    from monitor.cli.report import report
    from monitor.client.http import Client
    from monitor.client.process import temporary_service
    from monitor.client.simulation import FAULTS, sensors

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the service is stopped too
    _step("1. Starting the service (the first start compiles its kernels)")
    with (
        tempfile.TemporaryDirectory(prefix="sigmawatch-demo-") as folder,
        temporary_service(Path(folder, "data")) as url,
        Client(url) as client,
    ):
        click.echo(url)
        _step("2. Replaying simulated sensors with known faults")
        click.echo("".join(f"{name:20}{fault}\n" for name, fault in FAULTS.items()))
        series = sensors(time.time())
        play(client, series, {}, None)

        _step(f"3. Some of what Prometheus would scrape from {url}/metrics")
        click.echo("\n".join(line for line in client.metrics().splitlines() if line.startswith(METRICS)))

        _step("4. The calibration report, with the faults as a maintenance log")
        _write_log(log := Path(folder, "faults.csv"), series)
        report.main(["--url", url, "--labels", str(log), "--out", out], standalone_mode=False)

        if keep:
            with contextlib.suppress(KeyboardInterrupt):
                _step(f"The dashboard is at {url}. Press Ctrl-C to stop.")
                while True:
                    time.sleep(3600)


def _step(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _write_log(path: Path, series: list[Series]) -> None:
    import pyarrow as pa

    from offline_eval import event_ranges
    from offline_eval.readers import write_table

    rows = [
        {"stream": one.name, "start": int(start), "end": int(end)}
        for one in series
        if one.labels is not None
        for start, end in zip(*event_ranges(one.labels), strict=True)
    ]
    write_table(path, pa.Table.from_pylist(rows))
