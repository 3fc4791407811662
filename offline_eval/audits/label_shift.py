"""Do the figures hang on exactly where the labels lie, and are some labels missing?"""

from dataclasses import asdict

import numpy as np

from offline_eval.audits.copies import Copy, near_copies
from offline_eval.audits.finding import Finding, Grade, counted
from offline_eval.metrics.inputs import paired
from offline_eval.metrics.labels import Floats, Mask
from offline_eval.metrics.ranking import Sweep

SHIFTS = (-120, -60, -30, -10, -3, -1, 0, 1, 3, 10, 30, 60, 120)  # samples later
SMALL = 10  # no one who labels by eye is surer than this
FRAGILE = 0.05  # of ROC AUC


def shifted(labels: Mask, shift: int) -> Mask:
    """The labels `shift` samples later; those that pass an end of the series are lost."""
    return np.pad(labels, abs(shift))[abs(shift) - shift :][: len(labels)]


def label_shift(values: Floats, labels: Mask, scores: Floats, subject: str) -> Finding:
    """The most that ROC AUC moves when the labels shift by up to 10 samples either way."""
    labels, scores = paired(labels, scores)
    present = ~np.isnan(scores)
    scores = scores[present]
    auc, f1 = {}, {}
    sweep: Sweep | None = None
    for shift in SHIFTS:
        moved = shifted(labels, shift)[present]
        if moved.any() and not moved.all():
            sweep = sweep.relabelled(scores[moved]) if sweep else Sweep(moved, scores)
            auc[shift], f1[shift] = sweep.roc_auc(), sweep.best_f1().f1
    copies, searched = near_copies(values, labels)
    details = {
        "shifts": list(auc),
        "roc_auc": list(auc.values()),
        "best_f1": list(f1.values()),
        "copies": [asdict(copy) for copy in copies],
        "events_searched": searched,
    }
    if 0 not in auc:
        sentence = f"Too few labelled samples have a score to try shifting the labels{_about(copies)}."
        return Finding("Label shift", None, "flawed" if copies else "unknown", sentence, details)
    worst = max((shift for shift in auc if abs(shift) <= SMALL), key=lambda shift: abs(auc[shift] - auc[0]))
    change = abs(auc[worst] - auc[0])
    fragile = change > FRAGILE
    sentence = (
        f"Labels {counted(abs(worst), 'sample')} {'later' if worst > 0 else 'earlier'} take the ROC AUC of"
        f" {subject} from {auc[0]:.2f} to {auc[worst]:.2f}, so trust events caught over per-sample figures"
        if fragile
        else f"Shifting the labels by up to {SMALL} samples moves the ROC AUC of {subject} by {change:.3f}"
        " at most, so it does not hang on their exact place"
    )
    verdict: Grade = "flawed" if fragile or copies else "sound"
    return Finding("Label shift", change, verdict, f"{sentence}{_about(copies)}.", details)


def _about(copies: list[Copy]) -> str:
    if not copies:
        return ""
    nearest = min(copies, key=lambda copy: copy.distance)
    others = f", as with {len(copies) - 1:,} more" if len(copies) > 1 else ""
    return (
        f"; unlabelled samples {nearest.start:,} to {nearest.end:,} are a near copy of the event at"
        f" {nearest.copy_of:,}, a likely label error{others}"
    )
