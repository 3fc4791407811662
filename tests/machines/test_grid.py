import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from monitor.cli import main
from monitor.detectors.times import SECOND
from monitor.machines.grid import PATIENCE, Held, on_grid, samples_of, to_rows
from offline_eval.readers import read, write_table

START = 1_700_000_040  # a whole minute


def plain(sensors, interval, hold):
    """Each sensor is a dict of times and values."""
    slots = sorted({(time + interval // 2) // interval for sensor in sensors for time in sensor})
    rows = np.full((len(slots), len(sensors)), np.nan)
    for channel, sensor in enumerate(sensors):
        latest, heard, pause = None, None, 1
        for row, slot in enumerate(slots):
            if own := sorted(time for time in sensor if (time + interval // 2) // interval == slot):
                pause = pause if heard is None else max(pause, row - heard)
                latest, heard = sensor[own[-1]], row
                rows[row, channel] = sensor[min(reversed(own), key=lambda time: abs(time - slot * interval))]
            elif heard is not None:
                age, limit = (
                    (row - heard, PATIENCE * pause)
                    if hold is None
                    else ((slot - slots[heard]) * interval, hold)
                )
                rows[row, channel] = latest if age <= limit else np.nan
    return np.array(slots, int) * interval, rows


SENSORS = st.lists(st.dictionaries(st.integers(0, 300), st.floats(0, 1), max_size=40), min_size=1, max_size=3)


@given(SENSORS, st.sampled_from([1, 4, 5]), st.sampled_from([None, 12]), st.integers(0, 60))
def test_the_grid_equals_a_plain_version_wherever_the_samples_are_cut(sensors, interval, hold, cut):
    samples = np.concatenate(
        [samples_of(i, list(each), list(each.values())) for i, each in enumerate(sensors)]
    )
    early = samples["time"] < cut * interval - interval // 2
    *first, held = to_rows(samples[early], Held.nothing(len(sensors)), interval, hold)
    *second, _ = to_rows(samples[~early], held, interval, hold)
    for one, other, expected in zip(first, second, plain(sensors, interval, hold), strict=True):
        assert_array_equal(np.concatenate([one, other]), expected)


def test_a_sensor_that_dies_goes_missing_and_one_that_reports_changes_is_held():
    minutes = (START + 60 * np.arange(200)) * SECOND
    clocks = minutes, minutes[:50], minutes[[0, 20, 199]]
    times, rows = on_grid([(clock, np.ones(len(clock))) for clock in clocks])
    assert_array_equal(times, minutes)
    assert [np.flatnonzero(np.isnan(channel)).tolist() for channel in rows.T] == [
        [],
        list(range(60, 200)),
        list(range(11, 20)),  # until its first long pause is over, it may as well be dead
    ]


def test_times_that_the_sensors_share_are_kept_though_they_are_not_round():
    hours = (START + 3600 * np.arange(30)) * SECOND
    assert_array_equal(on_grid([(hours, np.ones(30)), (hours[1:], np.ones(29))])[0], hours)


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_file_with_jitter_is_scored_as_the_same_data_on_a_grid(tmp_path, layout):
    rng = np.random.default_rng(0)
    values, minutes = rng.normal(size=(300, 3)), START + 60 * np.arange(300)
    times, tags = (minutes[:, None] + rng.uniform(-9, 9, (300, 3))).ravel(), np.tile(["a", "b", "c"], 300)
    wide = {tag: np.where(tags == tag, values.ravel(), np.nan) for tag in "abc"}
    columns = {"tag": tags, "value": values.ravel()} if layout == "long" else wide
    write_table(tmp_path / "pump.csv", {"time": times, **columns, "label": 1 * (np.arange(900) == 601)})
    arguments = [
        "score",
        tmp_path / "pump.csv",
        "--multichannel",
        "--detector",
        "spc",
        "--out",
        tmp_path / "out.csv",
    ]
    assert "in 300 rows, 60 s apart" in CliRunner().invoke(main, list(map(str, arguments))).stderr
    [series] = read(tmp_path / "out.csv")
    assert_array_equal(series.values[:, np.argsort(series.channels)], values)
    assert_array_equal(series.timestamps, minutes * SECOND)
    assert np.flatnonzero(series.labels).tolist() == [200]
    assert "in 61 rows, 300 s" in CliRunner().invoke(main, [*map(str, arguments), "--interval", "5m"]).stderr
