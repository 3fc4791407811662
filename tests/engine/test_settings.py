import numpy as np
import pytest
from numpy.testing import assert_array_equal

import monitor
from monitor.alerts.notes import KINDS
from monitor.engine.records import Adjust
from monitor.engine.settings import NO_OVERRIDES, Overrides, Rule, Rules
from tests.engine.engines import Engine, nanoseconds


@pytest.mark.parametrize("train", [None, "1h", "2d", 50])
@pytest.mark.parametrize("chunk", [1, 400])
def test_a_warm_up_ends_where_the_librarys_does(train, chunk):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.choice([600, 3600, 200_000], 400, p=[0.5, 0.49, 0.01])) - 10**8
    values, engine = np.where(rng.random(400) < 0.2, np.nan, rng.normal(size=400)), Engine(train=train)
    for start in range(0, 400, chunk):
        engine.send(0, times[start : start + chunk], values[start : start + chunk])
    result = monitor.score(values, train, "spc", timestamps=nanoseconds(times).view("M8[ns]"))
    assert 10 <= result.train < 300
    assert_array_equal(engine.logged().scores, result.score)


def test_a_stream_without_timestamps_warms_up_by_count():
    engine = Engine(train="1s")
    for second in range(101):
        engine.send(second, values=np.sin(range(10)), timed=False)
    assert np.isnan(engine.logged().scores).sum() == 1000


def test_a_limit_alerts_in_the_warm_up_and_changing_it_forgets_nothing():
    engine = Engine(max=5)
    engine.send(9, range(3), [1, 6, 1])
    assert [(KINDS[alert["kind"]], alert["fired"]) for alert in engine.alerts()] == [("limit", 1)]
    engine.apply(Adjust("a", {"max": 7, "min": -1, "silence_after": "1h"}))
    assert engine.catalog.find("a").generation == 0


def test_options_add_up_until_a_rule_names_another_detector():
    defaults = Overrides(detector="matrix_profile", options={"window": 20})
    rules = Rules(
        defaults, (Rule(match="a*", options={"normalize": True}), Rule(stream="ab", detector="spc"))
    )
    rules.check()
    assert rules.settings("a", NO_OVERRIDES).new_detector().window == 20
    assert rules.settings("a", NO_OVERRIDES).new_detector().normalize
    assert rules.settings("ab", NO_OVERRIDES).options == ()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"detector": "os:system"}, "the configuration must name it"),
        ({"options": {"windw": 3}}, "no option windw"),
        ({"options": {"name": "x"}}, "name is no option"),
        ({"train": "soon"}, "a duration is"),
        ({"silence_after": True}, "silence_after is a duration"),
        ({"min": 2, "max": 1}, "is above max"),
    ],
)
def test_a_bad_setting_names_the_cause_and_changes_nothing(changes, cause):
    engine = Engine()
    with pytest.raises(ValueError, match=cause):
        engine.apply(Adjust("a", changes))
    assert not engine.catalog.definitions
