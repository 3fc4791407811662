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


@click.command()
@click.argument("path")
@click.option("--detector", metavar="NAME", help=f"Shift the labels under its scores: {DETECTORS}.")
@detector_options
@train_option
@json_option
@jobs_option
@reading_options
def audit(
    path: str,
    detector: str | None,
    options: dict[str, Any],
    train: int | str | None,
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
    from offline_eval.parallel import each_entry
    from offline_eval.readers import find

    attempt = partial(_attempt, detectors=named([detector] if detector else [], options), train=train)
    entries = find(path, reading)
    refuse_to_overwrite((entry.file.path for entry in entries), json_path)
    audited: list[tuple[str, Findings]] = []
    skipped: list[tuple[str, str]] = []
    with progress(len(entries)) as advance:
        for entry, result in zip(entries, each_entry(attempt, entries, jobs), strict=True):
            if isinstance(result, str):
                skipped.append((entry.name, result))
            else:
                audited.append((entry.name, result))
            advance()
    for name, reason in skipped:
        click.echo(f"Not audited: {name}: {reason}", err=True)
    if not audited:
        raise ValueError(f"{path} has no series that can be audited")
    overall = audited[0][1] if len(audited) == 1 else audit_dataset([findings for _, findings in audited])
    if json_path:
        series = [{"name": name, "audits": findings} for name, findings in audited]
        left_out = [{"name": name, "reason": reason} for name, reason in skipped]
        write_json(json_path, {"version": 1, "audits": overall, "series": series, "skipped": left_out})
    if json_path != "-":
        _show(audited, overall)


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


def _show(audited: list[tuple[str, Findings]], overall: Findings) -> None:
    if len(audited) == 1:
        click.echo(f"{audited[0][0]}\n")
    else:
        header = (
            "Series",
            "Events found\nby one line",
            "Labelled\nanomalous",
            "AUC moved\nby a shift",
            "AUC of a\nrising score",
        )
        print_table(header, ([name, *map(_cell, findings, findings.values())] for name, findings in audited))
        click.echo("* marks a flaw.\n")
    for finding in overall.values():
        click.secho(f"{finding.title}: {finding.verdict}", bold=True)
        click.echo(textwrap.fill(finding.sentence, 100, initial_indent="  ", subsequent_indent="  "))


def _cell(key: str, finding: Finding) -> str:
    spelling = {"triviality": ".0%", "density": ".3%"}.get(key, ".3f")
    return ("-" if finding.value is None else format(finding.value, spelling)) + (
        "*" if finding.verdict == "flawed" else " "
    )
