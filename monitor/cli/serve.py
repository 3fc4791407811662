import functools
import importlib.util
import logging
from pathlib import Path
from typing import Any

import click

from monitor.cli._settings import DETECTORS, detector_options, given


def _option(name: str, **options: Any) -> Any:
    variable = f"MONITOR_{name.upper().replace('-', '_')}"
    return click.option(f"--{name}", envvar=variable, show_envvar=True, **options)


def _train(text: str) -> int | str:
    """The configuration checks a duration."""
    return int(text) if text.isdecimal() else text


@click.command()
@_option("config", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A TOML file.")
@_option("host", help="The address to listen on; any but loopback needs a token.  [default: 127.0.0.1]")
@_option("port", type=int, help="0 takes any free port.  [default: 8750]")
@_option("data-dir", metavar="FOLDER", help="Where everything is kept.  [default: monitor-data]")
@_option("token", help="What clients must send. The variable keeps it out of the process list.")
@_option("detector", metavar="NAME", help=f"The streams' default: {DETECTORS}.")
@detector_options
@_option(
    "train", type=_train, metavar="N|DURATION", help="Their warm-up.  [default: 1000 samples, or a week]"
)
@_option("threshold", type=float, help="The streams' default threshold.  [default: 1]")
@_option("history", type=int, help="Bounds the memory of detectors that keep earlier samples.")
@_option("retention", metavar="DURATION", help="Delete logged rows after, say, 90d.  [default: never]")
@_option("max-streams", type=int, help="Refuse streams past this many.  [default: 100000]")
@_option("max-memory", metavar="SIZE", help="Refuse streams past this much state.  [default: 5GiB]")
@_option("kafka", metavar="BROKERS", help="Be a node of a cluster on these brokers: host:port,host:port.")
@_option("cluster", metavar="NAME", help="The cluster's name, which its topics and its group take.")
@_option("store", metavar="URI", help="The cluster's score log: a shared folder, or s3://bucket/prefix.")
@_option("advertise", metavar="URL", help="How other nodes reach this one.  [default: its host and port]")
@_option("partitions", type=int, help="Of a new cluster: the most nodes that can share it.  [default: 6]")
@_option("kafka-config", metavar="FILE", help="librdkafka's properties, such as those for TLS and SASL.")
def serve(config: Path | None, **flags: Any) -> None:
    """Run the service.

    Flags win over environment variables, and those over the file. SIGHUP reloads the file; SIGTERM scores
    what has been taken in, then exits.
    """
    from monitor.service import config as configuration
    from monitor.service import server

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    load = functools.partial(configuration.load, config, given(flags))
    if not load().kafka:
        server.run(load)
    elif importlib.util.find_spec("confluent_kafka") is None:
        raise ValueError('--kafka needs the extra sigmawatch[kafka]: in a clone, pip install ".[kafka]"')
    else:
        from monitor.cluster.app import create_app
        from monitor.cluster.node import ClusterNode

        server.run(load, ClusterNode, create_app)
