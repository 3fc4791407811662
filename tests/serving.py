"""A real `monitor serve` in a subprocess, with a few shortcuts for talking to it."""

import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import numpy as np
import requests
from prometheus_client.parser import text_string_to_metric_families

from deploy.cluster.broker import free_port


def wait_until(condition, seconds=120, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} did not come about in {seconds} s"
        time.sleep(0.02)
    return value


def as_json(values):
    array = np.asarray(values, float)
    return np.where(np.isfinite(array), array, None).tolist()


class Served:
    """A `prelude` is Python that runs in the service's process first."""

    def __init__(self, folder, *arguments, config=None, env=None, prelude=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir, self.log, self.config = (
            self.folder / name for name in ("data", "serve.log", "monitor.toml")
        )
        self.config.write_text(config or "")
        self.arguments, self.env, self.prelude = list(map(str, arguments)), env, prelude
        self.process, self.port = None, free_port()
        self.session = requests.Session()

    @property
    def command(self):
        options = ["--port", str(self.port), "--data-dir", str(self.data_dir), "--config", str(self.config)]
        program = f"{self.prelude}\nfrom monitor.cli import main\nmain()"
        python = [sys.executable, "-c", program] if self.prelude else [sys.executable, "-m", "monitor"]
        return [*python, "serve", *options, *self.arguments]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=subprocess.PIPE, stderr=log, text=True, env=self.env
            )
        line = self.process.stdout.readline()
        self.process.stdout.close()
        assert "listening" in line, (self.process.wait(), self.log.read_text())
        self.url = line.split()[-1]
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.session.close()
        return self.process.wait(120)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def request(self, method, path, **options):
        return self.session.request(method, self.url + path, timeout=120, **options)

    def get(self, path, **query):
        response = self.request("GET", path, params=query)
        assert response.ok, response.text
        return response.json()

    @staticmethod
    def path(name, suffix=""):
        return f"/v1/streams/{quote(name, safe='')}{suffix}"

    def post(self, name, values, scores=False, **fields):
        body = {"values": as_json(values), **fields}
        return self.request(
            "POST", self.path(name, "/samples"), json=body, params={"scores": "true"} if scores else {}
        )

    def put(self, name, **settings):
        return self.request("PUT", self.path(name), json=settings)

    def stream(self, name):
        return self.get(self.path(name))

    def settled(self, name):
        """The stream's description, once all of its samples are scored."""
        return wait_until(
            lambda: (found := self.stream(name))["scored"] == found["samples"] and found, 120, "scoring"
        )

    def logged(self, name):
        """All of a stream's values and scores, once they are scored."""
        self.settled(name)
        page = self.get(self.path(name, "/scores"))
        assert page["next"] is None
        return np.array(page["values"], float), np.array(page["scores"], float)

    def alerts(self, name):
        """A stream's alerts, oldest first, once all of its samples are scored."""
        self.settled(name)
        return self.get("/v1/alerts", stream=name, limit=100_000)["alerts"][::-1]

    def metric(self, name, **labels):
        """The value of the first sample with these labels, or None."""
        families = text_string_to_metric_families(self.request("GET", "/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return next((sample.value for sample in samples if labels.items() <= sample.labels.items()), None)
