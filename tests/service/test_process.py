"""What needs a process of its own: restarts, signals, configuration and access."""

import contextlib
import os
import signal
import socket
import subprocess
import threading
import time

import numpy as np
import pyarrow.parquet as pq
import requests
from numpy.testing import assert_array_equal

import monitor
from monitor.storage.folder import open_folder
from tests.serving import Served, wait_until


def test_after_kills_at_any_moment_all_is_as_in_an_unbroken_run(tmp_path):
    rng = np.random.default_rng(0)
    series = {
        "spc": rng.normal(size=(400_000, 3)),
        "mlp": rng.normal(size=30_000),
        "auto": rng.normal(size=30_000),
    }
    series["auto"][::4000] = 15
    sent = dict.fromkeys(series, 0)

    def send(percent):
        while names := [name for name in series if sent[name] < len(series[name]) * percent // 100]:
            for name in names:
                chunk = series[name][sent[name] :][: len(series[name]) // 100]
                if (answer := service.post(name, chunk, offset=sent[name])).status_code != 503:
                    sent[name] = answer.json()["samples"]

    with Served(tmp_path) as service:
        for name in series:
            service.put(name, detector=name)
        for percent in (2, 30, 65):  # the first in the warm-ups, on a machine of any speed
            send(percent)
            killer = threading.Timer(0.02, service.process.kill)
            killer.start()
            with contextlib.suppress(requests.RequestException):
                send(percent + 25)
            killer.join()
            service.kill()
            service.start()
            assert all(service.stream(name)["samples"] >= sent[name] for name in series)
        send(100)
        alerts = {name: [a for a in service.alerts(name) if a["kind"] != "silent"] for name in series}
        service.kill()
    with open_folder(service.data_dir) as folder:
        for name, values in series.items():
            expected, rows = monitor.score(values, detector=name), folder.rows(name)
            assert_array_equal(rows["value"].combine_chunks().flatten(), values.ravel())
            assert_array_equal(rows["score"], expected.score)
            assert [(a["fired"], a["end"]) for a in alerts[name]] == [
                (a.fired, a.end) for a in expected.alerts
            ]


def test_sigterm_drains_and_leaves_open_data(tmp_path):
    values = np.random.default_rng(0).normal(size=20_000)
    with Served(tmp_path) as service:
        service.put("pump", threshold=1.4)
        service.post("pump", values[:15_000])
        assert service.stop() == 0
        table = pq.read_table(service.data_dir / "scores" / "channels=1")
        assert table["stream"].unique().to_pylist() == ["pump"]
        assert_array_equal(table["index"], np.arange(15_000))
        assert_array_equal(table["value"], values[:15_000])
        service.start()
        service.post("pump", values[15_000:])
        assert service.stream("pump")["threshold"] == 1.4
        assert_array_equal(service.logged("pump")[1], monitor.score(values).score)
        assert service.log.read_text() == ""


def refusal(command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_a_second_service_names_what_is_taken(served, tmp_path):
    assert "another service is using the data folder" in refusal(served.command)
    assert "in use" in refusal([*served.command, "--data-dir", str(tmp_path / "other")])


RIVAL = """
import socket, sys
from monitor.service import server

address, rivals = ("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), []
server.precompile = lambda: rivals.append(socket.create_server(address))
"""


def test_uploads_that_break_off_leave_no_memory_behind(tmp_path):
    head = b"POST /v1/streams/pump/samples HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 4000000\r\n\r\n"
    with Served(tmp_path) as service:
        before = service.metric("process_resident_memory_bytes")
        for _ in range(100):
            with socket.create_connection(("127.0.0.1", service.port)) as connection:
                connection.sendall(head + bytes(3_000_000))
                connection.shutdown(socket.SHUT_WR)
                connection.recv(1)
        assert service.metric("process_resident_memory_bytes") - before < 100e6


def test_a_port_that_is_taken_during_the_start_is_named(tmp_path):
    assert "in use" in refusal(Served(tmp_path, prelude=RIVAL).command)


def test_a_file_is_no_data_folder(tmp_path):
    service = Served(tmp_path)
    service.data_dir.touch()
    assert "is a file" in refusal(service.command)


def test_any_address_but_loopback_needs_a_token(tmp_path):
    assert "needs a token" in refusal(Served(tmp_path, "--host", "0.0.0.0").command)


def test_the_token_is_taken_as_each_client_sends_it(tmp_path):
    with Served(tmp_path, env=os.environ | {"MONITOR_TOKEN": "s3cret"}) as service:
        assert service.request("GET", "/healthz").ok
        for path in ("/v1/streams", "/metrics", "/", "/v1/streams?p=s3cret"):
            assert service.request("GET", path).status_code == 401
        for token, status in (("s3cret", 200), ("s3cre", 401), ("é", 401)):
            ways = [{"headers": {"Authorization": f"{scheme} {token}"}} for scheme in ("Bearer", "Token")]
            for way in (*ways, {"auth": ("anyone", token)}):
                assert service.request("GET", "/v1/streams", **way).status_code == status


def test_rules_set_streams_up_and_a_bad_reload_keeps_them(tmp_path):
    config = """
        detector = "mlp"
        threshold = 2
        [[rules]]
        labels = { job = "node*" }
        threshold = 3
        [[rules]]
        match = "go_*"
        ignore = true
    """
    cpu = 'cpu{job="node-1"}'

    def reload(text, successful):
        service.config.write_text(text)
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: service.metric("monitor_config_reload_successful") == successful)

    with Served(tmp_path, "--detector", "spc", config=config) as service:
        assert service.post("go_threads", [1]).json() == {
            "accepted": 0,
            "late": 0,
            "skipped": 1,
            "samples": 0,
            "ignored": True,
        }
        service.post(cpu, [1])
        service.put("pump", threshold=5)
        described = service.stream(cpu)
        assert (described["detector"], described["threshold"], described["origins"]["threshold"]) == (
            "spc",
            3,
            "rule",
        )
        reload("treshold = 4", successful=0)
        assert "treshold" in service.log.read_text()
        assert service.stream(cpu)["threshold"] == 3
        reload("threshold = 4\ndisk_reserve = '1000TB'", successful=1)
        assert [service.stream(name)["threshold"] for name in (cpu, "pump")] == [4, 5]
        full = service.post("go_threads", [1])
        assert (full.status_code, full.headers["Retry-After"]) == (503, "1")
        assert "reserve" in full.json()["error"]
        assert service.request("GET", "/readyz").status_code == 503
        service.config.write_text("max_streams = 3")
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: service.post("go_threads", [1]).ok)
        assert service.post("a fourth", [1]).status_code == 429
        assert service.post(cpu, [1]).ok


def test_a_stream_that_stops_is_silent_until_data_returns(served):
    for _ in range(6):
        for name in ("live", "finished"):
            served.post(name, [1])
        time.sleep(0.05)
    served.request("POST", served.path("finished", "/end"))
    (alert,) = wait_until(lambda: served.get("/v1/alerts")["alerts"])
    assert (alert["stream"], alert["kind"], alert["end"]) == ("live", "silent", None)
    assert served.metric("monitor_stream_silent", stream="live") == 1
    served.post("live", [1])
    assert served.alerts("live")[0]["end_time"] > alert["fired_time"]
    assert served.metric("monitor_alert_active", stream="live") == 0
