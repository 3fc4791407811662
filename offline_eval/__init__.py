"""Metrics, audits and threshold calibration for the scores of any anomaly detector."""

from offline_eval.baselines import baseline_scores
from offline_eval.metrics.events import EventMetrics, event_metrics, in_alert, ucr_top1
from offline_eval.metrics.incidents import IncidentMetrics, incident_f1
from offline_eval.metrics.inputs import on_same_samples
from offline_eval.metrics.labels import event_ranges, labels_from_ranges
from offline_eval.metrics.nab import NabScore, nab_score
from offline_eval.metrics.point_adjusted import PointAdjusted, point_adjusted_f1
from offline_eval.metrics.ranges import affiliation_f1, range_f1
from offline_eval.metrics.ranking import Curves, OperatingPoint, Sweep, best_f1, pr_auc, roc_auc
from offline_eval.metrics.vus import Volumes, vus, vus_pr, vus_roc, vus_window
from offline_eval.series import Series

__all__ = [
    "Curves",
    "EventMetrics",
    "IncidentMetrics",
    "NabScore",
    "OperatingPoint",
    "PointAdjusted",
    "Series",
    "Sweep",
    "Volumes",
    "affiliation_f1",
    "baseline_scores",
    "best_f1",
    "event_metrics",
    "event_ranges",
    "in_alert",
    "incident_f1",
    "labels_from_ranges",
    "nab_score",
    "on_same_samples",
    "point_adjusted_f1",
    "pr_auc",
    "range_f1",
    "roc_auc",
    "ucr_top1",
    "vus",
    "vus_pr",
    "vus_roc",
    "vus_window",
]
