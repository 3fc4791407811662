import subprocess
import sys

import numpy as np
import pytest

import monitor

VALUES = np.sin(np.arange(2000) / 5)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import monitor", "numba"),
        ("import monitor; monitor.detector('mlp')", "sklearn"),
        ("import monitor; monitor.score", "pandas"),
    ],
)
def test_heavy_imports_wait_until_they_are_needed(code, absent):
    subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; assert {absent!r} not in sys.modules"], check=True
    )


def test_threshold_and_debounce_change_alerts_and_no_score():
    values = VALUES.copy()
    values[1200], values[1500:1503] = 4, 6
    plain = monitor.score(values, detector="spc")
    assert [alert.fired for alert in plain.alerts] == [1200, 1500]
    for option, fired in (({"threshold": 2.5}, 1500), ({"debounce": 3}, 1502)):
        result = monitor.score(values, detector="spc", **option)
        assert [alert.fired for alert in result.alerts] == [fired]
        np.testing.assert_array_equal(result.score, plain.score)


def test_limits_alert_in_the_warmup_too_and_change_no_score():
    values = VALUES.copy()
    values[[500, 1500]] = -1.3, 1.2
    result = monitor.score(values, detector="spc", threshold=1000, min=-1.1, max=1.1)
    assert [(alert.fired, alert.kind) for alert in result.alerts] == [(500, "limit"), (1500, "limit")]
    assert result.alerts[1].summary == "1.2, above the limit of 1.1"
    np.testing.assert_array_equal(result.score, monitor.score(values, detector="spc").score)


def test_any_kind_of_array_scores_the_same():
    values = np.round(10 * VALUES)
    values[1500] = np.nan
    expected = monitor.score(values, detector="spc").score
    read_only = np.frombuffer(values.tobytes())
    strided = np.stack([values, values], axis=1)[:, :1]
    masked = np.ma.masked_equal(np.nan_to_num(values, nan=-99).astype(int), -99)
    with_none = [None if np.isnan(value) else int(value) for value in values]
    for spelling in (values.astype(np.float32), read_only, strided, masked, with_none):
        np.testing.assert_array_equal(monitor.score(spelling, detector="spc").score, expected)


def test_a_series_that_is_all_warmup_has_no_scores():
    assert np.isnan(monitor.score(VALUES, 2000, "mlp").located).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"detector": "nope"}, "no detector 'nope': choose from .*spc"),
        ({"windw": 3}, "no option windw"),
        ({"direction": "left"}, "up, down or both"),
        ({"train": 2001}, "2000 samples, fewer than its warm-up of 2001"),
        ({"train": 0.5}, "train is 0.5"),
        ({"threshold": np.nan}, "threshold"),
        ({"min": 2, "max": 1}, "above max"),
        ({"max": "7"}, "max must be a number"),
        ({"wraps_at": 0}, "whole turn"),
        ({"debounce": 0}, "debounce"),
        ({"values": ["1", "warm"]}, "must be numbers"),
        ({"values": [[1, 2], [3]]}, "rows of one width"),
        ({"values": np.zeros((2000, 2, 2))}, "shape"),
        ({"values": np.zeros((2000, 513))}, "1 to 512 channels"),
    ],
)
def test_bad_input_names_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        monitor.score(**{"values": VALUES, "detector": "spc", **arguments})
