"""The report's gist, for a terminal."""

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from offline_eval.audits.finding import counted
from offline_eval.report.document import Summary
from offline_eval.report.tables import (
    Table,
    candidate_table,
    comparison_table,
    fault_table,
    overview_line,
    overview_table,
)

STYLES = {"good": "green", "caution": "yellow", "bad": "red", "chosen": "bold", "reference": "dim"}
STYLES |= {"sound": "green", "flawed": "yellow"}
SHOWN = 40  # streams
ANSWERS = ("false_alerts", "catches", "smallest_fault", "ceiling", "labels")
PAGE_ONLY = ("By chance", "Delay", "VUS-ROC")


def print_summary(document: Summary, console: Console) -> None:
    """Print a `document` from `summary` on a rich `console`, the verdict first."""
    verdict, samples = document["verdict"], document["samples"]
    unscored = f"{samples['unscored']:,} without a score"
    if samples["labelled"]:
        unscored += f", {samples['unscored_labelled']:,} of them labelled"
    console.print(
        _text(f"{document['stream']}: {document['detector']}, {samples['total']:,} samples ({unscored})")
    )
    console.print(Text(f"\n{verdict['headline']}.", "bold"), Text(verdict["reason"]), end="\n\n")
    for answer in filter(None, map(verdict.get, ANSWERS)):  # older documents lack some
        question = answer["question"] + ":" * (not answer["question"].endswith("?"))
        figure = Text(f"{answer['figure']}.", STYLES.get(answer["tone"], ""))
        console.print(Text(question, "bold"), figure, Text(answer["sentence"]))
    for note in verdict["notes"]:
        console.print(_text(f"Note: {note}"))
    if (faults := fault_table(document)).rows:
        _print_table(faults, console)
    console.print(f"\nCandidates, judged from sample {samples['split']:,} on:", highlight=False)
    _print_table(candidate_table(document), console)
    if document["baselines"] or document["comparison"]:
        _print_table(comparison_table(document), console)
    for finding in filter(None, document["audits"].values()):
        grade = Text(f"{finding['verdict']}.", STYLES.get(finding["verdict"], ""))
        console.print(Text(f"{finding['title']}:", "bold"), grade, _text(finding["sentence"]))
    _print_config([document], console)


def print_overview(document: Summary, console: Console) -> None:
    """Print a `document` from `overview` on a rich `console`, with a row for each stream."""
    streams, skipped, table = document["streams"], document["skipped"], overview_table(document["streams"])
    console.print(Text(overview_line(streams), "bold"))
    _print_table(Table(table.header, table.rows[:SHOWN], table.styles[:SHOWN]), console)
    for name, reason in list(skipped.items())[:SHOWN]:
        console.print(_text(f"No report on {name}: {reason}"))
    if len(streams) <= SHOWN:
        _print_config(streams, console)
    if max(len(streams), len(skipped)) > SHOWN:
        console.print(
            f"{counted(len(streams), 'stream')} reported on, {len(skipped):,} not."
            " The page and the JSON list them all, with the config lines.",
            highlight=False,
        )


def _print_config(documents: list[Summary], console: Console) -> None:
    advice = (document["recommended"] for document in documents)
    rules = [each["config"] for each in advice if each["config"] and each.get("changes", True)]
    if rules:
        console.print("\nFor the config file:\n")
        console.print(Text("\n".join(rules)), soft_wrap=True)


def _print_table(table: Table, console: Console) -> None:
    shown = [position for position, title in enumerate(table.header) if title not in PAGE_ONLY]
    printed = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position in shown:
        printed.add_column(table.header[position], justify="right" if position else "left", overflow="fold")
    for row, style in zip(table.rows, table.styles, strict=True):
        printed.add_row(*(_text(row[position]) for position in shown), style=STYLES.get(style))
    console.print(printed)


def _text(text: str) -> Text:
    """Names come from users: neither markup nor a terminal's control codes in them may act."""
    return Text("".join(each if each.isprintable() else repr(each)[1:-1] for each in text))
