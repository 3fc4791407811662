"""What `score`, `replay` and `demo` share: a replay with progress and the alerts."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import click

from monitor.cli._dataset import print_table, progress

if TYPE_CHECKING:
    from monitor.client.http import Client
    from monitor.client.replay import Playback
    from offline_eval.series import Series

SHOWN = 20  # rows for one stream
TITLES = ("Labelled anomaly", "Time (UTC)", "Kind", "Severity", "Channels", "Fired", "Ended", "Peak", "Seen")


def play(client: Client, series: list[Series], settings: dict[str, Any], rate: float | None) -> None:
    """Replays the series with a progress bar, then prints what the service made of each."""
    from monitor.client.replay import replay

    with progress(sum(map(len, series)), "samples") as advance:
        playbacks = replay(client, series, settings, rate, advance)
    for playback in playbacks:
        _show_playback(client, playback)


def _show_playback(client: Client, playback: Playback) -> None:
    series, offset = playback.series, playback.offset
    stream = client.describe(series.name)
    first = 0 if playback.overlap.exact else playback.overlap.length  # the first sample whose index is known
    alerts = []
    for alert in reversed(client.alerts(stream=series.name)):
        if alert["kind"] != "silent" and first <= (fired := alert["fired"] - offset) < len(series):
            end = None if alert["end"] is None else min(alert["end"] - offset, len(series) - 1)
            blame = [blamed["name"] or blamed["channel"] for blamed in alert["blame"]]
            alerts.append(SimpleNamespace(**alert | {"fired": fired, "end": end, "blame": blame}))
    warmup = _warmup(client, stream)
    notes = [stream["detector"], warmup_note(warmup, playback.shortened)]
    if playback.skipped:
        notes.append(f"{playback.skipped:,} were there already")
    if playback.late:
        notes.append(f"{playback.late:,} came late and are kept without a score")
    if offset + first:
        notes.append(f"from index {offset + first:,} of the stream")
    if stream["state"] == "warming":
        notes[1] = "still warming up: send more, or lower --train"
    show_alerts(series, alerts, notes, max(stream["generation_start"] + warmup - offset, first))


def _warmup(client: Client, stream: dict[str, Any]) -> int:
    """The samples that a stream's warm-up took, which only its log tells if the warm-up is a duration."""
    import numpy as np

    if not stream["train_seconds"]:
        return stream["train"]
    most = stream["train"] if isinstance(stream["train"], int) else None
    scores = client.rows(stream["id"], stream["generation_start"], most)["score"].to_numpy()
    return int(np.append(np.isfinite(scores), True).argmax())


def warmup_note(samples: int, shortened: bool) -> str:
    return f"warm-up {samples:,}" + ", shortened to fit this series" * shortened


def show_alerts(series: Series, alerts: Sequence[Any], notes: list[str], warmup: int) -> None:
    """Prints a series' alerts beside its labelled anomalies, caught or missed."""
    from offline_eval.audits.finding import counted

    width = series.values.shape[1]
    size = counted(len(series), "sample") + (f" of {width} channels" if width > 1 else "")
    count = counted(len(alerts), "alert")
    rows = [(alert.fired, _cells(series, alert)) for alert in alerts]
    if series.labels is not None and warmup < len(series):
        count += _match(series, alerts, rows, warmup)
    click.echo(f"{_printable(series.name)}: {size} ({', '.join(notes)}): {count}")
    # Where there are too many to show, those with a labelled anomaly come before the false ones.
    shown = sorted(rows, key=lambda row: row[1].get("Labelled anomaly") == "none")[:SHOWN]
    shown.sort(key=lambda row: row[0])
    if header := [title for title in TITLES if any(cells.get(title) for _, cells in shown)]:
        left = sum(title in TITLES[:5] for title in header)
        print_table(header, ([cells.get(title, "") for title in header] for _, cells in shown), left, "Seen")
    if len(rows) > SHOWN:
        click.echo(f"and {len(rows) - SHOWN:,} more\n")


def _cells(series: Series, alert: Any) -> dict[str, str]:
    time = (
        "" if series.timestamps is None else series.timestamps[alert.fired].astype("M8[ns]").astype("M8[s]")
    )
    return {
        "Time (UTC)": str(time).replace("T", " "),
        "Kind": alert.kind,
        "Severity": alert.severity,
        "Channels": _printable(", ".join(map(str, alert.blame[:3]))),
        "Fired": str(alert.fired),
        "Ended": "open" if alert.end is None else str(alert.end),
        "Peak": f"{alert.peak:.3g}",
        "Seen": _printable(alert.summary),
    }


def _match(series: Series, alerts: Sequence[Any], rows: list[tuple[int, dict[str, str]]], warmup: int) -> str:
    """Writes into the rows which anomaly each alert caught, adds a row for each one missed, and sums up."""
    import numpy as np

    from offline_eval import event_metrics, event_ranges

    assert series.labels is not None
    judged = np.arange(len(series)) >= min([warmup, *(alert.fired for alert in alerts)])
    metrics = event_metrics(series.labels, alerts, judged=judged)
    starts, ends = event_ranges(series.labels)
    spans = {int(start): f"{start}-{end}" for start, end in zip(starts, ends, strict=True)}
    false = set(metrics.false_fired)
    for fired, cells in rows:
        latest = np.searchsorted(starts, fired, "right") - 1
        cells["Labelled anomaly"] = "none" if fired in false else spans[starts[latest]]
    rows += [(start, {"Labelled anomaly": spans[start], "Kind": "missed"}) for start in metrics.missed]
    return f", {metrics.false_alerts:,} false; caught {metrics.caught} of {metrics.events} labelled"


def _printable(name: str) -> str:
    """A name from a file must not move the cursor or colour the terminal."""
    return name if name.isprintable() else repr(name)
