"""The report as plain data. The terminal summary and the page show these same figures."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from offline_eval.calibration import Candidate
from offline_eval.calibration.choice import TITLES
from offline_eval.metrics.labels import Mask
from offline_eval.report.alerts import ReplayedAlert
from offline_eval.report.evaluation import Report
from offline_eval.report.verdict import verdict

FORMAT = 1
AUDITS = ("triviality", "density", "label_shift", "run_to_failure")
LISTED = 200  # alerts
LONG = ("delays", "missed", "false_fired")  # lists that may run to thousands

Summary = dict[str, Any]


def summary(report: Report) -> Summary:
    """The `report` as a dictionary. Indices count from the stream's start, and times are Unix seconds."""
    found, setup, tolerance = report.calibration, report.setup, report.calibration.replay.tolerance
    return {
        "format": FORMAT,
        "stream": report.series.name,
        "detector": setup.detector,
        "verdict": asdict(verdict(report)),
        "recommended": {
            **_candidate(found.recommended),
            "changes": found.changes,
            "helps": found.helps,
            "label_free": found.label_free,
            "reason": found.reason,
            "config": report.config,
        },
        "current_threshold": setup.current,
        "budget": {
            "text": found.budget.text,
            "given": setup.budget is not None,
            "per_100k": found.rate * 1e5,
            "time_in_alert": found.time_cap,
            "extrapolated": found.extrapolated,
            "supported": found.supported,
            "peaks_set_aside": found.set_aside,
        },
        "candidates": [_candidate(each) for each in found.candidates.values()],
        "ceiling": found.ceiling
        and {
            **_candidate(found.ceiling),
            "part": found.ceiling_part,
            "always_alerting": found.ceiling.always_alerting,
        },
        "faults": [each and list(map(asdict, each)) for each in report.faults],
        "missed": _missed(report),
        "metrics": asdict(report.metrics),
        "baselines": {name: asdict(each) for name, each in report.baselines.items()},
        "comparison": {
            name: {"metrics": asdict(each.metrics), "recommended": _candidate(each.recommended)}
            for name, each in report.comparison.items()
        },
        "audits": {name: asdict(report.audits[name]) if report.audits else None for name in AUDITS},
        "samples": _samples(report),
        "policy": {
            "debounce": setup.debounce,
            "lead": found.lead,
            "tolerance": tolerance and tolerance / 1e9,
        },
        "alerts": {"total": len(report.alerts), "highest": [_alert(report, e) for e in listed(report)]},
    }


def overview(summaries: Sequence[Summary], skipped: Mapping[str, str]) -> Summary:
    """Many streams' summaries, with the reason for each stream that was `skipped`."""
    return {"format": FORMAT, "streams": list(summaries), "skipped": dict(skipped)}


def as_json(document: Summary) -> str:
    """A `document` from `summary` or `overview` as strict JSON: a number that is not finite becomes null."""
    return msgspec.json.format(msgspec.json.encode(document)).decode() + "\n"


def listed(report: Report) -> list[ReplayedAlert]:
    """The alerts with the highest peaks, in the order of time."""
    highest = heapq.nlargest(LISTED, report.alerts, key=lambda alert: alert.peak)
    return sorted(highest, key=lambda alert: alert.fired)


def channel_name(report: Report, channel: int) -> str:
    names = report.series.channels
    return (
        names[channel] if names else "value" if report.series.values.shape[1] == 1 else f"channel {channel}"
    )


def _candidate(candidate: Candidate) -> Summary:
    fields = asdict(
        candidate, dict_factory=lambda items: {key: each for key, each in items if key not in LONG}
    )
    return {"title": TITLES[candidate.name], **fields}


def _note(report: Report, events: Mask) -> str | None:
    """What the labels say of these of the events."""
    known, notes = report.calibration.replay.events, report.setup.event_notes
    ranges = zip(known.starts[events].tolist(), known.ends[events].tolist(), strict=True)
    found = (note for start, end in ranges for at, note in notes.items() if note and start <= at <= end)
    return "; ".join(dict.fromkeys(found)) or None


def _missed(report: Report) -> list[Summary]:
    events, first = report.calibration.replay.events, report.setup.first
    missed = np.isin(events.starts, report.calibration.recommended.whole.missed[:LISTED])
    return [
        {"start": first + start, "end": first + end, "note": _note(report, events.starts == start)}
        for start, end in zip(events.starts[missed].tolist(), events.ends[missed].tolist(), strict=True)
    ]


def _samples(report: Report) -> Summary:
    missing, stops = np.isnan(report.scores), report.setup.stops
    return {
        "total": len(report.scores),
        "first": report.setup.first,
        "split": report.setup.first + report.calibration.split,
        "channels": report.series.values.shape[1],
        "seconds_apart": report.calibration.interval,
        "scored": int(np.sum(~missing)),
        "unscored": int(missing.sum()),
        "unscored_labelled": int(np.sum(missing & report.labels)),
        "in_stops": 0 if stops is None else int(stops.sum()),
        "labelled": None if report.series.labels is None else int(report.labels.sum()),
    }


def _alert(report: Report, alert: ReplayedAlert) -> Summary:
    times, first, sentence = report.series.timestamps, report.setup.first, report.setup.sentence
    events = report.calibration.replay.events
    near = alert.real & (events.opens <= alert.end) & (alert.fired <= events.closes)
    return {
        **asdict(alert),
        "note": _note(report, near),
        "fired": first + alert.fired,
        "end": first + alert.end,
        "peak_sample": first + alert.peak_sample,
        "summary": sentence and sentence(alert, report.calibration.recommended.threshold),
        "fired_time": None if times is None else int(times[alert.fired]) / 1e9,
        "real": alert.real if report.calibration.recommended.whole.events else None,
        "blame": [{"channel": channel, "name": channel_name(report, channel)} for channel in alert.blame],
    }
