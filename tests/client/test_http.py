import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from monitor.client.http import Client
from monitor.client.replay import replay, scored
from offline_eval.series import Series
from tests.programs import answering
from tests.serving import Served


@pytest.mark.parametrize("name", ["../../x", 'a"b\n', "température/1", "a?b#c%41 d"])
def test_any_name_is_a_stream_like_any_other(client, name):
    client.post(name, [1.5, float("nan")], 0)
    assert scored(client, name)["id"] == name
    assert name in client.streams()


def test_rows_are_gathered_from_as_many_pages_as_it_takes(client):
    replay(client, [Series("wide", np.random.default_rng(0).integers(0, 9, (2500, 500)).astype(float))])
    assert client.rows("wide")["index"].to_pylist() == list(range(2500))
    assert client.rows("wide", 100, 2300)["index"].to_pylist() == list(range(100, 2400))
    assert client.rows("wide", -2)["index"].to_pylist() == [2498, 2499]


def test_a_refusal_carries_the_reason_of_the_service(client):
    with pytest.raises(LookupError, match="absent"):
        client.describe("absent")
    with pytest.raises(ValueError, match=r"refused: .*offset"):
        client.post("hole", [1.0], offset=5)
    with pytest.raises(ValueError, match="cannot be a stream's name"):
        client.post("..", [1.0], offset=0)
    with pytest.raises(ValueError, match=r"refused: .*train"):
        client.configure("endless", train=10**25)


def test_an_address_where_nothing_listens_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with Client(url) as client, pytest.raises(OSError, match=rf"from {url}.*refused\)$"):
            client.streams()


def test_the_address_of_a_page_of_the_dashboard_will_do(service):
    with Client(f"{service.url}/?stream=pump&from=1") as client:
        assert client.post("pasted", [1.0], 0)["samples"] == 1


def test_a_web_page_such_as_a_proxys_login_is_not_taken_for_an_answer():
    with (
        answering(lambda _: "<h1>Sign in</h1>", "text/html") as url,
        Client(url) as client,
        pytest.raises(ValueError, match="is it sigmawatch"),
    ):
        client.end("pump")


def test_a_token_may_have_any_letters_and_a_lines_end_and_no_error_shows_it(tmp_path):
    with Served(tmp_path, "--token", "clé€") as served, Client(served.url, "clé€\r\n") as client:
        assert client.streams() == []
    with pytest.raises(ValueError, match="line break") as refusal:
        Client(served.url, "hidden\nword")
    assert "hidden" not in str(refusal.value)


def test_a_busy_service_is_asked_again():
    statuses = [200, 503, 503]

    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(statuses.pop())
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Busy) as server, Client(f"127.0.0.1:{server.server_port}") as client:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert client.post("a", [1.0], 7) == {"values": [1.0], "offset": 7}
        finally:
            server.shutdown()
    assert not statuses


def test_a_replay_with_a_token_outlasts_a_kill_of_the_service(tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.client.replay.BATCH", 500)
    values = np.random.default_rng(0).normal(size=(3000, 1))
    with Served(tmp_path, "--token", "a-token-for-this-test", "--detector", "spc") as served:
        with Client(served.url) as stranger, pytest.raises(ValueError, match="MONITOR_TOKEN"):
            stranger.streams()
        restart = threading.Thread(target=served.start)

        def kill_once(samples):
            if samples and restart.ident is None:
                served.kill()
                restart.start()

        with Client(served.url, "a-token-for-this-test") as client:
            replay(client, [Series("a", values)], advance=kill_once)
            assert client.rows("a")["value"].to_pylist() == values.tolist()
        restart.join()
