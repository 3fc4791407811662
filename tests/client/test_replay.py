import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from pyarrow import parquet
from sklearn.metrics import roc_auc_score

import monitor
from monitor.cli import main
from monitor.client import replay as replaying
from monitor.client.replay import replay
from offline_eval.readers import ReadOptions, read, write_table
from offline_eval.series import Series

YEAR = 1_700_000_000 * 10**9


def minutes(name, start, stop, timed=True):
    """Part of one simulated recording, with a sample a minute and a spike at 250."""
    values = np.random.default_rng(0).normal(size=(2000, 1))
    values[[120, 250]] = [[np.nan], [30]]
    timestamps = YEAR + np.arange(start, stop) * 60_000_001_000
    return Series(name, values[start:stop], timestamps=timestamps if timed else None)


def logged(client, name):
    rows = client.rows(name)
    return np.array(rows["value"].to_pylist(), float), rows["score"].to_numpy()


@pytest.mark.parametrize("detector", ["spc", "mlp"])
@pytest.mark.parametrize("number", [200, 135, 110, 162, 248])
def test_a_ucr_series_goes_through_replay_metrics_and_report(
    run, service, client, data, tmp_path, monkeypatch, number, detector
):
    monkeypatch.setenv("MONITOR_UCR_ARCHIVE", str(data / "ucr.zip"))
    monkeypatch.setenv("MONITOR_CACHE_DIR", str(tmp_path))
    name = f"{number}-{detector}"
    [series] = read(str(number))
    expected = monitor.score(series.values, series.train, detector)

    printed = run("replay", number, "--detector", detector, "--stream", name)
    assert "{}-{}".format(*np.flatnonzero(series.labels)[[0, -1]]) in printed
    assert_array_equal(logged(client, name)[1], expected.score)
    assert service.metric("monitor_alerts_total", stream=name) == len(expected.alerts)
    assert service.metric("monitor_anomaly_score", stream=name) == pytest.approx(expected.score[-1])

    run(
        "report",
        "--stream",
        name,
        "--labels",
        number,
        "--json",
        tmp_path / "r.json",
        "--out",
        tmp_path / "r.html",
    )
    scored = slice(series.train, None)
    reported = json.loads((tmp_path / "r.json").read_text())["metrics"]["roc_auc"]
    assert reported == pytest.approx(roc_auc_score(series.labels[scored], expected.score[scored]))


@pytest.mark.parametrize(
    ("dataset", "name"),
    [("skab", "valve1/0"), ("smd", "machine-1-2"), ("nab", "machine_temperature_system_failure")],
)
def test_a_data_set_is_logged_with_the_scores_of_the_library(run, client, data, dataset, name):
    [series] = read(data / f"{dataset}.zip", ReadOptions(only=(name,)))
    expected = monitor.score(series.values, series.train, "spc")
    assert f"{len(expected.alerts)} alert" in run("replay", data / f"{dataset}.zip", "--only", name)
    values, scores = logged(client, name)
    assert_array_equal(values, series.values)
    assert_array_equal(scores, expected.score)
    stream = client.describe(name)
    assert (stream["channel_names"], stream["ended"]) == (series.channels and list(series.channels), True)
    assert "were there already" in run("replay", data / f"{dataset}.zip", "--only", name)
    assert client.describe(name)["samples"] == len(series)


@pytest.mark.parametrize("timed", [True, False])
def test_a_replay_that_broke_off_resumes(client, monkeypatch, timed):
    series = minutes(f"resumed {timed}", 0, 500, timed)
    monkeypatch.setattr(replaying, "BATCH", 70)

    def break_off(samples):
        if samples and client.describe(series.name)["samples"] >= 140:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        replay(client, [series], advance=break_off)
    assert [replay(client, [series])[0].skipped for _ in range(2)] == [140, 500]
    assert_array_equal(logged(client, series.name)[1], monitor.score(series.values, 100, "spc").score)


def test_next_months_export_is_appended_by_time_even_if_it_overlaps(client):
    for start, stop, skipped in [(0, 300, 0), (300, 600, 0), (550, 900, 50), (0, 300, 300), (300, 950, 600)]:
        [playback] = replay(client, [minutes("months", start, stop)])
        assert (playback.offset, playback.skipped) == (start, skipped)
    assert_array_equal(logged(client, "months")[0], minutes("", 0, 950).values)


def test_samples_that_the_stream_lacks_are_kept_as_late_and_counted_apart_from_repeats(run, client, tmp_path):
    replay(client, [minutes("backlog", 100, 400)])
    whole = minutes("", 0, 450)
    write_table(tmp_path / "backlog.csv", {"time": whole.timestamps, "value": whole.values[:, 0]})
    assert "300 were there already, 100 came late" in run("replay", tmp_path / "backlog.csv")
    again = run("replay", tmp_path / "backlog.csv")
    assert ("450 were there already" in again, "came late" in again) == (True, False)
    assert_array_equal(logged(client, "backlog")[0], whole.values[100:])


def test_a_counters_file_can_be_replayed_twice(client):
    series = replace(minutes("meter", 0, 200), values=np.arange(200.0)[:, None] ** 2)
    client.configure("meter", counter=True)
    assert [replay(client, [series])[0].skipped for _ in range(2)] == [0, 200]


