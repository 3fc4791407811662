import json
import tomllib

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from click.testing import CliRunner

import monitor
from monitor.cli import main
from offline_eval import roc_auc
from tests.serving import Served, wait_until

START = 1_735_689_600  # 2025-01-01
ODD = 'température/1 "a"\\😀'


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def report(*arguments):
    return json.loads(run("report", *arguments, "--json").stdout)


def noise(size=6000, spikes=(5000,), seed=0):
    values = np.random.default_rng(seed).normal(size=size)
    values[list(spikes)] += 12
    return values


def saved(path, **columns):
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("service"), "--detector", "spc") as served:
        yield served


def send(service, name, values, **fields):
    assert service.post(name, values, **fields).ok
    service.settled(name)


def test_a_file_is_scored_and_its_config_lines_are_toml(tmp_path):
    values = noise()
    file = saved(tmp_path / "a.csv", value=values, label=values > 8)
    options = ["--stream", ODD, "--detector", "spc", "--train", 500]
    printed = run(
        "report", file, *options, "--out", tmp_path / "r.html", "--json", tmp_path / "r.json"
    ).stdout
    document = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))
    assert document["metrics"]["roc_auc"] == roc_auc(values > 8, monitor.score(values, 500, "spc").score)
    rule = {"stream": ODD, "detector": "spc", "train": 500, "threshold": document["recommended"]["threshold"]}
    assert tomllib.loads(document["recommended"]["config"]) == {"rules": [rule]}
    assert document["recommended"]["config"] in printed
    assert document["verdict"]["headline"] in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (0.01, -0.5), (1, 1000), (0.001, 0.5)])
def test_a_score_column_on_any_scale_is_judged_as_it_is(tmp_path, scale, shift):
    scores = np.abs(noise(30_000, [25_000]))
    file = saved(tmp_path / "a.csv", score=scores * scale + shift, label=scores > 8)
    recommended = report(file, "--budget", "50 per 100000 samples")["recommended"]
    assert 3.2 < (recommended["threshold"] - shift) / scale < 3.8
    assert recommended["later"]["caught"] == 1
    assert recommended["later"]["normal_time_in_alert"] < 0.01


def test_a_maintenance_log_labels_the_streams_that_it_names(tmp_path):
    times = np.datetime64("2025-01-01T00:00") + np.arange(6000)
    flow = noise()
    flow[4320:4380] = -50
    file = saved(tmp_path / "plant.csv", time=times.astype(str), pump1=flow, fan=noise(seed=1))
    log = tmp_path / "log.csv"
    log.write_text(
        "start,end,stream,kind\n2025-01-04 12:00,,pump*,trip\n"
        "2025-01-04 00:00,2025-01-04 00:59,pump*,planned\n"
    )
    document = report(file, "--labels", log, "--lead", "1h", "--budget", "1/week", "--detector", "spc")
    pump, fan = document["streams"]
    assert (pump["recommended"]["later"]["caught"], pump["recommended"]["later"]["median_delay"]) == (1, -40)
    assert pump["samples"]["in_stops"] == 60
    assert pump["budget"]["per_100k"] == pytest.approx(1e5 / (7 * 1440))
    assert fan["metrics"]["roc_auc"] is None


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--budget", "few"], 1, "cannot read the budget"),
        (["--budget", "1/week"], 1, "timestamps"),
        (["--detector", "nope"], 1, "nope"),
        (["--apply"], 2, "--url"),
        (["--data-dir", "."], 2, "one of"),
        (["--json", "a.csv"], 2, "overwrite"),
        (["--labels", "far.csv", "--json", "far.csv"], 2, "overwrite"),
        (["--out", "r.html", "--json", "r.html"], 2, "overwrite"),
        (["--out", "r.pdf"], 2, "end in .html"),
        (["--labels", "far.csv"], 1, "7000"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, options, status, cause):
    monkeypatch.chdir(tmp_path)
    saved("a.csv", score=np.abs(noise()) / 3)
    saved("far.csv", start=[10], end=[7000])
    assert cause in run("report", "a.csv", *options, status=status).stderr


