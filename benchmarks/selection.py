"""Cross-validates the defaults of `auto` over source families: `python -m benchmarks.selection FOLDER`.

Each family is judged by the candidate and the threshold that the other families chose.
"""

import itertools
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.variants import GROUPS, Recording, all_series
from monitor.alerts.alert import find_alerts
from monitor.detectors.auto.baselines import Tuning
from monitor.jit.arrays import Floats
from offline_eval import event_metrics, ucr_top1, vus_pr, vus_window
from offline_eval.series import Series

# Fields of `Tuning`, and factors on the weights of groups of members.
CHOICES: dict[str, tuple[Any, ...]] = {
    "precedents": (True, False),
    "give": (0.4, 1.0),
    "youth": (0.1, 0.0),
    "form": (1.0, 0.75, 0.5),
    "quiet": (1.0, 1.5),
}
CANDIDATES = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]
THRESHOLDS = 1.04 ** np.arange(-5, 12)
UCR_FALSE, NAB_FALSE = 1.5e-5, 50  # a sample; in all
RANKING, CAUGHT, FALSE, EVENTS, SAMPLES, FIGURES = range(6)  # RANKING is top-1 on UCR and VUS-PR on TSB-AD


def family(series: Series) -> str:
    """UCR names the series of one recording alike, but for a prefix and numbers."""
    source = series.source or ""
    if series.dataset == "UCR":
        source = re.findall("[a-z]{1,4}", re.sub("DISTORTED|NOISE", "", source).lower())[0]
    return f"{series.dataset} {source}"


def measure(series: Series) -> Floats:
    """`figures[candidate, threshold, figure]` of one series."""
    train, labels = series.train, series.labels
    recording, judged = Recording(series.values[:, 0], train), np.arange(len(series)) >= train
    figures = np.zeros((len(CANDIDATES), len(THRESHOLDS), FIGURES))
    for candidate, rows in zip(CANDIDATES, figures, strict=True):
        tuning = Tuning(**{name: value for name, value in candidate.items() if name not in GROUPS})
        factors = {name: value for name, value in candidate.items() if name in GROUPS}
        scores = np.pad(np.nan_to_num(recording.scores(tuning, factors)), (train, 0))
        if series.dataset == "TSB-AD":
            rows[:, RANKING] = vus_pr(labels, scores, vus_window(series.values))
            continue
        rows[:, RANKING] = series.dataset == "UCR" and ucr_top1(labels, scores, train)
        for threshold, row in zip(THRESHOLDS, rows, strict=True):
            found = event_metrics(labels, find_alerts(scores, threshold), judged=judged)
            row[CAUGHT:] = found.caught, found.false_alerts, found.events, len(series) - train
    return figures


def choose(figures: Floats, families: Any, seen: Any) -> tuple[int, int]:
    """The best candidate on the `seen` series, at the lowest threshold that keeps to both budgets.

    The four figures count alike, and so does each family within a figure.
    """
    is_nab = np.char.startswith(families, "NAB")
    ucr, nab = (figures[seen & part].sum(axis=0) for part in (np.char.startswith(families, "UCR"), is_nab))
    within = ucr[..., FALSE] <= UCR_FALSE * ucr[..., SAMPLES]
    within &= nab[..., FALSE] <= NAB_FALSE * nab[..., SAMPLES] / figures[is_nab, 0, 0, SAMPLES].sum()
    merit = np.zeros(within.shape)
    for dataset in ("UCR", "TSB-AD", "NAB"):
        names = [name for name in np.unique(families[seen]) if name.startswith(dataset)]
        for own in (figures[families == name] for name in names):
            caught = own[..., CAUGHT].sum(axis=0) / max(own[:, 0, 0, EVENTS].sum(), 1)
            merit += (own[..., RANKING].mean(axis=0) + caught) / len(names)
    lowest = within.argmax(axis=1)
    best = int(np.argmax((merit * within)[np.arange(len(lowest)), lowest]))
    return best, int(lowest[best])


def line(title: str, figures: Floats, families: Any) -> str:
    ucr, tsb, nab = (figures[np.char.startswith(families, dataset)] for dataset in ("UCR", "TSB-AD", "NAB"))
    return (
        f"| {title} | {ucr[:, RANKING].mean():.3f} | {ucr[:, CAUGHT].mean():.1%}"
        f" | {1e5 * ucr[:, FALSE].sum() / ucr[:, SAMPLES].sum():.2f} | {tsb[:, RANKING].mean():.3f}"
        f" | {nab[:, CAUGHT].sum():.0f} | {nab[:, FALSE].sum():.0f} |"
    )


def report(figures: Floats, families: Any) -> None:
    """`figures[series, candidate, threshold, figure]`"""
    best, threshold = choose(figures, families, np.ones(len(families), bool))
    held_out, votes = np.empty((len(families), FIGURES)), Counter[tuple[str, Any]]()
    for name in np.unique(families):
        own = families == name
        candidate, level = choose(figures, families, ~own)
        held_out[own] = figures[own, candidate, level]
        votes.update(CANDIDATES[candidate].items())
    print(f"All {len(set(families))} families choose {CANDIDATES[best]} at {THRESHOLDS[threshold]:.2f}")
    print("Folds that chose each value:", dict(votes))
    print("\n| | UCR top-1 | UCR caught | False per 100,000 | TSB-AD-U VUS-PR | NAB caught | NAB false |")
    print("|---" * 7 + "|")
    print(line("Chosen on all families", figures[:, best, threshold], families))
    print(line("Each family held out", held_out, families))


if __name__ == "__main__":
    measured = [(measure(series), family(series)) for series in all_series(Path(sys.argv[1]))]
    report(*map(np.array, zip(*measured, strict=True)))