def test_a_replay_that_ends_during_a_fault_leaves_no_open_alert(client):
    replay(client, [minutes("cut short", 0, 251)])
    assert client.alerts("cut short")[0]["end"] == 250
    assert not client.alerts("cut short", active=True)


@pytest.mark.parametrize(
    ("rows", "settings", "warmup"),
    [
        (600, [], "warm-up 168"),
        (160, [], "warm-up 80, shortened"),
        (
            600,
            ["--train", "10d", "--max", 102.5, "--detector", "matrix_profile", "--option", "window=8"],
            "warm-up 240",
        ),
    ],
)
def test_library_command_and_service_give_a_file_the_same_scores(untouched, tmp_path, rows, settings, warmup):
    name, hours = f"hourly-{rows}-{len(settings)}", np.arange(rows)
    values = np.random.default_rng(0).normal(100 + 2 * np.sin(hours * np.pi / 12), 0.3) - 9 * (hours == 110)
    times = (YEAR + hours * 3600 * 10**9).view("M8[ns]")
    write_table(file := tmp_path / f"{name}.csv", {"time": times, "value": values})
    given = {"detector": "matrix_profile", "window": 8, "max": 102.5} if settings else {}
    expected = monitor.score(values, int(warmup[8:11].strip(",")), timestamps=times, **given)

    scored, replayed = (
        CliRunner().invoke(main, list(map(str, [*command, file, *settings])), catch_exceptions=False).stdout
        for command in (["score", "--out", tmp_path / "scores.parquet"], ["replay", "--url", untouched.url])
    )
    for printed in (scored, replayed):
        assert warmup in printed
        assert all(alert.summary in printed for alert in expected.alerts[:20])
    written, log = parquet.read_table(tmp_path / "scores.parquet"), untouched.rows(name)
    assert_array_equal(written["score"], expected.score)
    assert_array_equal(log["score"], expected.score)
    for edge in ("expected", "lower", "upper"):
        assert_array_equal(written[edge], getattr(expected, edge))


def test_files_of_one_stream_are_played_from_the_oldest_on(client):
    replay(client, [minutes("files", 300, 600), minutes("files", 0, 300)])
    assert_array_equal(logged(client, "files")[0], minutes("", 0, 600).values)


@pytest.mark.parametrize(
    ("second", "settings", "cause"),
    [
        (minutes("", 400, 700, timed=False), {}, "without timestamps the file cannot be appended"),
        (minutes("", 0, 100), {}, "shares no time with it"),
        (replace(minutes("", 300, 600), values=np.ones((300, 1))), {}, "though their times overlap"),
        (Series("", np.ones((5, 2))), {}, "has the channels 1, and the file has 2"),
        (minutes("", 100, 400), {"detector": "mlp"}, "with detector spc and not mlp"),
    ],
)
def test_other_data_under_the_same_name_is_refused_and_nothing_changes(client, second, settings, cause):
    replay(client, [minutes(cause, 100, 400)])
    with pytest.raises(ValueError, match=f"{cause}.*--stream"):
        replay(client, [minutes("bystander", 0, 10), replace(second, name=cause)], settings)
    assert (client.describe(cause)["samples"], client.describe(cause)["generation"]) == (300, 0)
    assert "bystander" not in client.streams()


def test_at_a_rate_the_streams_play_together_and_no_faster(client, monkeypatch):
    pauses, progress = [], []
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
    monkeypatch.setattr(replaying, "time", clock)

    def watch(samples):
        progress.append([client.describe(name)["samples"] for name in ("slow a", "slow b")])
        assert max(progress[-1]) <= 1 + clock.monotonic() * 1000

    for name in ("slow a", "slow b"):
        client.configure(name)
    replay(client, [minutes("slow a", 0, 300), minutes("slow b", 0, 300)], rate=1000, advance=watch)
    assert [1, 1] in progress
    assert [101, 101] in progress
    assert progress[-1] == [300, 300]


def test_the_command_shows_alerts_beside_labels_and_keeps_names_as_text(run, tmp_path):
    series = minutes("", 0, 600)
    labels = np.isin(np.arange(600), [250, 500]).astype(int)
    write_table(tmp_path / "a.csv", {"[red]a/../b": series.values[:, 0], "b": np.ones(600), "label": labels})
    printed = run("replay", tmp_path / "a.csv", "--only", "[red]a/../b", "--threshold", 3)
    assert "[red]a/../b: 600 samples (spc, warm-up 100): 1 alert, 0 false; caught 1 of 2 labelled" in printed
    assert [line.split()[:2] for line in printed.splitlines()[4:6]] == [
        ["250-250", "anomaly"],
        ["500-500", "missed"],
    ]


@pytest.mark.parametrize("option", ["--threshold", "--rate"])
def test_nan_is_no_setting(run, option):
    assert "not a finite number" in run("replay", "a.csv", option, "nan", status=2)


def test_naming_the_stream_picks_a_column_or_joins_them_all(run, client, tmp_path):
    (tmp_path / "a.csv").write_text("speed,flow\n1,2\n3,4\n")
    assert "still warming up" in run("replay", tmp_path / "a.csv", "--stream", "pump")
    assert client.describe("pump")["channel_names"] == ["speed", "flow"]
    run("replay", tmp_path / "a.csv", "--stream", "flow")
    assert logged(client, "flow")[0].tolist() == [[2], [4]]
    assert "no detector 'nope'" in run(
        "replay", tmp_path / "a.csv", "--stream", "x", "--detector", "nope", status=1
    )