def test_no_file_of_a_folder_is_overwritten_by_its_report(tmp_path):
    file = saved(tmp_path / "a.csv", score=np.abs(noise()) / 3)
    assert "overwrite" in run("report", tmp_path, "--json", file, status=2).stderr


def test_a_service_or_its_folder_given_as_a_file_gets_the_option_that_it_needs(service):
    assert "put --url before" in run("report", service.url, status=2).stderr
    assert "put --data-dir before" in run("report", service.data_dir, status=2).stderr


def test_the_service_and_its_folder_give_the_same_report(service, tmp_path):
    values = noise()
    send(service, ODD, values, timestamps=list(range(START, START + 6000 * 60, 60)))
    live = report("--url", service.url, "--stream", ODD)
    wait_until(lambda: live == report("--data-dir", service.data_dir, "--stream", ODD))  # alerts come later
    assert live["recommended"]["label_free"]
    assert live["samples"]["seconds_apart"] == 60
    page = service.request("GET", service.path(ODD, "/report"))
    assert live["verdict"]["headline"] in page.text
    for source in (["--url", service.url], ["--data-dir", service.data_dir]):
        assert "no stream 'nope'" in run("report", *source, "--stream", "nope", status=1).stderr


def test_the_replayed_file_serves_as_labels_and_another_is_refused(service, tmp_path):
    files = [tmp_path / f"90{seed}_UCR_Anomaly_made_1000_5001_5001.txt" for seed in range(2)]
    for seed, file in enumerate(files):
        np.savetxt(file, noise(seed=seed))
    send(service, "replayed", noise())
    source = ["--url", service.url, "--stream", "replayed"]
    document = report(*source, "--labels", files[0], "--detector", "spc", "--detector", "mlp")
    assert document["metrics"] == report(files[0], "--detector", "spc")["metrics"]
    assert list(document["comparison"]) == ["spc", "mlp"]
    assert "not those" in run("report", *source, "--labels", files[1], status=1).stderr


def test_only_the_latest_generation_counts_with_the_marks_in_it(service):
    send(service, "twice", noise(3000, [2000]))
    assert service.request("POST", service.path("twice", "/relearn")).ok
    send(service, "twice", 100 + noise(spikes=[4500, 5000]))
    for start, label in [(2000, "real"), (8000, "real"), (7500, "false"), (8500, "missed")]:
        mark = {"start": start, "end": start, "label": label}
        assert service.request("PUT", service.path("twice", "/marks"), json=mark).ok
    document = report("--url", service.url, "--stream", "twice")
    [end] = [alert["end"] for alert in service.alerts("twice") if alert["start"] == 8000]
    marked = len(range(8000, end + 1)) + 1
    assert [document["samples"][key] for key in ("first", "total", "labelled")] == [3000, 6000, marked]
    assert document["recommended"]["later"]["caught"] == 1
    assert {(7500, False), (8000, True)} <= {
        (each["fired"], each["real"]) for each in document["alerts"]["highest"]
    }


def test_logged_alerts_bring_their_blame(service):
    rows = np.column_stack([noise(spikes=[], seed=1), noise()])
    send(service, "pair", rows, channels=["flow", "heat"])
    alerts = report("--url", service.url, "--stream", "pair")["alerts"]["highest"]
    top = max(alerts, key=lambda alert: alert["peak"])
    assert (top["blame"][0]["name"], top["blame_estimated"]) == ("heat", False)


def test_apply_sets_every_ready_stream_and_survives_a_restart(tmp_path):
    with Served(tmp_path, "--detector", "spc", "--token", "secret") as served:
        served.session.headers["Authorization"] = "Bearer secret"
        for seed, name in enumerate(["a", "b"]):
            send(served, name, noise(seed=seed))
        assert served.post("young", [1.0]).ok
        document = report("--url", served.url, "--token", "secret", "--apply", "--out", tmp_path / "r.html")
        assert "warm-up" in document["skipped"]["young"]
        served.kill()
        assert len(report("--data-dir", served.data_dir)["streams"]) == 2
        served.start()
        for each in document["streams"]:
            assert served.stream(each["stream"])["threshold"] == each["recommended"]["threshold"] > 1
        assert served.stream("young")["threshold"] == 1
    assert len(list((tmp_path / "r_files").glob("*.html"))) == 2


