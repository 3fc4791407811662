from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from sklearn import metrics

from offline_eval import Sweep, best_f1, pr_auc, roc_auc
from tests.offline_eval.metrics.cases import ANY, TIED, labelled


def test_tied_scores_move_together():
    labels, scores = [0, 1, 1, 0], [0.5] * 4
    best = best_f1(labels, scores)
    assert (best.f1, best.threshold, best.precision, best.recall) == (2 / 3, 0.5, 0.5, 1)
    assert roc_auc(labels, scores) == pr_auc(labels, scores) == 0.5


def test_of_equal_f1s_the_highest_threshold_wins():
    assert best_f1([1, 0, 0, 1], [4, 3, 2, 1]).threshold == 4


def test_negative_zero_ties_with_zero():
    assert best_f1([1, 0, 0, 0], [0.0, -0.0, 0.0, -0.0]).f1 == 0.4
    assert best_f1([1, 0, 0, 0, 0], [0.0, -0.0, -1.0, 0.0, -2.0]).f1 == 0.5


@given(labelled(TIED) | labelled(ANY))
def test_best_f1_equals_trying_every_threshold(case):
    labels, scores = case
    f1, threshold = max(
        (Fraction(2 * int(labels[scores >= t].sum()), int((scores >= t).sum() + labels.sum())), t)
        for t in scores
    )
    best = best_f1(labels, scores)
    assert (best.f1, best.threshold) == (float(f1), threshold)
    assert best == Sweep(labels, scores).best_f1() == Sweep(labels, scores).at(threshold)


@given(labelled(TIED) | labelled(ANY))
def test_roc_auc_equals_comparing_every_pair(case):
    labels, scores = case
    pairs = [1 if a > b else 0.5 if a == b else 0 for a in scores[labels] for b in scores[~labels]]
    assert roc_auc(labels, scores) == pytest.approx(np.mean(pairs), abs=1e-12)


@given(labelled(TIED) | labelled(ANY))
def test_pr_auc_is_the_mean_precision_at_each_anomalous_score(case):
    labels, scores = case
    precisions = [labels[scores >= score].mean() for score in scores[labels]]
    assert pr_auc(labels, scores) == pytest.approx(np.mean(precisions), abs=1e-12)


SHAPES = {
    "useful": lambda noise, labels: noise + labels,
    "useless": lambda noise, labels: noise,
    "inverted": lambda noise, labels: noise - labels,
    "heavy-tailed": lambda noise, labels: np.exp(30 * (noise + labels)),
    "on a high level": lambda noise, labels: 1e12 + noise + labels,
    "tiny": lambda noise, labels: 1e-200 * (noise + labels),
    "rounded": lambda noise, labels: np.round(noise + labels),
    "rounded finely": lambda noise, labels: np.round(noise + labels, 2),
    "mostly zero": lambda noise, labels: np.maximum(noise + labels - 2, 0),
    "float32": lambda noise, labels: (noise + labels).astype(np.float32),
}


@pytest.mark.parametrize("share", [0.001, 0.12, 0.9])
@pytest.mark.parametrize("shape", SHAPES)
def test_long_inputs_agree_with_scikit_learn(shape, share):
    random = np.random.default_rng(0)
    labels = random.random(30_000) < share
    scores = SHAPES[shape](random.normal(size=len(labels)), labels)
    precision, recall, _ = metrics.precision_recall_curve(labels, scores)
    f1 = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300))
    assert best_f1(labels, scores).f1 == pytest.approx(f1, abs=1e-12)
    assert best_f1(labels, scores) == Sweep(labels, scores).best_f1()
    assert roc_auc(labels, scores) == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-12)
    assert pr_auc(labels, scores) == pytest.approx(metrics.average_precision_score(labels, scores), abs=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_scores_of_several_blocks_after_a_warm_up_have_the_same_best_f1(shape):
    random = np.random.default_rng(0)
    labels = random.random(200_000) < 0.12
    scores = SHAPES[shape](random.normal(size=len(labels)), labels)
    scores[:1000] = np.nan
    assert best_f1(labels, scores) == Sweep(labels[1000:], scores[1000:]).best_f1()


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("share", [0.001, 0.12, 0.9])
@pytest.mark.parametrize("shape", SHAPES)
def test_sorted_scores_have_the_same_best_f1(shape, share, step):
    random = np.random.default_rng(0)
    labels = random.random(30_000) < share
    scores = SHAPES[shape](random.normal(size=len(labels)), labels)
    order = np.argsort(scores)[::step]
    assert best_f1(labels[order], scores[order]) == Sweep(labels, scores).best_f1()


@given(labelled(TIED))
def test_a_relabelled_sweep_equals_a_new_one_and_leaves_the_first_alone(case):
    labels, scores = case
    sweep = Sweep(labels, scores)
    assert sweep.relabelled(scores[~labels]).best_f1() == best_f1(~labels, scores)
    assert sweep.best_f1() == best_f1(labels, scores)


def test_thinned_curves_are_exact_and_keep_the_best_point():
    random = np.random.default_rng(1)
    labels = random.random(20_000) < 0.1
    scores = random.normal(size=len(labels)) + labels
    curves = Sweep(labels, scores).curves(points=60)
    assert 30 < len(curves.threshold) <= 61
    assert curves.best() == best_f1(labels, scores)
    flags = scores >= curves.threshold[:, None]
    assert curves.precision == pytest.approx((flags & labels).sum(1) / flags.sum(1))
    assert curves.recall == pytest.approx(flags[:, labels].mean(1))
    assert curves.false_positive_rate == pytest.approx(flags[:, ~labels].mean(1))


def test_a_threshold_above_every_score_has_f1_zero():
    point = Sweep([0, 1], [1, 2]).at(3)
    assert (point.f1, point.precision, point.recall) == (0, 0, 0)
