"""A benchmark's results as tables, which the terminal and the page share."""

from offline_eval.benchmark.comparison import Comparison
from offline_eval.benchmark.summary import Summary
from offline_eval.report.tables import Table, filled

SCORES = {  # title and format
    "top1": ("Top-1", ".3f"),
    "vus_pr": ("VUS-PR", ".3f"),
    "roc_auc": ("ROC AUC", ".3f"),
    "pr_auc": ("PR AUC", ".3f"),
    "best_f1": ("Best F1\n(ceiling)", ".3f"),
    "point_adjusted_f1": ("Point-adjusted\nF1 (ceiling)", ".3f"),
}
ALERTS = {
    "events": ("Events", ","),
    "caught": ("Caught", ","),
    "caught_by_chance": ("Caught\nby chance", ",.1f"),
    "false_alerts": ("False\nalerts", ","),
    "false_per_100k": ("False per\n100,000", ",.2f"),
    "alert_f1": ("F1 of time\nin alert", ".3f"),
    "false_alarm_rate": ("False-alarm\nrate", ".2%"),
    "affiliation_f1": ("Affiliation\nF1", ".3f"),
    "range_f1": ("Range\nF1", ".3f"),
    "blame": ("Blamed\nrightly", ".0%"),
    "nab_score": ("NAB score", ".1f"),
}
INCIDENTS = {
    "incident_f1": ("Incident F1", ".3f"),
    "incidents": ("Incidents", ","),
    "incidents_caught": ("Caught", ","),
    "incidents_in_time": ("In time", ","),
    "false_per_week": ("False alerts\na week", ",.2f"),
    "normal_time_in_alert": ("Normal time\nin alert", ".2%"),
}
COLUMNS = SCORES | ALERTS | INCIDENTS


def title_of(figure: str) -> str:
    return COLUMNS[figure][0].replace("\n", " ")


def _cell(figure: str, *values: float | None) -> str:
    return " to ".join(format(value, COLUMNS[figure][1]) for value in values if value is not None)


def _name(summary: Summary) -> str:
    return f"{summary.detector} ({summary.view}{f', {summary.failed:,} failed' * bool(summary.failed)})"


def _table(rows: list[dict[str, str]]) -> Table:
    """Of the rows that have a figure."""
    rows = [row for row in rows if any(list(row.values())[1:])]
    return filled(rows, [""] * len(rows))


def headline_table(summaries: list[Summary], comparisons: list[Comparison]) -> Table:
    """The data set's own figures, with the confidence interval of the first."""
    first, *others = summaries[0].headline
    intervals = {(each.detector, each.view): each.interval for some in comparisons for each in some.standings}
    return _table(
        [
            {
                "Detector": _name(each),
                title_of(first): _cell(first, getattr(each, first)),
                "95% interval": _cell(first, *intervals.get((each.detector, each.view)) or ()),
                **{COLUMNS[name][0]: _cell(name, getattr(each, name)) for name in others},
            }
            for each in summaries
        ]
    )


def paired_table(comparisons: list[Comparison]) -> Table:
    return _table(
        [
            {
                "Paired test": f"{pair.better} over {pair.worse}{' (located)' * some.located}",
                "Difference": _cell(some.figure, pair.difference),
                "95% interval": _cell(some.figure, *pair.interval),
                "p": f"{pair.p_value:.2g}",
                "Significant": "yes" if pair.p_value < 0.05 else "no",
            }
            for some in comparisons
            for pair in some.pairs
        ]
    )


def detail_tables(summaries: list[Summary], by_source: list[Summary]) -> list[Table]:
    """Every figure, and the foremost one for each source."""
    tables = [
        _table(
            [
                {title: _name(each)}
                | {text: _cell(name, getattr(each, name)) for name, (text, _) in columns.items()}
                for each in summaries
            ]
        )
        for title, columns in {"Scores": SCORES, "Alerts": ALERTS, "By incident": INCIDENTS}.items()
    ]
    figure, sources = summaries[0].headline[0], dict[str | None, dict[str, str]]()
    for each in by_source:
        row = sources.setdefault(each.source, {f"{title_of(figure)} by source": each.source or ""})
        row |= {
            "Series": f"{each.series:,}",
            f"{each.detector}\n{each.view}": _cell(figure, getattr(each, figure)),
        }
    return [table for table in (*tables, _table([*sources.values()] * (len(sources) > 1))) if table.rows]
