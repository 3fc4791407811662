import numpy as np
import pytest

from offline_eval import affiliation_f1, range_f1


def test_both_equal_tsb_ad(tsb_ad):
    theirs, random = tsb_ad("evaluation.basic_metrics").basic_metricor(), np.random.default_rng(0)

    def runs(size):
        return np.cumsum(random.random(size) < random.choice([0.02, 0.2, 0.7])) % random.integers(2, 5) == 0

    compared = 0
    for size in random.integers(2, 150, 400):
        labels, flags = runs(size) ^ random.integers(2), runs(size) ^ random.integers(2)
        if 0 < labels.mean() < 1 and flags.any():
            compared += 1
            for ours, reference in (
                (range_f1, theirs.metric_RF1),
                (affiliation_f1, theirs.metric_Affiliation),
            ):
                assert ours(labels, flags) == pytest.approx(reference(labels, None, flags), abs=1e-9, rel=0)
    assert compared > 200


@pytest.mark.parametrize("metric", [affiliation_f1, range_f1])
def test_no_flags_get_0_exact_ones_1_and_scores_are_refused(metric):
    assert (metric([0, 1, 1, 0], [0, 0, 0, 0]), metric([0, 1, 1, 0], [0, 1, 1, 0])) == (0, 1)
    with pytest.raises(ValueError, match="flags must be 0 or 1"):
        metric([0, 1], [0.2, 0.9])
    with pytest.raises(ValueError, match="no sample is labelled"):
        metric([0, 0], [0, 1])
