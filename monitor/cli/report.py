"""`monitor report`: the threshold to use, and the reasons for it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from monitor.cli._dataset import json_option, progress
from monitor.cli._log import chosen_streams, log_options, open_log
from monitor.cli._output import a_page, refuse_to_overwrite
from monitor.cli._reading import reading_options
from monitor.cli._settings import DETECTORS, detector_options, train_option

if TYPE_CHECKING:
    from offline_eval.readers import Entry, ReadOptions
    from offline_eval.report import Report
    from offline_eval.report.document import Summary


@click.command()
@click.argument("file", required=False)
@log_options
@click.option("--labels", metavar="FILE", help="A maintenance log, a file of labels, or labelled data (135).")
@click.option("--budget", metavar="RATE", help='False alerts to allow: "one a week", "2 per 100000 samples".')
@click.option(
    "--lead",
    default="0",
    metavar="SPAN",
    help='How early an alert may warn of an event: 200 samples, or "2 hours".',
)
@click.option(
    "--detector",
    "detectors",
    multiple=True,
    metavar="NAME",
    help=f"{DETECTORS}. Repeat it to compare. The first scores a FILE that has no scores.",
)
@detector_options
@train_option
@click.option(
    "--last",
    type=click.IntRange(min=2),
    metavar="SAMPLES",
    show_default="3 million, fewer with many channels",
    help="How many of a logged stream's newest samples to cover.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True),
    callback=a_page,
    help="The HTML page; for many streams, their index.",
)
@json_option
@click.option("--apply", is_flag=True, help="Set the recommended thresholds on the service at --url.")
@reading_options
def report(
    file: str | None,
    url: str | None,
    token: str | None,
    data_dir: str | None,
    streams: tuple[str, ...],
    labels: str | None,
    budget: str | None,
    lead: str,
    detectors: tuple[str, ...],
    options: dict[str, Any],
    train: int | str | None,
    last: int | None,
    out: str | None,
    json_path: str | None,
    apply: bool,
    reading: ReadOptions,
) -> None:
    """Recommend a threshold, and show what it would have done.

    The scores are those that a service logged (--url, --data-dir), or those of FILE: a table, a folder, a zip
    or a UCR number. A FILE is scored first, unless it has a `score` column. No labels are needed.
    """
    if sum(source is not None for source in (file, url, data_dir)) != 1:
        raise click.UsageError("Give one of FILE, --url and --data-dir.")
    if apply and not url:
        raise click.UsageError("--apply needs the --url of a running service.")
    if file and ("://" in file or Path(file, "log.db").exists()):
        option = "--url" if file.startswith("http") else "--data-dir"
        raise click.UsageError(f"For a service's scores, put {option} before {file}.")

    from monitor.detectors import DEFAULT
    from monitor.reporting import Request, report_on_file, report_on_stream
    from monitor.reporting.labelling import Labels
    from monitor.reporting.running import named
    from offline_eval.calibration import parse_budget, parse_span

    # What is wrong for every stream fails now, and once.
    parse_span(lead)
    if budget is not None:
        parse_budget(budget)
    chosen = named(detectors or ([DEFAULT] if options else []), options)

    with ExitStack() as stack:
        log = None if file else stack.enter_context(open_log(url, token, data_dir))
        entries = _entries(file, streams, reading) if file else {}
        refuse_to_overwrite([labels, *(entry.file.path for entry in entries.values())], out, json_path)
        names = chosen_streams(log, streams) if log else list(entries)
        known = Labels(labels, reading, alone=len(names) == 1) if labels else None
        request = Request(known, budget, lead, chosen, train, reading.timezone, last)

        def make(name: str) -> Report:
            if log:
                return report_on_stream(log, name, request)
            return report_on_file(entries[name].load(), request)

        generations = {name: log.describe(name)["generation"] for name in names} if log and apply else {}
        document, failed = (_one(make(names[0]), out), 0) if len(names) == 1 else _many(make, names, out)
    _show(document, out, json_path)
    if url and apply:
        _apply(url, token, document.get("streams", [document]), generations)
    if failed:
        raise ValueError(f"{failed:,} of {len(names):,} streams could not be reported on")


def _entries(file: str, streams: tuple[str, ...], reading: ReadOptions) -> dict[str, Entry]:
    """As in `replay`, --stream names a file's only series; of many, it picks."""
    from offline_eval.readers import find
    from offline_eval.readers.columns import listing

    entries = {entry.name: entry for entry in find(file, reading)}
    if len(entries) == len(streams) == 1:
        return {streams[0]: replace(*entries.values(), name=streams[0])}
    if unknown := [name for name in streams if name not in entries]:
        raise ValueError(f"{file} has no stream {unknown[0]!r}: there are {listing(list(entries))}")
    return {name: entries[name] for name in streams} or entries


def _one(made: Report, out: str | None) -> Summary:
    from offline_eval.report import html, summary

    if out:
        Path(out).write_text(html(made), encoding="utf-8")
    return summary(made)


def _many(make: Callable[[str], Report], names: list[str], out: str | None) -> tuple[Summary, int]:
    """One stream's failure stops no other. One that is still warming up has not failed."""
    from monitor.reporting import NotReadyError
    from offline_eval.report import Index, overview, summary

    index = Index(Path(out)) if out else None
    summaries, errors = [], {}
    with progress(len(names)) as advance:
        for name in names:
            try:
                made = make(name)
            except (ValueError, LookupError) as error:
                errors[name] = error.with_traceback(None)
            else:
                summaries.append(summary(made))
                if index:
                    index.add(made, summaries[-1])
            advance()
    skipped = {name: str(error) for name, error in errors.items()}
    if not summaries:
        raise ValueError(f"none of the {len(names):,} streams could be reported on: {skipped[names[0]]}")
    if index:
        index.finish(skipped)
    return overview(summaries, skipped), sum(
        not isinstance(error, NotReadyError) for error in errors.values()
    )


def _show(document: Summary, out: str | None, json_path: str | None) -> None:
    from rich.console import Console

    from offline_eval.report import as_json, print_overview, print_summary

    if json_path:
        with click.open_file(json_path, "w", encoding="utf-8") as sink:
            sink.write(as_json(document))
    if json_path != "-":
        console = Console()
        console.width = console.width if console.is_terminal else 120
        (print_overview if "streams" in document else print_summary)(document, console)
        click.echo(
            f"The report, with plots: {out}" if out else "For a page with plots, add --out report.html"
        )


def _apply(url: str, token: str | None, summaries: list[Summary], generations: dict[str, int]) -> None:
    from monitor.client.http import Client

    with Client(url, token) as client:
        for each in summaries:
            name, threshold = each["stream"], each["recommended"]["threshold"]
            if not each["recommended"]["changes"]:
                click.echo(f"Left {name!r} as it is. {each['verdict']['headline']}.", err=True)
                continue
            if client.describe(name)["generation"] != generations[name]:
                click.echo(f"Left {name!r} as it is: its detector began afresh during the report.", err=True)
                continue
            client.configure(name, threshold=threshold)
            click.echo(f"Set the threshold of {name!r} to {threshold}.", err=True)
