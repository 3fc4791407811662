import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import monitor
from examples.robust_z import RobustZ
from examples.wrapped import Forest, Trees
from monitor import detectors
from tests.serving import Served

VALUES = np.random.default_rng(0).normal(size=(1300, 2))
VALUES[1200, 1] += 15


class Distance:
    def fit(self, values):
        self.mean = np.nanmean(values, axis=0)

    def update(self, values):
        return np.nanmax(np.abs(values - self.mean), axis=1) / 6


def variant(**methods):
    return type("Variant", (Distance,), methods)


def test_a_sound_detector_passes_the_checks():
    monitor.check_detector(Distance())
    monitor.check_detector(RobustZ, channels=[2], robust=True)


@pytest.mark.parametrize("wrapper", [Forest, Trees])
def test_a_wrapped_model_passes_the_checks_and_alerts_on_a_spike(wrapper):
    monitor.check_detector(wrapper, channels=[2], trees=5)
    values = VALUES.copy()
    values[1200] = 15
    scores = monitor.score(values, detector=wrapper).score
    assert scores[1200] >= 1
    assert np.mean(scores[1000:] >= 1) < 0.02


def poisoned(self, values):
    totals = self.mean + 0 * np.cumsum(values, axis=0)
    return np.abs(values - totals).max(axis=1)


@pytest.mark.parametrize(
    ("methods", "check"),
    [
        ({"update": lambda self, v: np.nanmax(np.abs(v - np.nanmean(v)), 1)}, "later samples change no"),
        ({"update": lambda self, v: Distance.update(self, v) + np.arange(len(v)) / 999}, "chunks change no"),
        ({"update": lambda self, v: np.random.default_rng().uniform(size=len(v))}, "the same samples"),
        ({"fit": lambda self, v: setattr(type(self), "mean", v.mean(axis=0))}, "the same samples"),
        ({"update": lambda self, v: -Distance.update(self, v)}, "a spike scores high"),
        ({"update": lambda self, v: np.full(len(v), np.nan)}, "every sample gets a score"),
        ({"update": poisoned}, "missing values cost no other score"),
        ({"get_state": lambda self: {}, "set_state": lambda self, _: self.fit(VALUES)}, "a snapshot goes on"),
        ({"update": lambda self, v: v[1:, 0]}, "a score for each of"),
    ],
)
def test_the_checks_name_what_is_broken(methods, check):
    with pytest.raises(AssertionError, match=check):
        monitor.check_detector(variant(**methods), channels=[2])


def test_the_checks_of_robustness_are_asked_for():
    with pytest.raises(AssertionError, match="offset and unit do not matter"):
        monitor.check_detector(Distance, channels=[1], robust=True)


def test_a_class_an_instance_and_a_path_score_alike_and_blame():
    results = [
        monitor.score(VALUES, detector=RobustZ, window=20),
        monitor.score(VALUES, detector=RobustZ(20)),
        monitor.score(VALUES, detector="examples.robust_z:RobustZ", window=20),
    ]
    direct = RobustZ(20)
    direct.fit(VALUES[:1000])
    scores = direct.update(VALUES[1000:]).max(axis=1)
    for result in results:
        np.testing.assert_array_equal(result.score[1000:], scores)
        assert [(alert.fired, alert.blame) for alert in result.alerts] == [(1200, (1, 0))]


