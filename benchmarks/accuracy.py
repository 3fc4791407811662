"""Prints the tables of docs/accuracy.md: `python -m benchmarks.accuracy FOLDER [TABLE...]`.

FOLDER holds ucr.zip, tsb-ad-u.zip and nab.zip. The tables are `detectors`, `peers` and `ablation`.
"""

import sys
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import monitor
from benchmarks.variants import GROUPS, Recording, all_series
from monitor.alerts.alert import find_alerts
from monitor.detectors import DETECTORS
from monitor.detectors.auto.baselines import Tuning
from monitor.detectors.base import spread_back
from monitor.jit.arrays import Floats
from offline_eval import vus_window
from offline_eval.benchmark import run, summarise

SHORT = 30_000  # samples; the peers would need hours for the longer series


def half_space_trees(values: Floats, train: int) -> SimpleNamespace:
    """With river's defaults, on values that the warm-up's range takes to 0..1. It has no threshold."""
    from river.anomaly import HalfSpaceTrees

    trees, scores = HalfSpaceTrees(seed=0), []
    for value in ((values[:, 0] - values[:train].min()) / (np.ptp(values[:train]) or 1.0)).tolist():
        scores.append(trees.score_one({"value": value}))
        trees.learn_one({"value": value})
    return SimpleNamespace(score=np.array(scores), alerts=[])


def stumpy_profile(values: Floats, train: int) -> SimpleNamespace:
    """The left profile over all the past, and as the located score the profile of the whole series."""
    import stumpy

    series = values[:, 0]
    window = vus_window(series)  # the period, as the TSB-AD leaderboard finds it
    profile = stumpy.stump(series, window)
    windows = np.lib.stride_tricks.sliding_window_view(series, window)
    normal = (windows - windows.mean(axis=1, keepdims=True)) / (windows.std(axis=1, keepdims=True) + 1e-12)
    left = np.linalg.norm(normal - normal[profile.left_I_], axis=1) * (profile.left_I_ >= 0)
    whole = spread_back(np.pad(profile.P_, (window - 1, 0), mode="edge"), window)
    return SimpleNamespace(score=np.pad(left, (window - 1, 0)), located=whole, alerts=[])


@lru_cache(maxsize=1)
def _recording(series: bytes, train: int) -> Recording:
    return Recording(np.frombuffer(series), train)


def variant(tuning: Tuning, factors: dict[str, float], values: Floats, train: int) -> Floats:
    return _recording(values.tobytes(), train).scores(tuning, factors)


def print_table(folder: Path, detectors: dict[str, Any], longest: float = np.inf) -> None:
    """One line for each detector and view. Alerts are left out where there are none to count."""
    chosen = (series for series in all_series(folder) if len(series) <= longest)
    summaries = summarise(run(chosen, detectors, policy=find_alerts))
    found = {(each.dataset, each.detector, each.view): each for each in summaries}
    print("\nSeries:", {each.dataset: each.series for each in summaries})
    print("Failures:", sum(each.failed for each in summaries))
    print("\n| | View | UCR top-1 | UCR caught | False per 100,000 | TSB-AD-U VUS-PR | NAB caught | False |")
    print("|---" * 8 + "|")
    for detector, view in dict.fromkeys(key[1:] for key in found):
        ucr, tsb, nab = (found[dataset, detector, view] for dataset in ("UCR", "TSB-AD", "NAB"))
        in_ucr = f"{ucr.caught / ucr.events:.1%} | {ucr.false_per_100k:.2f}" if ucr.caught else " | "
        in_nab = f"{nab.caught} | {nab.false_alerts}" if nab.caught else " | "
        print(f"| {detector} | {view} | {ucr.top1:.3f} | {in_ucr} | {tsb.vus_pr:.3f} | {in_nab} |")


def main(folder: str, *tables: str) -> None:
    ours = {name: partial(monitor.score, detector=name) for name in DETECTORS}
    peers = {"auto": ours["auto"], "river HalfSpaceTrees": half_space_trees, "STUMPY": stumpy_profile}
    ablations = {
        **{f"no {group}": partial(variant, Tuning(), {group: 0}) for group in GROUPS},
        "no precedents": partial(variant, Tuning(precedents=False), {}),
        "history=512": partial(monitor.score, history=512),
    }
    known = {"detectors": (ours, np.inf), "peers": (peers, SHORT), "ablation": (ablations, np.inf)}
    for table in tables or known:
        print_table(Path(folder), *known[table])


if __name__ == "__main__":
    main(*sys.argv[1:])
