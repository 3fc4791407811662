"""Runs every kernel once before the service listens, so that no request waits for the compiler."""

import gc
import subprocess
import sys
from contextlib import closing

import numpy as np
from numba.core import event

from monitor.alerts.episode import EPISODE
from monitor.detectors import DEFAULT, DETECTORS
from monitor.detectors.base import Detector
from monitor.detectors.warmup import TRAIN
from monitor.engine.admission import admit
from monitor.engine.batch import Batch, Run
from monitor.engine.catalog import Catalog
from monitor.engine.dispatch import keep_newest
from monitor.engine.orders import Fitted
from monitor.engine.scorer import Scorer
from monitor.engine.settings import Overrides
from monitor.ingest import json_samples
from monitor.ingest.line_protocol import LineProtocol
from monitor.ingest.remote_write import RemoteWrite
from monitor.jit.arrays import Floats
from monitor.storage.recent import by_stream, seal


class SecondCompiler(event.Listener):
    """Numba compiles one kernel at a time, so from its first one on, another process helps to fill the cache.

    That one starts at the other end of the detectors. Whatever it has not done in time is done here.
    """

    process: subprocess.Popen[bytes] | None = None

    def on_start(self, compiling: event.Event) -> None:
        if self.process is None and compiling.data["dispatcher"].stats.cache_path:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )

    def on_end(self, _compiling: event.Event) -> None:
        pass

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


def precompile() -> None:
    with closing(SecondCompiler()) as second, event.install_listener("numba:compile", second):
        LineProtocol().decode(b"measurement field=1")
        json_samples.decode("stream", b'{"values": [1], "timestamps": [1]}')
        RemoteWrite().decode(b"\0")  # an empty request
        _score_streams()
        _fit_moving_streams()


def _score_streams() -> None:
    catalog, scorer = Catalog(), Scorer()
    keep_newest(*np.zeros((2, 0), EPISODE), np.empty(0, np.int32), np.zeros(0, EPISODE))
    for name, kind in DETECTORS.items():
        for channels in (1, 3):
            values = _constant(kind, channels)
            catalog.create(f"{name} {channels}", Overrides(detector=name, train=kind.min_warmup))
            admit(catalog, Batch.of(0, [Run(f"{name} {channels}", values)]))
            scorer.take(catalog.events)
            catalog.events.clear()
            output = scorer.collect()
            list(by_stream(seal(output.rows[-1])))
            scorer.logged(output.rows[-1])
            (fit,) = output.fits
            scorer.install(
                [Fitted(fit.stream.number, fit.stream.settings.new_detector().fit(values[:-1]).state)]
            )


def _fit_moving_streams() -> None:
    """The default detector does far less for a constant than once it moves, or for noise or a waveform."""
    steps = np.arange(TRAIN)
    for warmup in (np.zeros(TRAIN), np.random.default_rng(0).normal(size=TRAIN), np.sin(steps / 5)):
        DETECTORS[DEFAULT]().fit(warmup, steps).update(steps, TRAIN + steps)


def _constant(kind: type[Detector], channels: int) -> Floats:
    """A warm-up on which no network is trained, and one sample more."""
    return np.zeros((kind.min_warmup + 1, channels))


if __name__ == "__main__":
    gc.disable()  # a twentieth of the compiler's time
    for kind in reversed(DETECTORS.values()):
        kind().fit(values := _constant(kind, 3)).update(values)
