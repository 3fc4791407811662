"""Whether following the report's advice beats keeping the default, on data that the report never saw.

python -m benchmarks.recommendation metrics.zip [--streams 200] [--detector auto]

The report gets the first 60% of each stream, and no budget. The rest judges both thresholds: by incident F1,
and where that is equal, by false alerts.
"""

from collections import Counter
from collections.abc import Iterable

import click
import numpy as np

from benchmarks.paging import stream
from monitor.reporting.running import THRESHOLD, Named, policy, warmup_of
from offline_eval import IncidentMetrics, Series, incident_f1
from offline_eval.calibration import calibrate
from offline_eval.metrics.labels import Floats
from offline_eval.readers import find

SEEN = 0.6
HEADER = ("Streams", "Count", "Changed", "Better", "Worse", "Incident F1", "False alerts a week")


def healthy(number: int) -> Series:
    """A simulated stream of four weeks."""
    scenario = stream(number, days=19, seed=1)[1]
    times = scenario.timestamps.view(np.int64)
    return Series(str(number), scenario.values[:, None], timestamps=times, labels=np.zeros(len(times), bool))


def row(title: str, scored: Iterable[tuple[Series, Floats]], labelled: bool) -> list[str]:
    counts: Counter[str] = Counter()
    totals = [IncidentMetrics(), IncidentMetrics()]
    for series, scores in scored:
        seen, labels, times = int(SEEN * len(series)), series.labels, series.timestamps
        known = labels[:seen] if labelled else None
        advice = calibrate(scores[:seen], known, policy=policy, default=THRESHOLD, timestamps=times[:seen])
        both = [
            incident_f1(labels, policy(scores, threshold, timestamps=times), times, train=seen)
            for threshold in (THRESHOLD, advice.recommended.threshold)
        ]
        kept, followed = ((each.f1 if each.incidents else 0, -each.false_alerts) for each in both)
        counts.update(Count=1, Changed=advice.changes, Better=followed > kept, Worse=followed < kept)
        totals = [total + each for total, each in zip(totals, both, strict=True)]
    f1 = " to ".join(f"{each.f1:.3f}" for each in totals) if totals[0].incidents else ""
    false = " to ".join(f"{each.false_per_week:.2f}" for each in totals)
    return [title, *(str(int(counts[key])) for key in HEADER[1:5]), f1, false]


@click.command(help=__doc__)
@click.argument("path")
@click.option("--streams", default=200, help="Healthy simulated ones.")
@click.option("--detector", default="auto")
def main(path: str, streams: int, detector: str) -> None:
    def scored(series: Series) -> tuple[Series, Floats]:
        named = Named(detector)
        return series, named.on(series, warmup_of(series, None, [named])).score

    def show(cells: Iterable[str]) -> None:
        click.echo(f"| {' | '.join(cells)} |")

    show(HEADER)
    click.echo("|---" * len(HEADER) + "|")
    show(row("Healthy, simulated", (scored(healthy(number)) for number in range(streams)), labelled=False))
    recorded = [scored(entry.load()) for entry in find(path)]
    show(row("AIOps and WSD, with labels", recorded, labelled=True))
    show(row("The same, labels withheld", recorded, labelled=False))


if __name__ == "__main__":
    main()
