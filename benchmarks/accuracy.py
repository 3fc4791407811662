"""Prints the tables of docs/accuracy.md: `python -m benchmarks.accuracy FOLDER`.

Every series is scored by networks that were trained without its family. FOLDER is that of the training.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

import monitor
from monitor.detectors.auto.detector import Auto
from monitor.detectors.auto.weights import TRAINED
from offline_eval import IncidentMetrics, Series, event_metrics, incident_f1, ucr_top1, vus_pr, vus_window
from training.networks import all_lessons, train
from training.sources import COPIES, Lesson, all_series, family

THIRDS = 3
Figures = dict[str, Any]


def thirds(series: list[Series]) -> dict[str, int]:
    """Each data set's families in thirds. The first third had no part in choosing the design."""
    families = defaultdict(set)
    for each in series:
        families[each.dataset].add(family(each))
    ordered = (sorted(names, key=lambda name: zlib.crc32(name.encode())) for names in families.values())
    return {name: place % THIRDS for names in ordered for place, name in enumerate(names)}


def measure(series: Series) -> Figures:
    """One series' figures, as `monitor.score` gives them with default settings."""
    times = None if series.timestamps is None else series.timestamps.view("datetime64[ns]")
    result, labels = monitor.score(series.values[:, 0], series.train, timestamps=times), series.labels
    judged, values = np.arange(len(series)) >= result.train, series.values[:, 0]
    causal, located = np.nan_to_num(result.score), np.nan_to_num(result.located)
    if series.dataset == "TSB-AD":
        window = vus_window(series.values)
        return {"causal": vus_pr(labels, causal, window), "located": vus_pr(labels, located, window)}
    if series.dataset in ("UCR", "NAB"):
        found = event_metrics(labels, result.alerts, judged=judged)
        tops = [
            series.dataset == "UCR" and ucr_top1(labels, each, result.train) for each in (causal, located)
        ]
        return {"events": found, "samples": judged.sum(), "causal": tops[0], "located": tops[1]}
    normal = judged & ~labels & np.isfinite(values)
    return {
        "incidents": incident_f1(labels, result.alerts, times, train=result.train),
        "inside": ((result.lower <= values) & (values <= result.upper))[normal].mean(),
        "width": np.nanmedian(result.upper - result.lower) / (np.nanmax(values) - np.nanmin(values)),
    }


def summary(dataset: str, figures: list[Figures]) -> str:
    column = {name: [each[name] for each in figures] for name in figures[0]}
    if "incidents" in column:
        total = sum(column["incidents"], IncidentMetrics())
        return f"{total!r}; {np.mean(column['inside']):.2%} inside a band of {np.median(column['width']):.2f}"
    ranking = f"causal {np.mean(column['causal']):.3f}, located {np.mean(column['located']):.3f}"
    if dataset == "TSB-AD":
        return f"VUS-PR {ranking}"
    caught, events, false = (
        sum(getattr(each, name) for each in column["events"]) for name in ("caught", "events", "false_alerts")
    )
    alerts = (
        f"{caught} of {events} caught, {false} false, {1e5 * false / sum(column['samples']):.2f} per 100,000"
    )
    return f"top-1 {ranking}; {alerts}" if dataset == "UCR" else alerts


def held_out(
    lessons: list[Lesson], series: list[Series], left_out: Callable[[Lesson], bool], seed: int
) -> Iterator[tuple[str, Figures]]:
    """The figures of these series, from networks that were trained without some lessons."""
    Auto.weights = train([lesson for lesson in lessons if not left_out(lesson)], seed)
    yield from ((each.name, measure(each)) for each in series)
    Auto.weights = TRAINED


def report(title: str, series: list[Series], figures: dict[str, Figures]) -> None:
    print(title)
    for dataset in dict.fromkeys(each.dataset for each in series):
        own = [figures[each.name] for each in series if each.dataset == dataset]
        print(f"  {dataset}, {len(own)} series: {summary(dataset, own)}", flush=True)


def evaluate(lessons: list[Lesson], series: list[Series], seed: int) -> None:
    third, figures, unseen = thirds(series), {}, {}
    for part in range(THIRDS):
        own = [each for each in series if third[family(each)] == part and family(each) not in COPIES]
        figures |= held_out(lessons, own, lambda lesson, part=part: third.get(lesson.family) == part, seed)
    for sources in (("AIOps", "NAB"), ("WSD",)):
        own = [each for each in series if COPIES.get(family(each), each.dataset) in sources]
        unseen |= held_out(lessons, own, lambda lesson, sources=sources: lesson.dataset in sources, seed)
    report("Each family left out", series, unseen | figures)
    report(
        "The third that was put aside", [each for each in series if not third[family(each)]], unseen | figures
    )
    report("The whole source left out", [each for each in series if each.dataset in COPIES.values()], unseen)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0)
def main(folder: Path, seed: int) -> None:
    evaluate(list(all_lessons(folder, seed)), list(all_series(folder)), seed)


if __name__ == "__main__":
    main()
