"""What the detector said of the alerts that a report replays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from monitor.alerts.episode import blank
from monitor.alerts.notes import BLAME, BLAMED, KIND, KINDS, SILENT, UNKNOWN
from monitor.alerts.summary import Subject, summary
from monitor.jit.arrays import Floats
from monitor.scoring import Result
from offline_eval import Series
from offline_eval.report.alerts import Explain, ReplayedAlert


def _peak(scores: Floats, fired: int, end: int | None) -> int:
    during = scores[fired : None if end is None else end + 1]
    return fired + int(np.argmax(np.nan_to_num(during, nan=-np.inf)))


def as_recorded(alerts: list[dict[str, Any]], scores: Floats, first: int) -> Explain:
    """An alert's kind and blame hold for its highest score alone: a long alert may span several causes."""
    return {
        _peak(scores, alert["fired"] - first, alert["end"] and alert["end"] - first): (
            None if alert["kind"] == KINDS[UNKNOWN] else alert["kind"],
            tuple(each["channel"] for each in alert["blame"]),
        )
        for alert in alerts
        if alert["kind"] not in (KINDS[SILENT], "limit") and 0 <= alert["fired"] - first < len(scores)
    }.get


def as_noted(result: Result) -> Explain:
    """At an alert's highest score, the kind is the one that the alert ended with."""
    kinds = {_peak(result.score, alert.fired, alert.end): alert.kind for alert in result.alerts}

    def explain(sample: int) -> tuple[str | None, tuple[int, ...]]:
        note = result.notes[sample].tolist()
        kind = kinds.get(sample, KINDS[note[KIND]])
        blame = tuple(channel - 1 for channel in note[BLAME : BLAME + BLAMED] if channel)
        return None if kind == KINDS[UNKNOWN] else kind, blame

    return explain


def sentences(
    series: Series, bands: Mapping[str, Floats], subject: Subject
) -> Callable[[ReplayedAlert, float], str]:
    """The sentence that the service would have given an alert at a threshold."""

    def sentence(alert: ReplayedAlert, threshold: float) -> str:
        episode, row = blank(1)[0], alert.peak_sample
        episode["peak"], episode["threshold"] = alert.peak, threshold
        episode["kind"] = KINDS.index(alert.kind) if alert.kind else UNKNOWN
        episode["peak_at"] = 0 if series.timestamps is None else series.timestamps[row]
        episode["blame"][0] = alert.blame[0] + 1 if alert.blame else 0
        if alert.blame or series.values.shape[1] == 1:
            for key, column in {"observed": series.values, **bands}.items():
                episode[key] = column[row, alert.blame[0] if alert.blame else 0]
        return summary(episode, subject)

    return sentence
