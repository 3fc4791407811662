import math

import numpy as np
import pytest

from offline_eval import NabScore, labels_from_ranges, nab_score

LABELS = labels_from_ranges([(300, 399), (800, 899)], 2000)


def profiles(*detections, labels=LABELS):
    found = nab_score(labels, np.isin(np.arange(len(labels)), detections))
    return found.standard, found.low_false_positives, found.low_false_negatives


def sigmoid(position):
    return 2 / (1 + math.exp(5 * position)) - 1


def test_no_detections_get_0_and_perfect_ones_100():
    assert profiles() == profiles(299) == (0, 0, 0)  # that one lies in the probation
    assert profiles(300, 800) == profiles(300, 301, 350, 800) == (100, 100, 100)


def test_a_case_worked_out_from_the_definition():
    hit = sigmoid(-0.5) / sigmoid(-1)  # at 350, halfway; the second window is missed
    false = sigmoid(33 / 99) - 1  # soon after a window, and long after one
    assert profiles(350, 432, 1900) == pytest.approx(
        [
            100 * (hit + 0.11 * false - 1 + 2) / 4,
            100 * (hit + 0.22 * false - 1 + 2) / 4,
            100 * (hit + 0.11 * false - 2 + 4) / 6,
        ]
    )


def test_a_series_without_windows_adds_only_penalties():
    quiet = nab_score(np.zeros(2000), np.arange(2000) == 1000)
    both = sum([quiet, nab_score(LABELS, np.isin(np.arange(2000), [300, 800]))], NabScore())
    assert both.standard == pytest.approx(100 * (4 - 0.11) / 4)
