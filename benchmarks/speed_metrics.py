"""`best_f1` beside scikit-learn's curve, and other metrics beside TSB-AD's, on simulated scores."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.metrics import precision_recall_curve
from TSB_AD.evaluation.basic_metrics import basic_metricor, generate_curve

from benchmarks.timing import Row, rates
from offline_eval import affiliation_f1, best_f1, labels_from_ranges, range_f1, vus_pr

WINDOW = 125


def rows() -> Iterator[Row]:
    for length, rounds in ((400_000, 5), (10_000_000, 1)):
        for share in (0.001, 0.12):
            yield _best_f1(length, share, rounds)
    yield _vus_pr(17_000, events=5, their_window=WINDOW)
    # TSB-AD would need many minutes here. It gets one buffer to our 126, which understates our lead.
    yield _vus_pr(17_000, events=2000, their_window=0)
    yield _of_flags(affiliation_f1, basic_metricor().metric_Affiliation)
    yield _of_flags(range_f1, basic_metricor().metric_RF1)


def _best_f1(length: int, share: float, rounds: int) -> Row:
    random = np.random.default_rng(0)
    labels = random.random(length) < share
    scores = random.normal(size=length) + labels
    jobs = (partial(best_f1, labels, scores), partial(precision_recall_curve, labels, scores), scores.max)
    ours, theirs, limit = rates(*((job, length) for job in jobs), rounds=rounds)
    path = f"best_f1, {length:,} scores, {share:.1%} anomalous"
    return Row(path, "precision_recall_curve", "scores/s", ours, theirs, 15, "memory bandwidth", limit)


def _vus_pr(length: int, events: int, their_window: int) -> Row:
    random = np.random.default_rng(0)
    spacing = length // events
    starts = np.arange(events) * spacing + random.integers(spacing // 2, size=events)
    labels = labels_from_ranges(((start, start + spacing // 20) for start in starts), length)
    scores = random.normal(size=length) + labels
    ours, limit = rates((partial(vus_pr, labels, scores, WINDOW), length), (partial(np.sort, scores), length))
    theirs = length / _seconds(partial(generate_curve, labels.astype(int), scores, their_window))
    path = f"vus_pr, {length:,} scores, {events:,} events, window {WINDOW}"
    return Row(
        path,
        f"TSB-AD at window {their_window}",
        "scores/s",
        ours,
        theirs,
        300,
        "one sort of the scores",
        limit,
    )


def _of_flags(metric: Callable[..., float], peer: Callable[..., float], length: int = 100_000) -> Row:
    random = np.random.default_rng(0)
    labels = np.arange(length) % 5000 >= 4900
    flags = random.normal(size=length) + 2 * labels > 3
    jobs = (partial(metric, labels, flags), partial(peer, labels.astype(int), None, flags.astype(int)))
    ours, theirs, limit = rates(*((job, length) for job in (*jobs, partial(np.flatnonzero, flags))))
    path = f"{metric.__name__}, {length:,} flags, 20 events"
    return Row(path, "TSB-AD", "flags/s", ours, theirs, 20, "one pass over the flags", limit)


def _seconds(function: Callable[[], object]) -> float:
    """One call, for a peer that takes many seconds and has nothing to warm up."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
