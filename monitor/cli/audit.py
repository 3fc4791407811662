"""`monitor audit`: can a data set's labels be trusted?"""

from __future__ import annotations

import textwrap
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from monitor.cli._dataset import jobs_option, json_option, print_table, progress, write_json
from monitor.cli._output import refuse_to_overwrite
from monitor.cli._reading import reading_options
from monitor.cli._settings import DETECTORS, detector_options, train_option

if TYPE_CHECKING:
    from monitor.reporting.running import Named
    from offline_eval.audits import Finding
    from offline_eval.readers import Entry, ReadOptions

    Findings = dict[str, Finding]

SHOWN = 20  # series; a longer table would push the summary off the screen


@click.command()
@click.argument("path")
@click.option("--detector", metavar="NAME", help=f"Shift the labels under its scores: {DETECTORS}.")
@detector_options
@train_option
@click.option("--details", is_flag=True, help="Print a row for each series after the summary.")
@json_option
@jobs_option
@reading_options
def audit(
    path: str,
    detector: str | None,
    options: dict[str, Any],
    train: int | str | None,
    details: bool,
    json_path: str | None,
    jobs: int | None,
    reading: ReadOptions,
) -> None:
    """Look for the flaws that mislead a benchmark.

    PATH is one labelled series, or a folder or zip of them. The audits are triviality, density, label shift
    and run to failure.
    """
    from monitor.reporting.running import named
    from offline_eval.audits import audit_dataset
    from offline_eval.readers import find

    detectors = named([detector] if detector else [], options)
    entries = find(path, reading)
    refuse_to_overwrite((entry.file.path for entry in entries), json_path)
    audited, skipped = audit_each(entries, detectors, train, jobs)
    for name, reason in skipped.items():
        click.echo(f"Not audited: {name}: {reason}", err=True)
    if not audited:
        raise ValueError(f"{path} has no series that can be audited")
    overall = next(iter(audited.values())) if len(audited) == 1 else audit_dataset([*audited.values()])
    if json_path:
        series = [{"name": name, "audits": findings} for name, findings in audited.items()]
        left_out = [{"name": name, "reason": reason} for name, reason in skipped.items()]
        write_json(json_path, {"version": 1, "audits": overall, "series": series, "skipped": left_out})
    if json_path != "-":
        _show(audited, overall, details)


def audit_each(
    entries: list[Entry], detectors: tuple[Named, ...], train: int | str | None, jobs: int | None
) -> tuple[dict[str, Findings], dict[str, str]]:
    """The findings on each series, and the reason for each that has none."""
    from offline_eval.parallel import each_entry

    results = {}
    with progress(len(entries)) as advance:
        attempts = each_entry(partial(_attempt, detectors=detectors, train=train), entries, jobs)
        for entry, result in zip(entries, attempts, strict=True):
            results[entry.name] = result
            advance()
    skipped = {name: result for name, result in results.items() if isinstance(result, str)}
    return {name: result for name, result in results.items() if not isinstance(result, str)}, skipped


def _attempt(entry: Entry, detectors: tuple[Named, ...], train: int | str | None) -> Findings | str:
    import offline_eval.audits
    from monitor.reporting.running import warmup_of
    from offline_eval.parallel import cause

    try:
        series = entry.load()
        if detectors or train is not None:
            length = warmup_of(series, train, detectors)
            scores = detectors[0].on(series, length).score if detectors else series.scores
            series = replace(series, scores=scores, train=length)
        return offline_eval.audits.audit(series)
    except Exception as error:
        return cause(error)


def _show(audited: dict[str, Findings], overall: Findings, details: bool) -> None:
    click.echo(f"{next(iter(audited)) if len(audited) == 1 else f'{len(audited):,} series'}\n")
    for finding in overall.values():
        click.secho(f"{finding.title}: {finding.verdict}", bold=True)
        click.echo(textwrap.fill(finding.sentence, 100, initial_indent="  ", subsequent_indent="  "))
    if details or 1 < len(audited) <= SHOWN:
        header = (
            "Events found\nby one line",
            "Labelled\nanomalous",
            "AUC moved\nby a shift",
            "AUC of a\nrising score",
        )
        click.echo()
        print_table(
            ("Series", *header), ([name, *map(_cell, each, each.values())] for name, each in audited.items())
        )
        click.echo("* marks a flaw.")
    elif len(audited) > 1:
        click.echo("\nFor a row for each series, add --details")


def _cell(key: str, finding: Finding) -> str:
    spelling = {"triviality": ".0%", "density": ".3%"}.get(key, ".3f")
    return ("-" if finding.value is None else format(finding.value, spelling)) + (
        "*" if finding.verdict == "flawed" else " "
    )
