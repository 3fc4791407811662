"""The benchmarks run `auto`'s later stages from Python, and must stay in step with its kernel."""

import numpy as np

import monitor
from benchmarks.variants import Recording
from monitor.detectors.auto.baselines import Tuning


def test_the_unchanged_variant_scores_as_auto_does():
    values = np.random.default_rng(0).standard_t(3, 12_000)
    values[5000:5100] += 8
    replayed = Recording(values, 1000).scores(Tuning(), {})
    np.testing.assert_allclose(replayed, monitor.score(values, 1000).score[1000:], atol=1e-9)
