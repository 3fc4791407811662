import io
import json
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from offline_eval import Series, best_f1, roc_auc
from offline_eval.report import (
    Setup,
    as_json,
    evaluate,
    html,
    overview,
    print_overview,
    print_summary,
    summary,
)
from offline_eval.report.plots import plot_data
from offline_eval.report.tables import candidate_table


def noisy(size=6000, channels=1):
    values = np.random.default_rng(0).normal(size=(size, channels))
    values[size * 5 // 6, -1] = 15
    scores = np.abs(values).max(axis=1) / 3
    scores[:1000] = np.nan
    return values, scores, values[:, -1] == 15


def strict(series, setup=None):
    return json.loads(as_json(summary(evaluate(series, setup))), parse_constant=pytest.fail)


def test_the_fixed_keys_hold_plain_numbers():
    values, scores, labels = noisy()
    labels[[10, 2000]] = True
    document = strict(Series("s", values, labels=labels, scores=scores))
    assert document["metrics"]["roc_auc"] == roc_auc(labels, scores)
    assert document["metrics"]["best_f1"] == best_f1(labels, scores).f1
    assert 1 < document["recommended"]["threshold"] < 5
    assert all(
        document["audits"][name] for name in ("triviality", "density", "label_shift", "run_to_failure")
    )
    assert list(document["baselines"]) == ["random", "rising", "3-sigma"]
    assert (document["samples"]["unscored"], document["samples"]["unscored_labelled"]) == (1000, 1)


@pytest.mark.parametrize("labels", [None, np.zeros(6000, bool), np.ones(6000, bool), np.arange(6000) == 5])
def test_without_both_classes_there_is_a_threshold_but_no_made_up_metric(labels):
    values, scores, _ = noisy()
    series = Series("s", values, labels=labels, scores=scores)
    document = strict(series)
    assert document["metrics"]["roc_auc"] is None
    assert document["audits"]["density"] is None
    assert document["recommended"]["label_free"]
    assert "label-free" in html(evaluate(series))


def test_four_tied_scores_get_a_report():
    series = Series("s", np.empty((4, 0)), labels=np.array([0, 1, 1, 0], bool), scores=np.full(4, 0.5))
    metrics = strict(series)["metrics"]
    assert (metrics["best_f1"], metrics["best_f1_threshold"], metrics["roc_auc"]) == (2 / 3, 0.5, 0.5)
    assert "No threshold helps" in html(evaluate(series))


def test_infinite_scores_leave_the_json_strict():
    values, scores, labels = noisy()
    scores[labels] = np.inf
    series = Series("s", values, labels=labels, scores=scores)
    assert strict(series)["recommended"]["whole"]["caught"] == 1
    assert json.dumps(plot_data(evaluate(series), 1000), allow_nan=False)


def test_random_scores_on_long_events_show_up_point_adjustment():
    scores, labels = np.random.default_rng(1).random(20_000), np.arange(20_000) % 5000 > 4200
    document = strict(Series("s", np.empty((20_000, 0)), labels=labels, scores=scores))
    assert (
        min(document["metrics"]["point_adjusted_f1"], document["metrics"]["point_adjusted_f1_random"]) > 0.9
    )
    assert any("random scores get" in note for note in document["verdict"]["notes"])


def test_planned_stops_raise_no_alert_and_do_not_move_the_threshold():
    values, scores, labels = noisy()
    stops = np.arange(6000) // 1000 == 2
    quiet = strict(Series("s", values, labels=labels, scores=scores), Setup(stops=stops))
    loud = strict(Series("s", values, labels=labels, scores=scores + 50 * stops), Setup(stops=stops))
    assert loud == quiet
    assert loud["samples"]["in_stops"] == 1000


def test_the_values_in_a_planned_stop_sway_no_audit_and_no_baseline():
    values, scores, labels = noisy()
    stops = np.arange(6000) // 1000 == 2
    document = strict(
        Series("s", values - 50 * stops[:, None], labels=labels, scores=scores), Setup(stops=stops)
    )
    assert document["audits"]["triviality"]["verdict"] == "flawed"
    assert document["baselines"]["3-sigma"]["best_f1"] == 1


def test_another_detector_gains_nothing_by_leaving_hard_samples_unscored():
    values, scores, labels = noisy()
    labels[3000] = True
    shy = np.where(np.arange(6000) == 3000, np.nan, scores)
    compared = strict(Series("s", values, labels=labels, scores=scores), Setup("a", others={"shy": shy}))
    assert compared["comparison"]["shy"]["metrics"]["roc_auc"] == 0.5
    assert compared["comparison"]["a"]["metrics"]["roc_auc"] == compared["metrics"]["roc_auc"] > 0.5


@pytest.mark.parametrize(("explain", "blamed"), [(None, "c"), ({5000: ("spike", (1,))}.get, "b")])
def test_blame_is_the_detectors_own_or_else_comes_from_the_values(explain, blamed):
    values, scores, _ = noisy(channels=3)
    alerts = strict(Series("s", values, ("a", "b", "c"), scores=scores), Setup(explain=explain))["alerts"]
    [alert] = [each for each in alerts["highest"] if each["fired"] == 5000]
    assert ([each["name"] for each in alert["blame"]], alert["blame_estimated"]) == ([blamed], not explain)


def test_a_signal_that_changes_later_is_said_to_break_the_budget():
    values, scores, _ = noisy(30_000)
    scores[20_000:] *= 1.5
    answer = strict(Series("s", values, scores=scores), Setup(budget="10/100k"))["verdict"]["false_alerts"]
    assert answer["tone"] == "bad"
    assert "over the budget" in answer["sentence"]


def test_a_name_cannot_steer_the_terminal():
    values, scores, _ = noisy()
    printed = io.StringIO()
    print_summary(strict(Series("[red]a\x1b[2J", values, scores=scores)), Console(file=printed))
    assert printed.getvalue().startswith("[red]a\\x1b[2J")


def test_an_event_missed_inside_an_open_alert_is_not_put_down_to_a_high_threshold():
    scores = np.random.default_rng(0).random(20_000)
    scores[2990:3010] = 9
    labels = np.arange(20_000) // 10 == 300
    document = summary(evaluate(Series("pump", np.empty((20_000, 0)), scores=scores, labels=labels)))
    notes = " ".join(document["verdict"]["notes"])
    assert "1 missed event began while an alert was open already" in notes
    assert "raised the threshold" not in notes


def test_a_ceiling_that_is_always_in_alert_is_not_shown_as_a_goal():
    scores, labels = np.random.default_rng(1).random(20_000), np.arange(20_000) % 5000 > 3000
    document = strict(Series("s", np.empty((20_000, 0)), labels=labels, scores=scores))
    assert document["verdict"]["ceiling"]["figure"] == "None to aim for"
    assert "reference" not in candidate_table(document).styles


def test_the_json_of_the_first_release_can_still_be_printed_and_keeps_its_keys():
    old = json.loads(Path(__file__).with_name("format-1.json").read_text())
    printed = io.StringIO()
    print_summary(old, Console(file=printed))
    print_overview(overview([old, old], {}), Console(file=printed))
    assert old["verdict"]["headline"] in printed.getvalue()

    def lost(old, new):
        if isinstance(old, list) and old:
            return lost(old[0], new[0])
        keys = old if isinstance(old, dict) else ()
        return [each for key in keys for each in (lost(old[key], new[key]) if key in new else [key])]

    values, scores, labels = noisy()
    assert lost(old, strict(Series("s", values, labels=labels, scores=scores))) == []
