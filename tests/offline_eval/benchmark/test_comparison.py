import numpy as np
import pytest
from scipy import stats

from offline_eval.benchmark import Row, compare, summarise


def rows(figures, sources=None, **fields):
    return [
        Row(str(at), "TSB-AD", sources and sources[at], name, "causal", vus_pr=float(value), **fields)
        for name, values in figures.items()
        for at, value in enumerate(values)
    ]


def test_the_interval_and_the_test_agree_with_scipy():
    random = np.random.default_rng(1)
    a = random.random(12)
    b = a - random.normal(0.04, 0.08, 12)
    [found] = compare(rows({"b": b, "a": a}))
    assert [(each.detector, each.value) for each in found.standings] == [
        ("a", pytest.approx(a.mean())),
        ("b", pytest.approx(b.mean())),
    ]
    interval = stats.bootstrap([a], np.mean, method="percentile").confidence_interval
    assert found.standings[0].interval == pytest.approx(interval, abs=0.015)
    exact = stats.permutation_test([a - b], np.mean, permutation_type="samples").pvalue
    assert found.pairs[0].p_value == pytest.approx(exact, abs=0.015)


def test_copies_within_a_family_add_no_confidence():
    figures = {"a": [0.9, 0.5, 0.7, 0.2, 0.6, 0.4], "b": [0.7, 0.55, 0.6, 0.1, 0.65, 0.3]}
    [once] = compare(rows(figures, list("uvwxyz")))
    [copied] = compare(rows({name: each * 20 for name, each in figures.items()}, list("uvwxyz") * 20))
    assert (copied.resampled, copied.count) == ("families", 6)
    assert copied.standings[0].interval == pytest.approx(once.standings[0].interval)
    assert copied.pairs[0].p_value == once.pairs[0].p_value > 0.05


def test_ranks_and_the_critical_difference_are_demsars():
    [found] = compare(rows({name: np.full(14, -place) for place, name in enumerate("abcd")}))
    assert [each.rank for each in found.standings] == [1, 2, 3, 4]
    assert found.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 14)), abs=1e-3)
    assert len(found.pairs) == 6
    assert all(6 / 10_001 <= pair.p_value < 0.01 for pair in found.pairs)  # corrected for six tests


def test_a_pooled_figure_is_compared_as_it_is_summarised():
    counts = {"incidents_in_time": 0, "weeks": 1.0, "samples": 9, "anomalous": 1, "normal_in_alert": 0}
    counts |= dict.fromkeys(["events", "false_alerts", "anomalous_in_alert", "blamed", "blamed_rightly"], 0)
    many = [
        Row(
            str(n),
            None,
            None,
            "a",
            "causal",
            incidents=n,
            incidents_caught=n // 2,
            alerts_near_no_incident=1,
            **counts,
        )
        for n in range(9)
    ]
    [found] = compare(many)
    assert found.standings[0].value == summarise(many)[0].incident_f1 == 2 * 16 / (36 + 16 + 9)


def test_one_series_gets_no_interval():
    [found] = compare(rows({"a": [0.5], "b": [0.4]}))
    assert (found.standings[0].interval, found.pairs, found.critical_difference) == (None, [], None)