def test_alerts_are_the_services_own_with_their_sentences_through_late_and_wrong_times(service):
    values, times = noise(spikes=[4000, 4020, 5000]), START + 300 * np.arange(6000)
    times[3000] += 10**7
    send(service, "timed_bytes", values, timestamps=times.tolist())
    send(service, "timed_bytes", [99.0], timestamps=[START + 7])
    assert service.request("PUT", service.path("timed_bytes"), json={"threshold": 2}).ok
    document = report("--url", service.url, "--stream", "timed_bytes", "--budget", "1 per 5000 samples")
    assert document["samples"]["seconds_apart"] == pytest.approx(300, rel=0.01)
    replayed = {alert["summary"][:-10] for alert in document["alerts"]["highest"]}
    logged = service.request("GET", "/v1/alerts", params={"stream": "timed_bytes"}).json()["alerts"]
    # By count, the first two would be one alert. The log rounds bands, so the last digit may differ.
    highest = {alert["summary"][:-10] for alert in logged if alert["peak"] > 2}
    assert len(highest) == 3
    assert highest <= replayed


def test_a_users_detector_is_reported_on_with_its_options(tmp_path):
    file = saved(tmp_path / "a.csv", value=noise(1500, [1300]))
    document = report(file, "--detector", "examples.robust_z:RobustZ", "--option", "window=20")
    assert [alert["fired"] for alert in document["alerts"]["highest"]][-1] == 1300
    assert tomllib.loads(document["recommended"]["config"])["rules"][0]["options"] == {"window": 20}


def test_apply_changes_nothing_where_no_threshold_helps(service, tmp_path):
    send(service, "blind", noise(spikes=[]))
    log = saved(tmp_path / "log.csv", start=[2100, 5200], end=[2110, 5210], note=["<b>seal</b>", "bearing"])
    options = ["--url", service.url, "--stream", "blind", "--labels", log, "--out", tmp_path / "r.html"]
    document = report(*options, "--apply", "--budget", "1/100k")
    assert document["verdict"]["headline"].startswith("No threshold helps")
    assert document["recommended"]["threshold"] == service.stream("blind")["threshold"] == 1
    assert service.stream("blind")["origins"]["threshold"] == "default"
    assert [each["note"] for each in document["missed"]] == ["<b>seal</b>", "bearing"]
    assert "&lt;b&gt;seal" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_column_of_zeros_keeps_its_threshold(tmp_path):
    file = saved(tmp_path / "a.csv", value=np.zeros(3000))
    for budget in ([], ["--budget", "1 per 1000 samples"]):
        assert report(file, *budget)["verdict"]["headline"] == "Keep the threshold at 1"


def test_a_higher_threshold_is_shown_with_the_faults_that_it_gives_up(service):
    send(service, "duller", noise(spikes=[]))
    assert service.put("duller", threshold=1.05).ok
    document = report("--url", service.url, "--stream", "duller", "--budget", "1 per million samples")
    recommended, in_use = ({each["fault"]: each["size"] for each in some} for some in document["faults"])
    assert recommended["Step up"] > in_use["Step up"]
    notes = " ".join(document["verdict"]["notes"])
    assert "cannot support" in notes and "wins over the config file" in notes


def test_a_mark_on_an_open_alert_follows_it_and_one_before_a_relearn_is_said_not_to_count(service):
    values = noise(3000, [])
    values[2500:2560] += 30
    send(service, "followed", values[:2510])
    start = service.alerts("followed")[-1]["start"]
    mark = {"start": start, "end": 2509, "label": "real"}
    assert service.request("PUT", service.path("followed", "/marks"), json=mark).ok
    send(service, "followed", values[2510:])
    [end] = [alert["end"] for alert in service.alerts("followed") if alert["start"] == start]
    assert report("--url", service.url, "--stream", "followed")["samples"]["labelled"] == end - start + 1 > 30
    assert service.request("POST", service.path("followed", "/relearn")).ok
    send(service, "followed", noise(2000, []))
    notes = report("--url", service.url, "--stream", "followed")["verdict"]["notes"]
    assert "1 mark on earlier samples does not count here." in notes
