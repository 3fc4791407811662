"""`monitor benchmark`: detectors and baselines, side by side on a data set."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from monitor.cli._dataset import jobs_option, json_option, print_table, progress, write_json
from monitor.cli._output import in_a_folder, refuse_to_overwrite
from monitor.cli._reading import reading_options
from monitor.cli._settings import DETECTORS, detector_options, train_option

if TYPE_CHECKING:
    from offline_eval.benchmark import Row
    from offline_eval.benchmark.runner import Detector
    from offline_eval.readers import ReadOptions


@click.command()
@click.argument("path")
@click.option(
    "--detector",
    "names",
    multiple=True,
    metavar="NAME",
    show_default="auto, unless there are --scores",
    help=f"{DETECTORS}. Repeat it to compare several.",
)
@detector_options
@click.option(
    "--scores",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of another tool's scores, one file named after each series; may be repeated.",
)
@click.option("--scores-threshold", type=float, help="Count alerts on those scores too, at this threshold.")
@train_option
@click.option(
    "--out",
    "outs",
    multiple=True,
    type=click.Path(dir_okay=False, writable=True),
    callback=lambda ctx, param, paths: [in_a_folder(ctx, param, path) for path in paths],
    show_default="benchmark.csv",
    help="The results for each series (.csv, .tsv or .parquet), or a page (.html); may be repeated.",
)
@click.option("--details", is_flag=True, help="Print every figure after the summary, and each source's.")
@json_option
@jobs_option
@reading_options
def benchmark(
    path: str,
    names: tuple[str, ...],
    options: dict[str, Any],
    folders: tuple[Path, ...],
    scores_threshold: float | None,
    train: int | str | None,
    outs: list[str],
    details: bool,
    json_path: str | None,
    jobs: int | None,
    reading: ReadOptions,
) -> None:
    """Compare detectors and baselines on labelled series.

    PATH is a file, a folder or a zip. A series that fails is named and the run goes on; the exit status is
    then 1.
    """
    from monitor.cli.audit import audit_each
    from monitor.detectors import DEFAULT
    from monitor.reporting.running import named, policy, warmup_of
    from offline_eval.benchmark import ScoreFolder, compare, html, run, summarise
    from offline_eval.readers import check_suffix, find

    pages = [path for path in outs if path.lower().endswith((".html", ".htm"))]
    tables = [path for path in outs if path not in pages] or ["benchmark.csv"]
    for table in tables:
        check_suffix(table)
    if scores_threshold is not None and not folders:
        raise ValueError("--scores-threshold is for the scores in a --scores folder, and none is named")
    chosen = named(names or (() if folders else (DEFAULT,)), options)
    detectors: dict[str, Detector] = {each.name: each for each in chosen}
    theirs = None if scores_threshold is None else functools.partial(policy, threshold=scores_threshold)
    for folder in folders:
        name = folder.resolve().name
        detectors[f"{folder}/" if name in detectors else name] = ScoreFolder(folder.resolve(), theirs)
    warmup = functools.partial(warmup_of, train=train, among=chosen)
    entries = find(path, reading)
    refuse_to_overwrite([*folders, *(entry.file.path for entry in entries)], *tables, *pages, json_path)
    rows: list[Row] = []
    try:
        with progress(len(entries)) as advance:
            rows += run(entries, detectors, policy=policy, train=warmup, jobs=jobs, on_series=advance)
    finally:  # an interrupted run keeps what it has
        for table in tables:
            _save(rows, table)
    if pages:
        page = html(rows, audit_each(entries, (), train, jobs)[0])
        for name in pages:
            Path(name).write_text(page, encoding="utf-8")
    failures = [row for row in rows if row.error]
    if json_path:
        failed = [{"series": row.series, "detector": row.detector, "error": row.error} for row in failures]
        pooled = {"datasets": summarise(rows), "sources": summarise(rows, by_source=True)}
        write_json(json_path, {"version": 1, **pooled, "comparisons": compare(rows), "failed": failed})
    if json_path != "-":
        _show(rows, details)
        click.echo(f"Results for each series: {', '.join(tables)}")
        click.echo(
            f"The page: {', '.join(pages)}" if pages else "For every figure, add --details or --out page.html"
        )
    for row in failures:
        click.echo(
            f"Failed: {row.series}{f' with {row.detector}' if row.detector else ''}: {row.error}", err=True
        )
    if failures:
        raise ValueError(f"{len({row.series for row in failures})} of {len(entries)} series had a failure")


def _show(rows: list[Row], details: bool) -> None:
    from offline_eval.benchmark.page import sections

    for section in sections(rows):
        click.secho(f"{section.title}\n", bold=True)
        for table in section.summary + section.details * details:
            print_table(table.header, table.rows)
        click.echo("".join(f"{note}\n" for note in section.notes))


def _save(rows: list[Row], out: str) -> None:
    from offline_eval.readers import write_table

    if rows:
        write_table(out, {name: [getattr(row, name) for row in rows] for name in vars(rows[0])})
