import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import monitor
from monitor.detectors import DETECTORS, saving

VALUES = np.random.default_rng(0).normal(size=(300, 2))


def test_options_come_back(tmp_path):
    monitor.save(monitor.detector("usad", direction="up", window=3, epochs=1).fit(VALUES), tmp_path / "pump")
    loaded = monitor.load(tmp_path / "pump")
    assert (loaded.name, loaded.direction, loaded.window, loaded.channels) == ("usad", "up", 3, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["pump"]


def test_an_unfitted_detector_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="not fitted"):
        monitor.save(monitor.detector("spc"), tmp_path / "pump")


def test_a_damaged_file_is_refused(tmp_path):
    detector, path = monitor.detector("spc").fit(VALUES), tmp_path / "pump"
    monitor.save(detector, path)
    whole = path.read_bytes()
    for damaged in (
        b"",
        whole[:-40],
        whole.replace(detector.state.tobytes(), detector.state[::-1].tobytes()),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            monitor.load(path)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", DETECTORS)
def test_a_file_of_format_2_goes_on(name, channels, tmp_path):
    """Version 0.1 saved these on a simulated wave, and then gave these scores. One channel came late."""
    with zipfile.ZipFile(Path(__file__).with_name("format_2.zip")) as archive:
        detector = monitor.load(archive.extract(f"{name}_{channels}.npz", tmp_path))
        values, then = (
            np.load(archive.open(f"{key}.npy")) for key in ("values", f"{name}_{channels}_scores")
        )
    monitor.save(detector, tmp_path / "again")
    scores = monitor.load(tmp_path / "again").update(values[:, :channels])
    if name == "auto":  # whose model has changed since
        assert scores[300:330].max() > 1 > np.nanquantile(scores[:300], 0.99)
    else:
        np.testing.assert_allclose(scores, then, rtol=1e-4, atol=1e-4)


def test_another_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(saving, "STATE_FORMAT", 99)
        monitor.save(monitor.detector("spc").fit(VALUES), tmp_path / "pump")
    with pytest.raises(ValueError, match="format 99"):
        monitor.load(tmp_path / "pump")


def test_a_detector_sent_to_another_process_has_its_own_state():
    detector = monitor.detector("spc").fit(VALUES)
    twin = pickle.loads(pickle.dumps(detector))
    assert [twin.update(row) for row in VALUES] == [detector.update(row) for row in VALUES]
