"""Real outside programs, listening on loopback only, for as long as a `with` block lasts."""

import re
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from deploy.cluster.broker import free_port
from tests.serving import wait_until

DEPLOY = Path(__file__).parents[1] / "deploy"


def free_address():
    return f"127.0.0.1:{free_port()}"


def shipped(name, folder, ports=None, **intervals):
    """Copy a file of deploy/, with `ports` replaced by addresses and with other intervals."""
    text = (DEPLOY / name).read_text()
    text = re.sub(r"127\.0\.0\.1:(\d+)", lambda found: ports[int(found[1])].removeprefix("http://"), text)
    for key, interval in intervals.items():
        text, count = re.subn(rf"\b{key}: \w+", f"{key}: {interval}", text)
        assert count, key
    Path(folder, name).write_text(text)
    return Path(folder, name)


@contextmanager
def started(command, folder, is_ready):
    """A program, once `is_ready(its output)`. The output goes to a log in `folder` that is named after it."""
    log = Path(folder, f"{command[0]}.log")

    def ready():
        assert process.poll() is None, log.read_text()
        return is_ready(log.read_text())

    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_until(ready, what=f"the start of {command[0]}")
            yield
        finally:
            process.kill()


@contextmanager
def _running(command, folder, address, probe):
    def answers(_):
        with suppress(requests.ConnectionError):
            return requests.get(f"http://{address}{probe}", timeout=10).ok

    with started(command, folder, answers):
        yield f"http://{address}"


def prometheus(folder, config, *flags, name="prometheus"):
    """Debian's by default; `.ci/run` builds `prometheus3` too."""
    address = free_address()
    where = f"--config.file={config}", f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}"
    return _running([name, *where, *flags], folder, address, "/-/ready")


def vmagent(folder, target, *flags):
    address = free_address()
    where = f"-httpListenAddr={address}", f"-remoteWrite.tmpDataPath={folder}/queue"
    return _running(["vmagent", *where, f"-remoteWrite.url={target}", *flags], folder, address, "/health")


def victoria_metrics(folder):
    address = free_address()
    command = ["victoria-metrics", f"-storageDataPath={folder}/vm", f"-httpListenAddr={address}"]
    return _running(command, folder, address, "/health")


def alertmanager(folder, config):
    address = free_address()
    where = f"--config.file={config}", f"--storage.path={folder}/silences", f"--web.listen-address={address}"
    return _running(
        ["prometheus-alertmanager", *where, "--cluster.listen-address="], folder, address, "/-/ready"
    )


def node_exporter(folder):
    """With upstream's default collectors: Debian's build also turns on one that asks systemd."""
    address = free_address()
    command = ["prometheus-node-exporter", f"--web.listen-address={address}", "--no-collector.systemd"]
    return _running(command, folder, address, "/")


def influxdb(folder):
    address, config = free_address(), Path(folder, "influxdb.conf")
    config.write_text(f"""
        reporting-enabled = false
        bind-address = "{free_address()}"
        [meta]
        dir = "{folder}/meta"
        [data]
        dir = "{folder}/data"
        wal-dir = "{folder}/wal"
        [monitor]
        store-enabled = false
        [http]
        bind-address = "{address}"
        log-enabled = false
    """)
    return _running(["influxd", "-config", str(config)], folder, address, "/ping")


@contextmanager
def answering(answer, kind="text/plain; version=0.0.4", heard=None):
    """An HTTP server that replies with the text `answer(body)`, and adds requests' headers to `heard`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if heard is not None:
                heard.append(self.headers)
            text = answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write((text or "").encode())

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
