"""Two other libraries' models as detectors: `monitor score FILE --detector examples.wrapped:Forest`.

Both rank samples on scales of their own. Each is put on ours, where 1 alerts, by the warm-up's scores.
"""

import numpy as np
from river.anomaly import HalfSpaceTrees
from sklearn.ensemble import IsolationForest


def on_our_scale(scores, usual):
    """0 at the median of the usual scores, and 1 at their 99.9th percentile."""
    middle, high = np.quantile(usual, [0.5, 0.999])
    return (scores - middle) / ((high - middle) or 1)


class Forest:
    """scikit-learn's IsolationForest, fitted once."""

    min_warmup = 256

    def __init__(self, trees=100):
        self.forest = IsolationForest(n_estimators=trees, random_state=0)

    def fit(self, values):
        self.usual = -self.forest.fit(values).score_samples(values)

    def update(self, values):
        return on_our_scale(-self.forest.score_samples(values), self.usual)


class Trees:
    """river's HalfSpaceTrees, which goes on learning."""

    min_warmup = 500

    def __init__(self, trees=10):
        self.trees = trees

    def fit(self, values):
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        limits = dict(enumerate(zip(2 * low - high, 2 * high - low, strict=True)))
        self.model = HalfSpaceTrees(self.trees, limits=limits, seed=0)
        self.usual = self._scores(values)[self.model.window_size :]

    def update(self, values):
        return on_our_scale(self._scores(values), self.usual)

    def _scores(self, values):
        scores = []
        for row in values.tolist():
            sample = {channel: value for channel, value in enumerate(row) if not np.isnan(value)}
            scores.append(self.model.score_one(sample))
            self.model.learn_one(sample)
        return np.array(scores)
