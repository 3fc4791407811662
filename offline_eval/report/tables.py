"""The tables that the terminal and the page share, as text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from offline_eval.audits.finding import counted
from offline_eval.calibration.faults import Caught
from offline_eval.report.document import Summary
from offline_eval.report.wording import amount, catch, length, level, share

NOTHING = "-"
URGENCY = {"bad": 3, "caution": 1}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    styles: list[str]  # for each row: "chosen", "reference", a tone, or ""


def filled(rows: Sequence[dict[str, str]], styles: list[str]) -> Table:
    """A table of the columns that any row fills."""
    header = list(dict.fromkeys(column for row in rows for column, cell in row.items() if cell))
    return Table(header, [[row.get(column) or NOTHING for column in header] for row in rows], styles)


def candidate_table(document: Summary) -> Table:
    candidates = sorted(document["candidates"], key=lambda each: -each["threshold"])
    styles = ["chosen" * (each["name"] == document["recommended"]["name"]) for each in candidates]
    if document["ceiling"] and not document["ceiling"].get("always_alerting"):
        candidates, styles = [*candidates, document["ceiling"]], [*styles, "reference"]
    lowest, interval = min(each["threshold"] for each in candidates), document["samples"]["seconds_apart"]
    labelled = document["recommended"]["whole"]["events"] > 0
    rows = []
    for each in candidates:
        later, whole, delay = each["later"], each["whole"], each["later"]["median_delay"]
        beside = lowest if each["threshold"] > lowest else max(other["threshold"] for other in candidates)
        rows.append(
            {
                "Candidate": each["title"],
                "Threshold": level(each["threshold"], beside),
                "False alerts" if labelled else "Alerts": f"{later['false_alerts']:,}",
                "Per 100,000": amount(later["false_per_100k"]),
                "Per day": amount(later["false_per_day"]) if interval else "",
                "Time in alert": share(later["normal_time_in_alert"]),
                "Caught": _caught(later),
                "By chance": amount(round(later["caught_by_chance"], 2)) if later["events"] else "",
                "Delay": _delay(delay, interval) if later["events"] else "",
                "Caught, whole series": _caught(whole) if whole["events"] > later["events"] else "",
                "F1": _figure(each["point"] and each["point"]["f1"]),
            }
        )
    return filled(rows, styles)


def fault_table(document: Summary) -> Table:
    """The smallest injected fault of each kind that is caught: as recommended, and as now if that differs."""
    interval, rows = document["samples"]["seconds_apart"], defaultdict[str, dict[str, str]](dict)
    for title, faults in zip(
        ("Smallest caught", "With the threshold in use"), document.get("faults", ()), strict=False
    ):
        for each in faults or ():
            rows[each["fault"]] |= {"Fault": each["fault"], title: catch(Caught(**each), interval)}
    return filled(list(rows.values()), [""] * len(rows))


def comparison_table(document: Summary) -> Table:
    """The detector beside any others, and beside the baselines."""
    own = {"metrics": document["metrics"], "recommended": None}
    detectors = document["comparison"] or {document["detector"]: own}
    rows = [
        _measured(name, each["metrics"]) | _at_work(each["recommended"]) for name, each in detectors.items()
    ]
    rows += [_measured(f"baseline: {name}", metrics) for name, metrics in document["baselines"].items()]
    return filled(rows, ["chosen", *[""] * (len(detectors) - 1), *["reference"] * len(document["baselines"])])


def overview_line(documents: Sequence[Summary]) -> str:
    """The advice on many streams, in a few words."""
    counts = Counter(_advice(each) for each in documents)
    return f"{counted(len(documents), 'stream')}: " + ", ".join(
        f"{text} ({n:,})" for text, n in counts.most_common()
    )


def _advice(document: Summary) -> str:
    recommended = document["recommended"]
    if not recommended.get("helps", True):
        return "no threshold helps"
    changes = recommended.get("changes", recommended["threshold"] != document["current_threshold"])
    return "change the threshold" if changes else "keep the threshold"


def overview_table(documents: Sequence[Summary]) -> Table:
    """One row for each stream, with those that need a look first."""

    def urgency(document: Summary) -> int:
        return sum(URGENCY.get(document["verdict"][key]["tone"], 0) for key in ("false_alerts", "catches"))

    ordered = sorted(documents, key=urgency, reverse=True)
    rows = [
        {
            "Stream": each["stream"],
            "Advice": _advice(each),
            "Recommended": f"{each['recommended']['threshold']:.12g}",
            "In use": "" if each["current_threshold"] is None else level(each["current_threshold"]),
            "False alerts": each["verdict"]["false_alerts"]["figure"],
            "Caught": ""
            if each["verdict"]["catches"]["tone"] == "unknown"
            else each["verdict"]["catches"]["figure"],
            "ROC AUC": _figure(each["metrics"]["roc_auc"]),
            "Best F1": _figure(each["metrics"]["best_f1"]),
            "Detector": each["detector"],
            "Scored": f"{each['samples']['scored']:,}",
        }
        for each in ordered
    ]
    return filled(rows, [("good", "caution", "caution", "bad")[min(urgency(each), 3)] for each in ordered])


def _measured(name: str, metrics: dict[str, Any]) -> dict[str, str]:
    return {
        "Scores": name,
        "ROC AUC": _figure(metrics["roc_auc"]),
        "PR AUC": _figure(metrics["pr_auc"]),
        "VUS-PR": _figure(metrics["vus_pr"]),
        "VUS-ROC": _figure(metrics["vus_roc"]),
        "Best F1": _figure(metrics["best_f1"]),
        "Point-adjusted F1": _figure(metrics["point_adjusted_f1"]),
        "UCR top-1": {True: "hit", False: "miss", None: ""}[metrics["ucr_top1"]],
    }


def _at_work(recommended: Summary | None) -> dict[str, str]:
    if recommended is None:
        return {}
    later, whole = recommended["later"], recommended["whole"]
    return {
        "Threshold": level(recommended["threshold"]),
        "Caught later": _caught(later),
        "Caught, whole series": _caught(whole) if whole["events"] > later["events"] else "",
        "False later" if whole["events"] else "Alerts later": f"{later['false_alerts']:,}",
    }


def _caught(outcome: Summary) -> str:
    return f"{outcome['caught']:,} of {outcome['events']:,}" if outcome["events"] else ""


def _delay(samples: float | None, interval: float | None) -> str:
    if samples is None:
        return NOTHING
    return f"{length(abs(samples), interval)}{' ahead' * (samples < 0)}" if samples else "none"


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
