"""A benchmark's summaries as tables."""

import itertools

import click

from monitor.cli._dataset import print_table
from offline_eval.benchmark import Summary

COLUMNS = {  # title and format
    "top1": ("Top-1", ".3f"),
    "vus_pr": ("VUS-PR", ".3f"),
    "roc_auc": ("ROC AUC", ".3f"),
    "pr_auc": ("PR AUC", ".3f"),
    "best_f1": ("Best F1\n(ceiling)", ".3f"),
    "point_adjusted_f1": ("Point-adjusted\nF1 (ceiling)", ".3f"),
    "events": ("Events", ","),
    "caught": ("Caught", ","),
    "caught_by_chance": ("Caught\nby chance", ",.1f"),
    "false_alerts": ("False\nalerts", ","),
    "false_per_100k": ("False per\n100,000", ",.2f"),
    "alert_f1": ("F1 of time\nin alert", ".3f"),
    "false_alarm_rate": ("False-alarm\nrate", ".2%"),
    "blame": ("Blamed\nrightly", ".0%"),
    "incident_f1": ("Incident F1", ".3f"),
    "incidents": ("Incidents", ","),
    "incidents_caught": ("Caught", ","),
    "incidents_in_time": ("In time", ","),
    "false_per_week": ("False alerts\na week", ",.2f"),
    "normal_time_in_alert": ("Normal time\nin alert", ".2%"),
}
NAMES = list(COLUMNS)
EVENTS, INCIDENTS = NAMES.index("events"), NAMES.index("incident_f1")


def show(overall: list[Summary], by_source: list[Summary]) -> None:
    """For each data set: its figures by source, without a threshold, from alerts, and its own headline."""
    for dataset, group in itertools.groupby(overall, lambda summary: summary.dataset):
        summaries = list(group)
        click.secho(f"{dataset or 'Labelled series'}: {summaries[-1].series:,} series\n", bold=True)
        _by_source(summaries, [summary for summary in by_source if summary.dataset == dataset])
        _table("Scores", summaries, NAMES[:EVENTS])
        _table("Alerts", summaries, NAMES[EVENTS:INCIDENTS])
        _table("Incidents", summaries, NAMES[INCIDENTS:])
        _table("Headline", summaries, list(summaries[0].headline))
    if any(summary.view == "located" for summary in overall):
        click.echo("Located scores use later samples: compare them with offline leaderboards only.")


def _table(title: str, summaries: list[Summary], names: list[str]) -> None:
    names = [name for name in names if any(getattr(each, name) is not None for each in summaries)]
    summaries = [each for each in summaries if any(getattr(each, name) is not None for name in names)]
    if summaries:
        rows = ([_name(each), each.view, *(_cell(each, name) for name in names)] for each in summaries)
        print_table([title, "", *(COLUMNS[name][0] for name in names)], rows, left=2)


def _by_source(overall: list[Summary], by_source: list[Summary]) -> None:
    figure = overall[0].headline[0]
    cells = {(each.source, each.detector, each.view): _cell(each, figure) for each in by_source}
    sizes = {each.source: each.series for each in by_source}
    shown = [each for each in overall if getattr(each, figure) is not None]
    if len(sizes) > 1 and shown:
        title = COLUMNS[figure][0].replace("\n", " ")
        header = [f"{title} by source", "Series", *(f"{each.detector}\n{each.view}" for each in shown)]
        rows = (
            [
                source or "",
                f"{size:,}",
                *(cells.get((source, each.detector, each.view), "-") for each in shown),
            ]
            for source, size in sizes.items()
        )
        print_table(header, rows)


def _name(summary: Summary) -> str:
    return f"{summary.detector} ({summary.failed:,} failed)" if summary.failed else summary.detector


def _cell(summary: Summary, name: str) -> str:
    figure = getattr(summary, name)
    return "-" if figure is None else format(figure, COLUMNS[name][1])
