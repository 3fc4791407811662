import sys
from datetime import timedelta
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

import monitor
from monitor.detectors.times import as_times

INDEX = pd.date_range("2026-03-28", periods=1500, freq="5min", tz="Europe/Berlin", name="when")


@pytest.fixture
def pump():
    values = np.random.default_rng(0).uniform(-1, 1, (1500, 3)) + np.array([10, 200, -5])
    values[1200:1210, 1] += 30
    return pd.DataFrame(values, INDEX, ["flow", "speed", "score"])


def test_a_result_keeps_the_index_and_the_names(pump):
    result, plain = monitor.score(pump, detector="spc"), monitor.score(pump.to_numpy(), detector="spc")
    pd.testing.assert_series_equal(result.score, pd.Series(plain.score, INDEX, name="score"))
    pd.testing.assert_frame_equal(result.upper, pd.DataFrame(plain.upper, INDEX, pump.columns))
    [alert] = result.alerts
    assert (alert.blame[0], plain.alerts[0].blame[0], alert.paged) == ("speed", 1, 1202)
    assert alert.summary.startswith("speed: 2")
    named = monitor.score(pump.to_numpy(), detector="spc", timestamps=INDEX, names=list(pump))
    assert named.alerts == result.alerts
    assert monitor.score(pump["flow"], detector="spc").expected.name == "flow"


def test_a_sentence_is_in_the_zone_of_the_index(pump):
    [alert] = [a for a in monitor.score(pump["speed"]).alerts if a.fired == 1200]
    assert " on a Wednesday at 05:" in alert.summary
    assert alert.summary.endswith("CEST")


def test_to_frame_has_a_row_for_each_sample(pump):
    frame = monitor.score(pump, detector="spc").to_frame()
    assert frame.index.equals(INDEX)
    assert list(frame)[:5] == ["flow", "speed", "score_value", "flow_expected", "flow_lower"]
    assert np.flatnonzero(frame["alert"]).tolist() == list(range(1200, 1210))
    assert set(frame["severity"].dropna()) == {"critical"}
    flat = monitor.score(pump["flow"].to_numpy(), detector="spc").to_frame()
    assert list(flat) == ["value", "expected", "lower", "upper", "score", "alert", "severity"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda index: index.as_unit("s"),
        lambda index: index.as_unit("ms").tz_convert("Asia/Kolkata"),
        lambda index: index.tz_convert(None),
        lambda index: index.tz_convert(None).to_period("min"),
        lambda index: index.astype("timestamp[us, tz=Europe/Berlin][pyarrow]"),
    ],
)
def test_an_index_of_any_unit_or_zone_gives_the_timestamps(pump, spell):
    result = monitor.score(pump.set_axis(spell(INDEX)), timedelta(days=1), "spc")
    np.testing.assert_array_equal(result.timestamps, INDEX.tz_convert(None).to_numpy())
    assert result.train == 288


def test_timestamps_may_be_a_column_or_datetimes():
    for spelling in (INDEX.to_series(), list(INDEX), list(INDEX.to_pydatetime())):
        np.testing.assert_array_equal(as_times(spelling, 1500), INDEX.as_unit("ns").asi8)
    with pytest.raises(ValueError, match=r"timestamps\[1\] is NaT"):
        as_times([INDEX[0], pd.NaT], 2)


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "float64[pyarrow]", object])
def test_nullable_columns_are_missing_where_they_are_null(pump, dtype):
    pump = pump.round()
    nullable = pump.astype(dtype)
    pump.iloc[1100], nullable.iloc[1100] = np.nan, pd.NA
    scores = [monitor.score(values, detector="spc").score for values in (nullable, pump)]
    pd.testing.assert_series_equal(*scores)
    assert np.isnan(monitor.detector("spc").fit(nullable["flow"]).update(pd.NA))


def test_columns_are_matched_by_name_even_after_a_restart(pump, tmp_path):
    monitor.save(monitor.detector("spc").fit(pump[:1000]), tmp_path / "pump")
    expected, shuffled = monitor.score(pump, detector="spc").score, pump[["score", "flow", "speed"]]
    detector = monitor.load(tmp_path / "pump")
    pd.testing.assert_series_equal(detector.update(shuffled[1000:1300]), expected[1000:1300])
    rows = shuffled.iloc[1300], shuffled.iloc[1301].to_dict(), pump.iloc[1302].to_numpy()
    assert list(map(detector.update, rows)) == expected.iloc[1300:1303].tolist()
    with pytest.raises(ValueError, match=r"missing \['flow'\], new \['flux'\]"):
        detector.update(pump.rename(columns={"flow": "flux"}))


def test_a_column_that_is_no_number_is_named(pump):
    for faulty, name in ((pump.reset_index(), "when"), (pump.assign(site="north"), "site")):
        with pytest.raises(ValueError, match=f"column '{name}' must be numbers"):
            monitor.score(faulty)


def test_arrays_score_while_another_thread_imports_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", ModuleType("pandas"))
    assert monitor.detector("spc").fit([9.0, 11.0] * 500).update([10.0]).tolist() == [0]


def test_a_plot_has_the_band_the_alerts_and_every_spike():
    values = np.random.default_rng(0).uniform(size=(50_000, 2))
    values[33_333, 1] = 9
    plot = monitor.score(pd.DataFrame(values, columns=["a", "<b>"]), detector="spc").plot(["<b>"])
    traces = {trace.name: trace for trace in plot.data}
    assert list(traces) == ["Usual range", "Expected", "Value", "Score", "Warning"]
    assert len(traces["Value"].y) <= 4000
    assert max(traces["Value"].y) == 9
    assert traces["Warning"].hovertext[0].startswith("&lt;b&gt;: 9, where")
    assert [shape.x0 for shape in plot.layout.shapes if shape.type == "rect"] == ["33333"]
