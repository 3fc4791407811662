"""One Kafka broker in KRaft mode on loopback, to try a cluster and to test it. Needs Java 17 and Maven.

python deploy/cluster/broker.py [--port 9092] [--folder kafka-data] [--fetch]
"""

import argparse
import hashlib
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Self

import platformdirs

POM = Path(__file__).with_name("pom.xml")
JVM = [
    "-Xmx400m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]


def fetch() -> Path:
    """The folder of the jars that pom.xml names. Maven is run once."""
    version = hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
    jars = platformdirs.user_cache_path("sigmawatch", ensure_exists=True) / f"kafka-{version}"
    if not jars.is_dir():
        draft = tempfile.mkdtemp(dir=jars.parent)
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={draft}"]
        subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", POM, *goal], check=True)
        Path(draft).rename(jars)
    return jars


def free_port() -> int:
    """A port for a server that starts later, or restarts. On Linux no other socket gets it by chance."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform == "linux":  # only there can a server share it with a socket that does not listen
            holder.detach()
        return port


class Broker:
    """Change `settings` before `start`. Started again, it has the data that it had."""

    def __init__(self, folder: Path, port: int | None = None) -> None:
        self.folder, self.port = folder.resolve(), port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        controller = f"127.0.0.1:{free_port()}"
        self.settings = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": (self.folder / "logs").as_posix(),
            "log.cleaner.dedupe.buffer.size": str(4 << 20),
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
        }

    def start(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        properties, output = self.folder / "server.properties", self.folder / "broker.log"
        properties.write_text("".join(f"{key}={value}\n" for key, value in self.settings.items()))
        java = ["java", *JVM, "-cp", f"{fetch()}/*"]
        with output.open("a") as log:
            if not (self.folder / "logs" / "meta.properties").exists():
                formatting = [
                    "format",
                    "--cluster-id",
                    uuid.uuid4().hex[:21] + "A",
                    "--config",
                    str(properties),
                ]
                subprocess.run([*java, "kafka.tools.StorageTool", *formatting], stdout=log, check=True)
            self.process = subprocess.Popen([*java, "kafka.Kafka", properties], stdout=log, stderr=log)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.1)
        raise OSError(f"the broker did not start: see {output}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description="Run one Kafka broker on loopback until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=Path("kafka-data"))
    parser.add_argument("--fetch", action="store_true", help="only fetch the jars")
    options = parser.parse_args()
    if options.fetch:
        print(fetch())
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with Broker(options.folder, options.port) as broker:
        print(f"Kafka is listening on {broker.address}", flush=True)
        broker.process.wait()


if __name__ == "__main__":
    main()
