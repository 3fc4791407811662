"""`monitor score`: a file's scores and alerts, without a service."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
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
    from monitor.detectors.times import NO_TIMES
    from monitor.detectors.warmup import short_warmup
    from offline_eval.audits.finding import counted
    from offline_eval.parallel import in_threads

    name, train = settings.pop("detector", DEFAULT), settings.pop("train", None)
    options = {key: settings.pop(key) for key in ("direction", "wraps_at") if key in settings}
    options |= settings.pop("options", {})
    least = monitor.detector(name, **options).min_warmup  # a wrong name fails once, not on every series
    long_enough = [one for one in series if len(one) > least or train is not None] or series
    for one in series:
        if len(one) <= least and train is None and len(long_enough) < len(series):
            click.echo(f"Too short for {name}: {one.name!r} has {counted(len(one), 'sample')}", err=True)

    def work(one: Series) -> tuple[Result, bool]:
        if not one.values.shape[1]:
            raise ValueError("it has scores, but no values to score")
        times = NO_TIMES if one.timestamps is None else one.timestamps
        chosen = one.train if train is None else train
        short = short_warmup(one.values, times, least) if chosen is None else None
        stamps = times.view("datetime64[ns]") if len(times) else None
        model = monitor.detector(name, **options)
        names = one.channels or ([one.name] if one.values.shape[1] == 1 else None)
        return monitor.score(
            one.values, short or chosen, model, timestamps=stamps, names=names, **settings
        ), bool(short)

    for one, outcome in zip(long_enough, in_threads(work, long_enough, jobs), strict=True):
        try:
            result, shortened = outcome()
        except ValueError as error:
            failed.append(one.name)
            if len(failed) == len(long_enough):
                raise ValueError(f"{one.name!r}: {error}") from error
            click.echo(f"Failed: {one.name!r}: {error}", err=True)
            continue
        with contextlib.redirect_stdout(sys.stderr if quiet else sys.stdout):
            show_alerts(one, result.alerts, [name, warmup_note(result.train, shortened)], result.train)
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

    def by_channel(title: str, cells: Floats) -> dict[str, Any]:
        if all(other.values.shape[1] == 1 for other in series):
            return {title: cells[:, 0]}
        if len(series) == 1:
            return {f"{title}[{name}]": cells[:, i] for i, name in enumerate(one.channels or range(width))}
        return {title: pa.LargeListArray.from_arrays(np.arange(length + 1) * width, cells.ravel())}

    columns |= by_channel("value", one.values)
    if all(other.labels is not None for other in series):
        columns["label"] = np.asarray(one.labels, np.int8)
    columns |= {"score": result.score, "alert": in_alert(result.alerts, length).astype(np.int8)}
    for title in ("expected", "lower", "upper"):
        columns |= by_channel(title, getattr(result, title))
    return pa.table(columns)
