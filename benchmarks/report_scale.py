"""The time, peak memory and page size of `monitor report` on a long log of a simulated, labelled stream.

python -m benchmarks.report_scale [--rows 30000000] [--channels 1] [--keep FOLDER]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from monitor.client.http import Client
from monitor.client.process import temporary_service

POST = 100_000  # values, with one fault among them


def fill(data_dir: Path, rows: int, channels: int) -> None:
    random, step = np.random.default_rng(0), POST // channels
    with temporary_service(data_dir) as url, Client(url) as client:
        client.configure("long", detector="spc")
        for start in range(0, rows, step):
            values = random.normal(size=(step, channels)).round(2)
            values[-20:] += 9
            client.post("long", values, start, timestamps=list(range(10**9 + start, 10**9 + start + step)))
        while (stream := client.describe("long"))["scored"] < stream["samples"]:
            time.sleep(1)


@click.command(help=__doc__)
@click.option("--rows", default=30_000_000)
@click.option("--channels", default=1)
@click.option("--keep", type=click.Path(path_type=Path), help="A data folder to fill once and use again.")
def main(rows: int, channels: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data_dir, labels, page = keep or Path(folder, "data"), Path(folder, "log.csv"), Path(folder, "r.html")
        if not data_dir.exists():
            fill(data_dir, rows, channels)
        ends = range(POST // channels, rows, POST // channels)
        labels.write_text("start,end\n" + "".join(f"{end - 20},{end - 1}\n" for end in ends))
        options = ["--data-dir", data_dir, "--labels", labels, "--out", page]
        with subprocess.Popen(
            [sys.executable, "-m", "monitor", "report", *options], stdout=subprocess.DEVNULL
        ) as report:
            usage = os.wait4(report.pid, 0)[2]
        click.echo(f"| Logged rows | Channels | CPU seconds | Peak memory, MiB | Page, MB |\n{'|---' * 5}|")
        seconds, size = usage.ru_utime + usage.ru_stime, page.stat().st_size / 1e6
        click.echo(f"| {rows:,} | {channels} | {seconds:.0f} | {usage.ru_maxrss / 1024:,.0f} | {size:.1f} |")


if __name__ == "__main__":
    main()
