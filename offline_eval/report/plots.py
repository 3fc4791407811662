"""The data behind the page's plots, thinned to a bounded size without losing a spike."""

import base64
from typing import Any

import numpy as np

from offline_eval.calibration.choice import TITLES
from offline_eval.metrics.events import in_alert
from offline_eval.metrics.labels import Floats, Ints, Mask, cover, event_ranges
from offline_eval.report.clock import Clock
from offline_eval.report.document import channel_name, listed
from offline_eval.report.evaluation import Report
from offline_eval.thinning import extremes

CHANNELS = 6  # that are plotted
MARGIN = 300  # samples that stay unthinned on each side of an alert's or an event's start
SPANS = 2000
LARGEST = 1e300


def plot_data(report: Report, points: int) -> dict[str, Any]:
    """About so many `points` in all."""
    clock, found, size = Clock(report), report.calibration, len(report.scores)
    channels = _most_blamed(report)
    columns = [report.series.values[:, channel] for channel in channels]
    columns = [np.where(np.isinf(column), np.nan, column) for column in columns]
    each = points // (len(columns) + 1)
    detail = np.flatnonzero(_detail(report, each // 4))

    def line(values: Floats, channel: int | None = None) -> dict[str, str]:
        kept = clock.in_order(np.union1d(extremes(values, each), detail))
        kept = kept[~np.isnan(values[kept])]
        # The local clock goes back when summer time ends, but an axis cannot.
        columns = {"x": np.maximum.accumulate(clock.positions(kept)), "y": values[kept]}
        if channel is not None:
            columns |= {name: column[kept, channel] for name, column in report.setup.bands.items()}
        return {name: _packed(column.clip(-LARGEST, LARGEST)) for name, column in columns.items()}

    def spans(mask: Mask) -> list[list[float]]:
        starts, ends = _at_most(*event_ranges(mask), SPANS)
        return np.column_stack(
            [clock.positions(starts), clock.positions(np.minimum(ends + 1, size - 1))]
        ).tolist()

    def alerting(real: bool) -> Mask:
        return in_alert([alert for alert in report.alerts if alert.real == real], size)

    finite = report.scores[np.isfinite(report.scores)]
    return {
        "zone": clock.zone,
        "extent": clock.positions(clock.in_order(np.arange(size))[[0, -1]]).tolist(),
        "thinned": size > each,
        "split": clock.positions([found.split]).item() if found.changes else None,
        "channels": [
            {"name": channel_name(report, channel), **line(column, channel)}
            for channel, column in zip(channels, columns, strict=True)
        ],
        "scores": line(np.clip(report.scores, finite.min(), finite.max())),
        "threshold": found.recommended.threshold,
        "usual": float(np.median(finite)),
        "current": report.setup.current,
        "labelled": found.recommended.whole.events > 0,
        "events": spans(report.labels),
        "caught": spans(alerting(True)),
        "false": spans(alerting(False)),
        "unscored": spans(np.isnan(report.scores)),
        "curves": _curves(report),
    }


def _packed(numbers: Floats) -> str:
    return base64.b64encode(numbers.astype("<f8").tobytes()).decode()


def _most_blamed(report: Report) -> list[int]:
    """Blame weighs more the higher an alert scored, and the earlier it names a channel."""
    weights = np.zeros(report.series.values.shape[1])
    for place, alert in enumerate(sorted(listed(report), key=lambda alert: -alert.peak), 1):
        for rank, channel in enumerate(alert.blame, 1):
            weights[channel] += 1 / (place * rank) ** 2
    return np.argsort(-weights, kind="stable")[:CHANNELS].tolist()


def _detail(report: Report, points: int) -> Mask:
    """The samples around the events and the highest alerts, as far as so many `points` go."""
    highest = sorted(listed(report), key=lambda alert: -alert.peak)
    most = max(points // (4 * MARGIN), 1)
    centres = np.array(
        [*event_ranges(report.labels)[0][:most], *(each.fired for each in highest[:most])], int
    )
    return cover(centres - MARGIN, centres + MARGIN, len(report.scores))


def _at_most(starts: Ints, ends: Ints, count: int) -> tuple[Ints, Ints]:
    """These ranges, joined across their smallest gaps until there are at most `count`."""
    if len(starts) <= count:
        return starts, ends
    kept = np.sort(np.argsort(starts[1:] - ends[:-1])[1 - count :])
    return starts[np.append(0, kept + 1)], ends[np.append(kept, -1)]


def _curves(report: Report) -> dict[str, Any] | None:
    found = report.calibration
    if found.sweep is None:
        return None
    curves = found.sweep.curves(900)
    finite = np.isfinite(curves.threshold)
    marks = [
        {
            "name": each.name,
            "title": TITLES[each.name],
            "chosen": each is found.recommended,
            **vars(each.point),
        }
        for each in (*found.candidates.values(), found.ceiling)
        if each and np.isfinite(each.threshold) and not (each is found.ceiling and each.always_alerting)
    ]
    return {name: column[finite].tolist() for name, column in vars(curves).items()} | {"marks": marks}
