"""A benchmark's results, by data set, and as one page that opens offline."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from offline_eval.audits import Finding, audit_dataset
from offline_eval.benchmark.comparison import Comparison, compare
from offline_eval.benchmark.figures import Row
from offline_eval.benchmark.summary import summarise
from offline_eval.benchmark.tables import detail_tables, headline_table, paired_table, title_of
from offline_eval.report.pages import render
from offline_eval.report.tables import Table


@dataclass(frozen=True)
class Section:
    """What is shown of one data set."""

    dataset: str | None
    title: str
    summary: list[Table]
    notes: list[str]
    details: list[Table]
    comparisons: list[Comparison]


def sections(rows: Sequence[Row]) -> list[Section]:
    overall, by_source, compared, found = summarise(rows), summarise(rows, by_source=True), compare(rows), []
    for dataset in dict.fromkeys(each.dataset for each in overall):
        summaries = [each for each in overall if each.dataset == dataset]
        comparisons = [each for each in compared if each.dataset == dataset]
        notes = [_resampling(each) for each in comparisons[:1] if each.count > 1]
        if any(each.located for each in comparisons):
            notes.append("Located scores use later samples: compare them with offline leaderboards only.")
        title = f"{dataset or 'Labelled series'}: {summaries[-1].series:,} series"
        tables = [
            each for each in (headline_table(summaries, comparisons), paired_table(comparisons)) if each.rows
        ]
        details = detail_tables(summaries, [each for each in by_source if each.dataset == dataset])
        found.append(
            Section(dataset, title, tables or details, notes, details if tables else [], comparisons)
        )
    return found


def _resampling(comparison: Comparison) -> str:
    note = f"Intervals and tests resample {comparison.count:,} {comparison.resampled}."
    if comparison.count < 10:
        return f"{note} With so few, intervals are too narrow and tests find little."
    return note + " If some are near copies, they claim too much." * (comparison.resampled == "series")


def html(rows: Iterable[Row], audits: Mapping[str, Mapping[str, Finding]] | None = None) -> str:
    """One page with each data set's figures, paired tests, ranks and audits.

    Args:
        rows: What `run` gave.
        audits: What `audits.audit` found in each series, by its name.
    """
    rows, audited = list(rows), defaultdict(list)
    for dataset, name in dict.fromkeys((row.dataset, row.series) for row in rows):
        if audits and name in audits:
            audited[dataset].append(audits[name])
    return render(
        "benchmark.html",
        sections=sections(rows),
        audits={dataset: audit_dataset(findings) for dataset, findings in audited.items()},
        failures=[row for row in rows if row.error],
        title_of=title_of,
    )
