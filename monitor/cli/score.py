"""`monitor score`: a file's scores and alerts, without a service."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from monitor.cli._dataset import jobs_option
from monitor.cli._output import refuse_to_overwrite
from monitor.cli._playing import show_alerts
from monitor.cli._reading import reading_options
from monitor.cli._settings import given, settings_options

if TYPE_CHECKING:
    import pyarrow as pa

    from monitor.scoring import Result
    from offline_eval.readers import ReadOptions
    from offline_eval.series import Series


@click.command()
@click.argument("file")
@click.option(
    "--out", metavar="FILE", help="Write the scores as .csv, .tsv or .parquet; - is standard output."
)
@jobs_option
@settings_options
@reading_options
def score(file: str, out: str | None, jobs: int | None, reading: ReadOptions, **settings: Any) -> None:
    """Score a file without a service, and print the alerts.

    FILE is a file, a folder, a zip or a UCR series number. The scores are those that the service would give.
    If one of several series fails, it is named, the others go on, and the exit status is 1.
    """
    from offline_eval.readers import check_suffix, find, write_table

    if out:
        check_suffix(out)
    entries = find(file, reading)
    refuse_to_overwrite((entry.file.path for entry in entries), out)
    series = [entry.load() for entry in entries]
    failed: list[str] = []
    results = _results(series, given(settings), jobs, failed, quiet=out == "-")
    if out:
        write_table(out, (_table(one, result, series) for one, result in results))
        click.echo(f"Scores: {out}", err=out == "-")
    else:
        for _ in results:
            pass
    if failed:
        raise ValueError(f"{len(failed)} of {len(series)} series could not be scored")


def _results(
    series: list[Series], settings: dict[str, Any], jobs: int | None, failed: list[str], quiet: bool
) -> Iterator[tuple[Series, Result]]:
    import monitor
    from monitor.detectors import DEFAULT
    from offline_eval.parallel import in_threads

    name = settings.get("detector", DEFAULT)
    options = settings.pop("options", {})
    monitor.detector(name, **options)  # an unknown name fails once, not on every series

    def work(one: Series) -> Result:
        if not one.values.shape[1]:
            raise ValueError("it has scores, but no values to score")
        times = None if one.timestamps is None else one.timestamps.view("datetime64[ns]")
        return monitor.score(one.values, timestamps=times, **{"train": one.train} | settings, **options)

    for one, outcome in zip(series, in_threads(work, series, jobs), strict=True):
        try:
            result = outcome()
        except ValueError as error:
            failed.append(one.name)
            if len(failed) == len(series):
                raise ValueError(f"{one.name!r}: {error}") from error
            click.echo(f"Failed: {one.name!r}: {error}", err=True)
            continue
        with contextlib.redirect_stdout(sys.stderr if quiet else sys.stdout):
            show_alerts(one, result.alerts, [name, f"warm-up {result.train:,}"], result.train)
        yield one, result


def _table(one: Series, result: Result, series: list[Series]) -> pa.Table:
    """One series' rows, with the columns that all of the series have."""
    import numpy as np
    import pyarrow as pa

    from offline_eval import in_alert

    length, width = one.values.shape
    columns = {"stream": pa.repeat(one.name, length)} if len(series) > 1 else {}
    columns["index"] = np.arange(length)
    if all(other.timestamps is not None for other in series):
        columns["timestamp"] = pa.array(one.timestamps, pa.timestamp("ns", "UTC"))
    if all(other.values.shape[1] == 1 for other in series):
        columns["value"] = one.values[:, 0]
    elif len(series) == 1:
        names = one.channels or range(width)
        columns |= {f"value[{name}]": values for name, values in zip(names, one.values.T, strict=True)}
    else:
        columns["value"] = pa.LargeListArray.from_arrays(np.arange(length + 1) * width, one.values.ravel())
    if all(other.labels is not None for other in series):
        columns["label"] = np.asarray(one.labels, np.int8)
    return pa.table(
        columns | {"score": result.score, "alert": in_alert(result.alerts, length).astype(np.int8)}
    )
