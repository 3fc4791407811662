"""A result as a Plotly figure."""

import html
from typing import Any

import numpy as np
from plotly.subplots import make_subplots

from offline_eval.thinning import extremes

POINTS = 4000  # of a line
MOST_CHANNELS = 6
MOST_ALERTS = 300  # the highest, since a browser draws shapes slowly
INK, EXPECTATION, BAND = "#1f2937", "#2563eb", "rgba(37, 99, 235, 0.16)"
COLOURS = {"info": "#64748b", "warning": "#d97706", "critical": "#dc2626"}


def _axis(result: Any) -> tuple[np.ndarray, str]:
    """Each sample's place along the plot, and what that is."""
    index = getattr(result.values, "index", None)
    if getattr(index, "tz", None):
        return index.tz_localize(None).to_numpy(), f"Time ({index.tz})"  # type: ignore[union-attr]
    if result.timestamps is not None:
        return result.timestamps, "Time (UTC)"
    if index is not None and index.dtype.kind in "iuf":
        return index.to_numpy(), _text(index.name or "Sample")
    return np.arange(len(result.bands)), "Sample"


def _text(name: object) -> str:
    return html.escape(str(name), quote=False)


def _chosen(result: Any, channels: list[Any] | None) -> list[int]:
    names = result.channel_names
    if channels is None:
        blamed = [alert.blame[0] for alert in sorted(result.alerts, key=lambda a: -a.peak) if alert.blame]
        return sorted(list(dict.fromkeys([*map(names.index, blamed), *range(len(names))]))[:MOST_CHANNELS])
    if unknown := [name for name in channels if name not in names]:
        raise ValueError(f"there is no channel {unknown[0]!r}: choose from {names}")
    return list(map(names.index, channels))


def figure(result: Any, channels: list[Any] | None) -> Any:
    """What `Result.plot` returns."""
    (places, title), chosen = _axis(result), _chosen(result, channels)
    values, scores = np.asarray(result.values).reshape(result.bands.shape[:2]), np.asarray(result.score)
    last = len(chosen) + 1
    plot = make_subplots(last, shared_xaxes=True, row_heights=[2] * len(chosen) + [1], vertical_spacing=0.03)

    def draw(row: int, name: str, heights: np.ndarray, kept: np.ndarray, **style: Any) -> None:
        style = {"showlegend": row == 1, "legendgroup": name} | style
        plot.add_scatter(x=places[kept], y=heights[kept], name=name, mode="lines", row=row, col=1, **style)

    for row, channel in enumerate(chosen, 1):
        expected, lower, upper = result.bands[:, channel].T
        # Plotly would fill across a gap in the band anyway, and wrongly.
        banded = np.flatnonzero(np.isfinite(upper - lower))
        if len(kept := banded[extremes(result.bands[banded, channel], POINTS)]):
            draw(row, "Usual range", lower, kept, line_width=0, showlegend=False)
            draw(row, "Usual range", upper, kept, line_width=0, fill="tonexty", fillcolor=BAND)
            draw(row, "Expected", expected, kept, line={"color": EXPECTATION, "width": 1})
        line = values[:, channel]
        draw(row, "Value", line, extremes(line, POINTS), line={"color": INK, "width": 1})
        plot.update_yaxes(title=_text(result.channel_names[channel]), row=row)
    draw(last, "Score", scores, extremes(scores, POINTS), line={"color": INK, "width": 1})
    plot.add_hline(result.threshold, line={"color": INK, "dash": "dot", "width": 1}, row=last)

    alerts, shapes = sorted(result.alerts, key=lambda alert: -alert.peak)[:MOST_ALERTS], []
    for severity, colour in COLOURS.items():
        if some := [alert for alert in alerts if alert.severity == severity]:
            marks = {"x": places[[a.fired for a in some]], "y": [result.threshold] * len(some)}
            marks |= {"hovertext": [_text(alert.summary) for alert in some], "marker_color": colour}
            plot.add_scatter(name=severity.capitalize(), mode="markers", row=last, col=1, **marks)
            style = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "opacity": 0.2, "layer": "below"}
            style |= {"fillcolor": colour, "line_color": colour}
            for alert in some:
                ends = places[[alert.start, -1 if alert.end is None else alert.end]].astype(str)
                shapes.append(style | {"x0": ends[0], "x1": ends[1]})
    plot.update_yaxes(title="Score", row=last).update_xaxes(title=title, row=last)
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"}
    plot.layout.shapes = [*plot.layout.shapes, *shapes]
    return plot.update_layout(
        template="plotly_white", height=260 + 200 * len(chosen), legend=legend, margin_t=40
    )
