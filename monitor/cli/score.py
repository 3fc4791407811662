"""`monitor score`: a file's scores and alerts, without a service."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from monitor.cli._dataset import jobs_option
from monitor.cli._output import refuse_to_overwrite
from monitor.cli._playing import show_alerts, warmup_note
from monitor.cli._reading import for_scoring, reading_options
from monitor.cli._settings import given, settings_options

if TYPE_CHECKING:
    import pyarrow as pa

    from monitor.jit.arrays import Floats
    from monitor.result import Result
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
    entries = find(file, for_scoring(reading))
    refuse_to_overwrite((entry.file.path for entry in entries), out)
    series = [entry.load() for entry in entries]
    failed: list[str] = []
    results = _results(series, given(settings), jobs, failed, quiet=out == "-")
    if out:
        write_table(out, _tables(results, series))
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
    from monitor.detectors.times import NO_TIMES
    from monitor.detectors.warmup import short_warmup
    from offline_eval.audits.finding import counted
    from offline_eval.parallel import in_threads

    name, train = settings.pop("detector", DEFAULT), settings.pop("train", None)
    options = {key: settings.pop(key) for key in ("direction", "wraps_at") if key in settings}
    options |= settings.pop("options", {})
    least = monitor.detector(name, **options).min_warmup  # a wrong name fails once, not on every series
    if train is None and max(map(len, series)) > least:  # a stray row among real series is no failure
        for one in (one for one in series if len(one) <= least):
            click.echo(f"Too short for {name}: {one.name!r} has {counted(len(one), 'sample')}", err=True)
        series = [one for one in series if len(one) > least]

    def work(one: Series) -> tuple[Result, bool]:
        if not one.values.shape[1]:
            raise ValueError("it has scores, but no values to score")
        times = NO_TIMES if one.timestamps is None else one.timestamps
        chosen = one.train if train is None else train
        short = short_warmup(one.values, times, least) if chosen is None else None
        names = one.channels or ([one.name] if one.values.shape[1] == 1 else None)
        stamps, model = times.view("M8[ns]") if len(times) else None, monitor.detector(name, **options)
        result = monitor.score(one.values, short or chosen, model, timestamps=stamps, names=names, **settings)
        return result, bool(short)

    for one, outcome in zip(series, in_threads(work, series, jobs), strict=True):
        try:
            result, shortened = outcome()
        except ValueError as error:
            failed.append(one.name)
            if len(failed) == len(series):
                raise ValueError(f"{one.name!r}: {error}") from error
            click.echo(f"Failed: {one.name!r}: {error}", err=True)
            continue
        with contextlib.redirect_stdout(sys.stderr if quiet else sys.stdout):
            show_alerts(one, result.alerts, [name, warmup_note(result.train, shortened)], result.train)
        yield one, result


def _tables(results: Iterator[tuple[Series, Result]], series: list[Series]) -> Iterator[pa.Table]:
    """Each series' rows, with the columns that all of the series have."""
    import numpy as np
    import pyarrow as pa

    from offline_eval import in_alert

    timed = all(one.timestamps is not None for one in series)
    labelled = all(one.labels is not None for one in series)
    flat = all(one.values.shape[1] == 1 for one in series)

    def by_channel(title: str, cells: Floats, names: Sequence[str] | None) -> dict[str, Any]:
        length, width = cells.shape
        if flat:
            return {title: cells[:, 0]}
        if len(series) == 1:
            return {f"{title}[{name}]": cells[:, i] for i, name in enumerate(names or range(width))}
        return {title: pa.LargeListArray.from_arrays(np.arange(length + 1) * width, cells.ravel())}

    for one, result in results:
        columns = {"stream": pa.repeat(one.name, len(one))} if len(series) > 1 else {}
        columns["index"] = np.arange(len(one))
        if timed:
            columns["timestamp"] = pa.array(one.timestamps, pa.timestamp("ns", "UTC"))
        columns |= by_channel("value", one.values, one.channels)
        if labelled:
            columns["label"] = np.asarray(one.labels, np.int8)
        columns |= {"score": result.score, "alert": in_alert(result.alerts, len(one)).astype(np.int8)}
        for title in ("expected", "lower", "upper"):
            columns |= by_channel(title, getattr(result, title), one.channels)
        yield pa.table(columns)