def test_it_gets_timestamps_if_it_takes_them_and_no_missing_row():
    class Clocked(Distance):
        def update(self, values, timestamps=None):
            self.seen = values, timestamps
            return super().update(values)

    model, values, times = Clocked(), VALUES.copy(), np.arange(1300).astype("M8[h]")
    values[1001], values[1002, 0] = np.nan, np.inf
    result = monitor.score(values, 1000, model, timestamps=times)
    assert np.flatnonzero(np.isnan(result.score[1000:])).tolist() == [1]
    np.testing.assert_array_equal(model.seen[1], np.delete(times[1000:], 1))
    assert np.isnan(model.seen[0][1, 0])
    monitor.detector(model).fit(values).update(values, times)
    assert model.seen[1] is None


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"fit": lambda self, v: 1 / 0}, "Variant.fit raised ZeroDivisionError: division by zero"),
        ({"update": lambda self, v: sys.exit(3)}, "Variant.update raised SystemExit: 3"),
        ({"update": lambda self, v: 0.5}, r"each of 300 rows, not the shape \(\)"),
        ({"update": lambda self, v: v.T}, r"not the shape \(2, 300\)"),
        ({"update": lambda self, v: None}, "not None"),
        ({"update": lambda self, v: ["high"] * len(v)}, "must return numbers"),
    ],
)
def test_its_faults_are_errors_that_name_the_cause(methods, cause):
    with pytest.raises(monitor.DetectorError, match=cause):
        monitor.score(VALUES, detector=variant(**methods))


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("absent_module:Mine", {}, "cannot import the detector 'absent_module:Mine': ModuleNotFoundError"),
        ("examples.robust_z:Mine", {}, "no attribute 'Mine'"),
        ("math:sqrt", {}, "must be a class"),
        ("fractions:Fraction", {}, "no method fit or update"),
        (RobustZ, {"span": 3}, "no option span: it has window"),
        (RobustZ, {"direction": "up"}, "no option direction"),
        (RobustZ, {"window": "wide"}, "min_warmup"),
        (RobustZ(), {"window": 3}, "made already"),
        ("usad", {"epochs": "many"}, "usad cannot take the options"),
    ],
)
def test_what_is_no_detector_is_refused_with_the_cause(source, options, cause):
    with pytest.raises(ValueError, match=cause):
        monitor.detector(source, **options)


def test_it_is_saved_if_it_offers_arrays_and_no_file_imports_it(tmp_path, monkeypatch):
    detector = monitor.detector(RobustZ, window=20).fit(VALUES[:1000])
    monitor.save(detector, tmp_path / "own")
    assert repr(monitor.load(tmp_path / "own")) == "detector('examples.robust_z:RobustZ', window=20)"
    monkeypatch.delitem(sys.modules, "examples.robust_z")
    with pytest.raises(ValueError, match="import its module first"):
        monitor.load(tmp_path / "own")
    loaded = monitor.load(tmp_path / "own", RobustZ)
    np.testing.assert_array_equal(loaded.update(VALUES[1000:]), detector.update(VALUES[1000:]))
    with pytest.raises(ValueError, match="lacks get_state"):
        monitor.save(monitor.detector(Distance).fit(VALUES), tmp_path / "own")


def test_an_installed_package_adds_a_name(tmp_path, monkeypatch):
    (info := tmp_path / "plant-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plant\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[sigmawatch.detectors]\nrobust = examples.robust_z:RobustZ\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(detectors, "_entry_points", detectors._entry_points.__wrapped__)
    assert detectors.names() == [*detectors.DETECTORS, "robust"]
    assert monitor.score(VALUES, detector="robust").alerts[0].fired == 1200


def test_a_module_in_the_current_folder_is_found(tmp_path):
    (tmp_path / "mine.py").write_text("class Mine:\n    fit = update = print\n")
    program = f"import monitor, os; os.chdir({str(tmp_path)!r}); monitor.detector('mine:Mine')"
    subprocess.run([sys.executable, "-P", "-c", program], check=True)


def test_the_manual_shows_the_example_as_it_is():
    root = Path(__file__).parents[1]
    source = (root / "examples/robust_z.py").read_text()
    assert source in (root / "docs/own-detector.md").read_text()
    assert len(source.splitlines()) < 30


def test_the_example_runs_live_and_gives_the_librarys_scores(tmp_path):
    config = '[[rules]]\nmatch = "pump*"\ndetector = "examples.robust_z:RobustZ"\noptions = { window = 100 }'
    with Served(tmp_path, config=config) as service:
        scores = service.post("pump", VALUES, scores=True).json()["scores"]
    np.testing.assert_array_equal(
        np.array(scores, float), monitor.score(VALUES, None, RobustZ, window=100).score
    )
