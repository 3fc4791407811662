"""Incident F1 of two peers on production metrics: a same-time-last-week rule, and river's HalfSpaceTrees.

    python -m benchmarks.metric_peers metrics.zip [--cache FOLDER]

Their scores go through our alert policy, and are judged after our default warm-up. Each peer gets the
smoothing, scaling and threshold with the best F1 on other series, among those that keep at most 2% of normal
time in alert there: first on the other half of the same source, then on the other source.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
import platformdirs
from river import anomaly

from monitor.alerts.alert import find_alerts
from monitor.detectors.warmup import Warmup, warmup_length
from monitor.jit.arrays import Floats
from offline_eval import Series, incident_f1
from offline_eval.metrics.incidents import IncidentMetrics
from offline_eval.readers import read

SMOOTHINGS = ("1min", "5min", "15min")
THRESHOLDS = np.geomspace(1, 64, 19)
IN_ALERT = 0.02

Setting = tuple[str, str, float]
Grid = dict[Setting, IncidentMetrics]


def last_week(values: pd.Series) -> pd.Series:
    """The difference from a week earlier; in the first week, or after a gap, from a day earlier."""
    week, day = (
        values.shift(freq=lag).reindex(values.index, method="nearest", tolerance="5min")
        for lag in ("7D", "1D")
    )
    return values - week.fillna(day)


def half_space_trees(values: pd.Series) -> pd.Series:
    """River's default forest on the value and its change, each scaled to the range seen so far."""
    features = pd.DataFrame({"value": values, "change": values.diff()}).dropna()
    features = ((features - features.cummin()) / (features.cummax() - features.cummin())).fillna(0.5)
    model, scores = anomaly.HalfSpaceTrees(window_size=1000, seed=0), []
    for sample in features.to_dict("records"):
        scores.append(model.score_one(sample))
        model.learn_one(sample)
    # Scores crowd just under 1, and this is the inverse of the mass that they stand for.
    return (1 / (1.001 - pd.Series(scores, features.index))).reindex(values.index)


PEERS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "Same time last week": last_week,
    "river HalfSpaceTrees": half_space_trees,
}


def _scores(peer: str, series: Series, cache: Path) -> pd.Series:
    times = pd.to_datetime(series.timestamps)
    file = cache / peer / f"{series.name}.npy"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, PEERS[peer](pd.Series(series.values[:, 0], times)).to_numpy())
    return pd.Series(np.load(file), times)


def _scaled(raw: pd.Series) -> Iterator[tuple[str, str, Floats]]:
    """Each way to smooth the scores, and to put them on the scale of the stream's own earlier ones."""
    for smoothing in SMOOTHINGS:
        size = raw.rolling(smoothing).mean().abs()
        scales = {
            "root mean square": (size**2).expanding().mean() ** 0.5,
            "mean of a day": size.rolling("1D").mean(),
        }
        for name, scale in scales.items():
            yield smoothing, name, (size / scale.shift().clip(lower=1e-12)).to_numpy(copy=True)


def _grid(peer: str, series: Series, cache: Path) -> Grid:
    train = warmup_length(series.values, series.timestamps, Warmup.of(None), 1)
    grid = {}
    for smoothing, scale, scores in _scaled(_scores(peer, series, cache)):
        scores[:train] = np.nan
        for threshold in THRESHOLDS:
            alerts = find_alerts(scores, threshold, timestamps=series.timestamps)
            grid[smoothing, scale, threshold] = incident_f1(
                series.labels, alerts, series.timestamps, train=train
            )
    return grid


def _pooled(grids: Iterable[Grid], setting: Setting) -> IncidentMetrics:
    return sum((grid[setting] for grid in grids), IncidentMetrics())


def _best(grids: list[Grid]) -> Setting:
    pooled = {setting: _pooled(grids, setting) for setting in grids[0]}
    return max(pooled, key=lambda each: (pooled[each].normal_time_in_alert <= IN_ALERT, pooled[each].f1))


@click.command()
@click.argument("path")
@click.option(
    "--cache",
    type=click.Path(path_type=Path),
    default=platformdirs.user_cache_path("sigmawatch") / "peer-scores",
    help="Where the peers' scores are kept, since river is slow.",
)
def main(path: str, cache: Path) -> None:
    found = read(path)
    print("| Peer | Source | Chosen on | Incident F1 | Caught | False alerts a week | Normal time in alert |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for peer in PEERS:
        grids = [(series.source, _grid(peer, series, cache)) for series in found]
        for source in dict(grids):
            own = [grid for name, grid in grids if name == source]
            others = [grid for name, grid in grids if name != source]
            halves = _pooled(own[::2], _best(own[1::2])) + _pooled(own[1::2], _best(own[::2]))
            for chosen, result in {
                "Other series": halves,
                "Other source": _pooled(own, _best(others)),
            }.items():
                caught, in_alert = result.caught / result.incidents, result.normal_time_in_alert
                figures = f"{result.f1:.2f} | {caught:.0%} | {result.false_per_week:.2f} | {in_alert:.1%}"
                print(f"| {peer} | {source} | {chosen} | {figures} |", flush=True)
            click.echo(f"The best setting on {source}: {_best(own)}", err=True)


if __name__ == "__main__":
    main()
