"""The four flaws that Wu & Keogh (arXiv:2009.13807) found in popular benchmarks, looked for in any labels."""

from offline_eval.audits.dataset import audit_dataset
from offline_eval.audits.density import density
from offline_eval.audits.finding import Finding
from offline_eval.audits.label_shift import label_shift
from offline_eval.audits.run_to_failure import run_to_failure
from offline_eval.audits.triviality import triviality
from offline_eval.baselines import three_sigma
from offline_eval.metrics.inputs import as_arrays, require_both_classes
from offline_eval.series import Series

__all__ = ["Finding", "audit", "audit_dataset"]


def audit(series: Series) -> dict[str, Finding]:
    """Look for the four flaws in one series' labels.

    Args:
        series: It must have labels. They are shifted under its scores, or else under the 3-sigma baseline.

    Returns:
        The findings `triviality`, `density`, `label_shift` and `run_to_failure`.

    >>> import numpy as np
    >>> values = np.sin(np.arange(3000) / 10)
    >>> values[2000] += 1
    >>> findings = audit(Series("pump", values[:, None], labels=np.arange(3000) == 2000))
    >>> findings["triviality"].details["line"], findings["density"].verdict
    ('abs(diff(x)) > 0.6', 'sound')
    """
    series = as_arrays(series)
    labels, values = series.labels, series.values
    if labels is None:
        raise ValueError(f"{series.name} has no labels to audit")
    if len(labels) != len(series):
        raise ValueError(f"there are {len(labels):,} labels but {len(series):,} samples")
    require_both_classes(labels)
    # Figures count the samples after the warm-up. If those are all of one class, audit the whole series.
    train = series.train or 0
    train = train if labels[train:].any() and not labels[train:].all() else 0
    scores, subject = series.scores, "these scores"
    if scores is None:
        scores, subject = three_sigma(values), "the 3-sigma score"
    return {
        "triviality": triviality(values, labels, train, series.channels),
        "density": density(labels, train),
        "label_shift": label_shift(values, labels, scores, subject),
        "run_to_failure": run_to_failure(labels, train),
    }
