"""Do the anomalies lie so late that the clock alone finds them?"""

import numpy as np

from offline_eval.audits.finding import Finding
from offline_eval.metrics.labels import Mask, event_ranges
from offline_eval.metrics.ranking import roc_auc

LATE = 0.8  # the ROC AUC of one short event that lies four fifths of the way through


def run_to_failure(labels: Mask, train: int) -> Finding:
    """The ROC AUC, after the warm-up, of a score that only rises with time."""
    later = labels[train:]
    auc, whole = (roc_auc(part, np.arange(len(part))) for part in (later, labels))
    starts, ends = event_ranges(later)
    positions = (starts + ends + 1) / 2 / len(later)
    result = f"ROC AUC {auc:.2f}" + (
        f" after the warm-up ({whole:.2f} over the whole series)" if train else ""
    )
    flawed = auc >= LATE
    meaning = (
        "the anomalies lie late, which rewards any detector that drifts upward"
        if flawed
        else "a detector cannot do well here just by drifting upward"
    )
    return Finding(
        "Run to failure",
        auc,
        "flawed" if flawed else "sound",
        f"A score that only rises with time gets {result}: {meaning}.",
        {"rising_roc_auc": auc, "whole_series": whole, "positions": positions.tolist()},
    )
