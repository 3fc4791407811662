"""The NAB score of each detector: `python -m benchmarks.nab_score nab.zip [DETECTOR...]`.

A detection is a sample at which an alert fires. By NAB's protocol, each profile gets the one threshold that
is best for the whole data set.
"""

import sys

import numpy as np

from monitor.reporting.running import Named, policy
from offline_eval import NabScore, Series, nab_score
from offline_eval.metrics.labels import Floats
from offline_eval.readers import read

PROFILES = ("standard", "low_false_positives", "low_false_negatives")


def at_threshold(scored: list[tuple[Series, Floats]], threshold: float) -> NabScore:
    total = NabScore()
    for series, scores in scored:
        fired = [alert.fired for alert in policy(scores, threshold, timestamps=series.timestamps)]
        total += nab_score(series.labels, np.isin(np.arange(len(series)), fired))
    return total


def main(path: str, *detectors: str) -> None:
    data = read(path)
    print(
        "| Detector | Threshold | Standard | Low false positives | Low false negatives |\n" + "|---" * 5 + "|"
    )
    for name in detectors or ("auto", "spc"):
        scored = [(series, Named(name).on(series, series.train).score) for series in data]
        results = [at_threshold(scored, threshold) for threshold in 2 ** np.linspace(-2, 4, 97)]
        for title, among in (("The best, as NAB chooses it", results), ("1", [at_threshold(scored, 1)])):
            best = (max(getattr(each, profile) for each in among) for profile in PROFILES)
            print(f"| `{name}` | {title} | {' | '.join(f'{figure:.1f}' for figure in best)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
